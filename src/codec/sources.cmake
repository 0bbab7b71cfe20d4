weir_list(SOURCES bc7_partitions.c codec.c)
weir_list(KERNELS bc1_encode.c bc1_to_bc5_decode.c bc4_encode.c bc6h_decode.c bc6h_encode.c bc7_decode.c
  bc7_encode.c bc7_endpoint_fit.c bc7_mode_select.c rgba8_to_half.c)
