find_package(ZLIB REQUIRED)
set(CONTAINER_SOURCES container/container.c container/dds.c container/file.c container/formats.c container/inflate.c
                      container/ktx2.c)
set(CONTAINER_KERNELS container/convert.c)
