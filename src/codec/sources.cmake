set(CODEC_SOURCES)
set(CODEC_KERNELS base/cpu.c)
