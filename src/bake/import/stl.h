/* The STL importer's state. stl_text.c and stl_binary.c each count and parse one form of the file, and stl.c makes
 * meshes of the triangles that they find. A chunk holds whole facets of one solid, so it can be parsed alone. */
#ifndef WEIR_BAKE_IMPORT_STL_H
#define WEIR_BAKE_IMPORT_STL_H

#include "bake/import/chunks.h"
#include "bake/import/hyperloglog.h"

/* What a chunk's `before` holds: the number of its first triangle in its solid. */
enum { STL_TRIANGLE };

/* One mesh. A binary file has one solid. */
typedef struct stl_solid {
    const char *name;
    uint64_t facets, triangles; /* a facet of text may be a polygon */
    size_t first_chunk, chunk_count;
} stl_solid;

typedef struct stl_importer {
    weir_chunked_file file;
    /* The rest is of a binary file. */
    bool colored;
    bool magics;         /* colours are laid out as by Materialise Magics, and not as by VisCAM */
    uint8_t color_flags; /* bit n: a facet has its own colour if its attribute's top bit is n */
    uint32_t part_color; /* of the other facets */
} stl_importer;

/* The state of the counting pass. */
typedef struct stl_counter {
    stl_importer *stl;
    stl_solid solid;          /* the one being counted */
    weir_hyperloglog corners; /* its distinct ones, as the file spells them */
} stl_counter;

/* Adds a chunk that has been counted alone, as if it were a solid. */
void weir_stl_add_counts(stl_counter *counter, weir_chunk *chunk, const stl_counter *added);
/* Adds the solid's mesh and node, and starts the next. The chunk being counted is its last. */
weir_status weir_stl_end_solid(stl_counter *counter, weir_error *error);
/* `detail` follows the sentence. */
weir_status weir_stl_fail_truncated(const char *detail, weir_error *error);

/* Takes one chunk's triangles, in order. */
typedef struct stl_corners stl_corners;
/* `continues`: it is of the same facet as the last. */
weir_status weir_stl_add_triangle(stl_corners *waiting, const vec3 positions[3], uint32_t color, bool continues,
                                  weir_error *error);

/* Whether it has a line, near its start, that only an STL of text would have. */
bool weir_stl_has_statement(weir_mapping file, bool facets_only);
weir_status weir_stl_count_text(stl_counter *counter, weir_error *error);
weir_status weir_stl_parse_text(const weir_chunk_data *data, stl_corners *waiting, weir_error *error);

enum { STL_HEADER_BYTES = 80, STL_FIRST_FACET = STL_HEADER_BYTES + 4, STL_FACET_BYTES = 50 };

/* Whether its size is what its count says, or else its first records pass for facets. */
bool weir_stl_is_binary(weir_mapping file);
weir_status weir_stl_count_binary(stl_counter *counter, weir_error *error);
weir_status weir_stl_parse_binary(const weir_chunk_data *data, stl_corners *waiting, weir_error *error);

#endif
