/* Converts Assimp's scene to the records of assimp_records.h, and writes them. */
#ifndef WEIR_BAKE_ASSIMP_SENDER_H
#define WEIR_BAKE_ASSIMP_SENDER_H

#include "bake/assimp/source.h"
#include "bake/import/assimp_records.h"

#include <assimp/scene.h>
#include <stdio.h>

typedef struct scene_sender {
    FILE *output;
    model_source *source;
    const struct aiScene *scene;
    /* By Assimp's number: that of its record + 1, or 0 until it is sent. */
    uint32_t *materials, *images;
    bool *has_bare_backs; /* by Assimp's material, from weir_find_bare_backs; NULL if all have */
    uint32_t material_count, image_count;
    weir_map notices; /* has a hash of each that was sent */
} scene_sender;

/* A failed write needs no check: it means that the reader has gone, and ends this program. */
static inline void send_record(FILE *output, uint32_t kind, const void *record, size_t size) {
    fwrite(&kind, sizeof kind, 1, output);
    fwrite(record, 1, size, output);
}

static inline assimp_text text_from(const struct aiString *string) {
    assimp_text text = {""};
    memcpy(text.text, string->data, strnlen(string->data, sizeof text.text - 1));
    return text;
}

static inline uint64_t key_of_name(const char *name) {
    return weir_hash_bytes(0, name, strlen(name)).low;
}

static inline vec3 vector_of(struct aiVector3D from) {
    return (vec3){from.x, from.y, from.z};
}

bool weir_is_written_by(const scene_sender *sender, const char *program);
/* Sets `has_bare_backs` of each material that has a face with no other face on its back. False when out of memory.
 */
bool weir_find_bare_backs(scene_sender *sender);

/* Each notice is sent once. */
void weir_send_notice(scene_sender *sender, const char *format, ...) WEIR_PRINTF(2, 3);
/* The value of one of the scene's metadata, if it has that type; otherwise NULL. */
const void *weir_scene_metadata(const struct aiScene *scene, const char *key, aiMetadataType type);
/* Sends one of Assimp's materials with its images, unless it has been sent, and gives its record's number. */
uint32_t weir_send_material(scene_sender *sender, unsigned material);
weir_status weir_send_scene(scene_sender *sender, weir_error *error);

#endif
