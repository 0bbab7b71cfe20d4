weir_list(SOURCES annotations.c assets.c blocking.c bundles.c bytes.c catalog.c catalog_checks.c header.c order.c
  parent_cache.c reader.c shared_reads.c texture_loads.c texture_pages.c unpack.c verify.c)
