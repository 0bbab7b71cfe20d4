weir_list(SOURCES cpu.c hash.c heap.c intern.c map.c parallel_for.c sort.c status.c thread_pool.c signatures.c
  posix/clock.c posix/file.c posix/folder.c posix/library.c posix/memory.c posix/process.c posix/thread.c)
