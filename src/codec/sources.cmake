set(CODEC_SOURCES codec/codec.c codec/bc7_shapes.c)
set(CODEC_KERNELS codec/bc1_encode.c codec/bc6h_decode.c codec/bc7_decode.c codec/bc7_encode.c codec/bc7_fit.c
                  codec/bc7_plan.c codec/palette_decode.c codec/ramp_encode.c codec/widen.c)
