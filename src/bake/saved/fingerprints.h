/* Fingerprints of what decides a bake's results: each input with the files that it uses, the settings, and the
 * build. Contents are hashed; a file's time serves only to notice that it changes during the bake. */
#ifndef WEIR_BAKE_SAVED_FINGERPRINTS_H
#define WEIR_BAKE_SAVED_FINGERPRINTS_H

#include "bake/core/baked.h"

typedef struct weir_source {
    const char *path;
    weir_hash hash;
    uint32_t first_mesh; /* in the scene */
    uint32_t first_use;
    /* For items.c: */
    uint32_t texture_count;
    bool has_texture_due;
} weir_source;

typedef struct weir_source_file {
    const char *path;
    weir_path_info stamp; /* from before it was read */
    weir_hash hash;
} weir_source_file;

typedef struct weir_sources {
    weir_scene *scene;
    weir_file_hook callers_hook;
    WEIR_ARRAY(weir_source) inputs;
    WEIR_ARRAY(weir_source_file) files; /* each once */
    WEIR_ARRAY(uint32_t) uses;          /* into `files`, input by input */
    weir_map by_path;                   /* into `files` */
} weir_sources;

/* Before the import: puts a hook in `desc` that lists the files which it reads. `sources` must not move. */
void weir_sources_watch(weir_sources *sources, weir_bake_desc *desc, weir_scene *scene);
/* After it: reads them all, and sets each input's hash. */
weir_status weir_sources_hash(weir_sources *sources, weir_parallel *parallel, weir_error *error);
/* Fails if one of the input's files has been written to since it was listed. */
weir_status weir_sources_check(const weir_sources *sources, size_t input, weir_error *error);
void weir_sources_free(weir_sources *sources);

/* Of the settings that change a baked mesh or texture. */
weir_hash weir_settings_hash(const weir_bake_desc *desc);
/* Of the baker's source code, and the version of its compressor. */
weir_hash weir_build_hash(void);

/* A hash of the first hash followed by the bytes. */
weir_hash weir_hash_more(weir_hash so_far, const void *bytes, size_t size);

#endif
