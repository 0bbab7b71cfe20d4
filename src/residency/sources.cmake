weir_list(SOURCES loads.c lru_eviction.c ranking.c requests.c residency.c slabs.c slots.c trim.c)
