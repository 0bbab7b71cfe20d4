/* Builders of small 3MF and DXF files, and samples that use every feature of 3MF, DXF and OFF that Weir parses. */
#ifndef WEIR_TEST_CAD_SAMPLES_H
#define WEIR_TEST_CAD_SAMPLES_H

#include "import/samples.h"

/* Stores parts in a ZIP archive at `to`, and gives its size. Each part is a form feed, its name, a line feed and
 * its content, and a part called *.png gets the bytes of `image`. It leaves out what does not fit in `room`. */
size_t zip_parts(const char *parts, size_t size, blob image, uint8_t *to, size_t room);
/* Its image is the scratch folder's "map.png". */
const char *write_package(const char *name, const char *parts);

#define ROOT_PART "\f3D/3dmodel.model\n"
#define THREEMF(resources, build) "<model><resources>" resources "</resources><build>" build "</build></model>"
#define THREEMF_VERTICES                                                                                           \
    "<vertices><vertex x='0' y='0' z='0'/><vertex x='1' y='0' z='0'/><vertex x='1' y='1' z='0'/>"                  \
    "<vertex x='0' y='1' z='0'/></vertices>"
/* Each argument is further attributes of a triangle. */
#define THREEMF_SQUARE(first, second)                                                                              \
    "<mesh>" THREEMF_VERTICES "<triangles><triangle v1='0' v2='1' v3='2' " first                                   \
    "/><triangle v1='0' v2='2' v3='3' " second "/></triangles></mesh>"

/* The text with a line for each word. */
const char *dxf_of(const char *words);
#define DXF_FACE "10 0 20 0 30 0 11 1 21 0 31 0 12 0 22 1 32 0 13 0 23 1 33 0 "
#define DXF_ENTITIES(entities) "0 SECTION 2 ENTITIES " entities "0 ENDSEC 0 EOF "

/* For zip_parts. */
extern const char THREEMF_SAMPLE[];
void threemf_samples(sample_taker *take);
void dxf_samples(sample_taker *take);
void off_samples(sample_taker *take);

#endif
