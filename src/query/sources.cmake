weir_list(SOURCES host_cache.c probe.c ray_cast.c texel_value.c triangles.c)
