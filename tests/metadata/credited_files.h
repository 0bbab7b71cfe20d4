/* Files with credit and georeferencing, for the tests and the fuzzer. libtiff and libvips write them. */
#ifndef WEIR_TEST_CREDITED_FILES_H
#define WEIR_TEST_CREDITED_FILES_H

#include "import/imported.h"

#define COPYRIGHT "\xc2\xa9 2024 Survey & Co"
#define DATE "2024:08:20 10:11:12"
#define AUTHOR "Field team"

enum { GEOTIFF_WIDTH = 12, GEOTIFF_HEIGHT = 8 };

/* `values` are doubles, but for the GeoKeys' shorts and their text. */
typedef struct geo_tag {
    uint32_t tag, count;
    const void *values;
} geo_tag;

/* `mode` is TIFFOpen's, and a zeroed tag ends the list. Texel (x, y) has those as its red and green. */
const char *write_geotiff(const char *name, const char *mode, uint16_t orientation, const geo_tag *tags);
/* As libtiff reads it. The count is 0 if it is absent. */
geo_tag read_geo_tag(const char *path, uint32_t tag);

/* Texels of 5 cm in UTM zone 33N, as OpenDroneMap writes them. */
extern const geo_tag UTM_TAGS[];

/* Each has COPYRIGHT, and all but the EXR have AUTHOR. That one is only a header. */
enum { CREDITED_EXR = 9, CREDITED_FILES };
const char *write_credited_file(int number);

/* Runs the readers of embedded metadata alone, on an exact copy of the bytes, and checks the annotations' form.
 * Returns whether they found COPYRIGHT. */
bool reads_copyright(const char *name, const uint8_t *bytes, size_t size);

#endif
