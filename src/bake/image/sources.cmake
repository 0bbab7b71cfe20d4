weir_list(SOURCES bmp.c container.c decoder.c exr.c exr_library.cpp jpeg.c libtiff.c libvips.c libvips_session.c)
weir_list(SOURCES orientation.c packed_pixels.c png.c radiance.c reader.c samples.c saver.c tga.c tiff.c tiff_bands.c)
weir_list(SOURCES range.c udim.c)
weir_list(KERNELS downsample.c pixel_convert.c png_unfilter.c)
