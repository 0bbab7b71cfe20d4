weir_list(SOURCES container.c decoder.c exr.c jpeg.c libvips.c png.c saver.c tga.c tiff.c udim.c)
weir_list(SOURCES bmp.c libvips_session.c packed_pixels.c reader.c)
weir_list(KERNELS downsample.c pixel_convert.c png_unfilter.c)
