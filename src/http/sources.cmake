weir_list(SOURCES reads.c reply.c request.c schedule.c versions.c)
