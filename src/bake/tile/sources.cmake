weir_list(SOURCES convert.c deep_pages.c depth.c encode_pages.c mip_corrections.c mips.c padding.c prediction.c recipe.c tiler.c
  uv_coverage.c)
