/* A model's file, as it is prepared for Assimp. A scan of it tells whether it is whole, mends what Assimp would
 * misread, and rescues the coordinates that Assimp's floats would round.
 *
 * An array of positions that needs doubles is kept here, and each position in it is replaced by a tag: three whole
 * numbers that a float holds exactly, and that say where it is kept. Assimp only copies positions. It computes with
 * translations, so those stay in the file, and are found again by their rounded values. */
#ifndef WEIR_BAKE_ASSIMP_SOURCE_H
#define WEIR_BAKE_ASSIMP_SOURCE_H

#include "base/file.h"
#include "base/heap.h"
#include "base/vector.h"

/* Ends a sentence. */
#define SOURCE_NEEDS_PRECISION                                                                                     \
    "need more precision than the 32-bit floats in which Assimp reads them; export it as OBJ or as PLY with "      \
    "doubles, or move it to the origin"

/* Replaces the bytes from `start` to `end`. */
typedef struct source_edit {
    size_t start, end;
    const void *bytes;
    size_t size;
    int64_t shift; /* how far this edit and the earlier ones move what follows */
} source_edit;

typedef enum source_format { SOURCE_FBX, SOURCE_COLLADA, SOURCE_3DS, SOURCE_LWO } source_format;

typedef struct model_source {
    source_format format;
    weir_mapping file;
    const char *fault; /* what shows it to be truncated or damaged; NULL if its structure is sound */
    weir_scope memory;
    WEIR_ARRAY(source_edit) edits;
    WEIR_ARRAY(double) numbers;    /* the array that is being looked at */
    WEIR_ARRAY(vec3) positions;    /* those that tags stand for */
    WEIR_ARRAY(vec3) translations; /* those of its nodes */
} model_source;

/* These check the file's signature, and leave it ready for Assimp. */
weir_status weir_fbx_prepare(model_source *source, weir_error *error);
weir_status weir_collada_prepare(model_source *source, weir_error *error);

/* False when out of memory, as are those below. `bytes` must last. */
bool weir_source_edit(model_source *source, size_t start, size_t end, const void *bytes, size_t size);
/* Makes `file` a copy with the edits, if there are any. */
bool weir_source_apply_edits(model_source *source);
/* Where an offset lies after the edits. */
size_t weir_source_moved(const model_source *source, size_t offset);

/* Makes `numbers` those of some text. With `comma_separates` false, a comma is a decimal point. */
bool weir_source_parse_numbers(model_source *source, size_t start, size_t end, bool comma_separates);
/* Whether floats would harm the positions in `numbers`. */
bool weir_source_needs_doubles(const model_source *source);
/* Keeps the positions in `numbers`, and puts their tags there. */
bool weir_source_tag_positions(model_source *source);
/* Does that to the text from which `numbers` came, if they need it. */
bool weir_source_tag_text(model_source *source, size_t start, size_t end, char separator);
bool weir_source_keep_translation(model_source *source, vec3 translation);

/* The position that a vertex from Assimp stands for. */
vec3 weir_source_position(const model_source *source, vec3 vertex);
/* Once all translations are kept. */
void weir_source_sort_translations(model_source *source);
/* Replaces a translation from Assimp with the file's. Gives how far it may still be from that: more than 0 if
 * several differ by less than floats can tell, or if Assimp has computed it. */
double weir_source_restore_translation(const model_source *source, vec3 *translation);

#endif
