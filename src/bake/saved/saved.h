/* Saved work. A long bake's spill file has a name, OUTPUT.weir-work, and a journal of the meshes, textures and
 * chunks that are finished, each under a key made of its input's fingerprint. That one file serves three ends:
 *
 *   a bake that stopped     finds its records there, and does only the rest
 *   a bake that succeeded   leaves only the journal, which now refers to the pack, for a bake of changed inputs
 *   a shard                 is the file itself, with the scene added; a merge finds every record in some shard
 *
 *   saved.c         the work file's life, and finding and adding records
 *   items.c         the keys of meshes and textures, and which of them a bake must still do
 *   shards.c        finishing a shard, and gathering shards for a merge
 *   scene_records.c the scene, as records */
#ifndef WEIR_BAKE_SAVED_SAVED_H
#define WEIR_BAKE_SAVED_SAVED_H

#include "bake/saved/fingerprints.h"
#include "bake/saved/journal.h"
#include "bake/saved/record.h"

typedef struct weir_work_key {
    weir_hash hash;
    uint32_t input; /* that the work is made from */
} weir_work_key;

/* A mesh or a texture. */
typedef struct weir_work_item {
    weir_work_key key;
    /* The part of it that this bake is to do, in 65,536ths. It is empty once the item is restored. */
    uint32_t share_start, share_end;
} weir_work_item;

enum { WEIR_WHOLE_SHARE = 1 << 16 };

/* A divisible item that is so large a part of a whole bake may keep a side file, OUTPUT.weir-work.N. */
enum { WEIR_SIDE_FILES = 8 };

/* One shard among the inputs of a merge. */
typedef struct weir_shard_file {
    const char *path;
    uint64_t base; /* of its copy, in the spill file */
} weir_shard_file;

typedef struct weir_saved {
    weir_baker *baker;
    weir_baked *baked;
    weir_sources sources;
    char path[WEIR_PATH_MAX]; /* of the work file; empty if there is none */
    bool is_long;
    uint32_t side_items[WEIR_SIDE_FILES], side_count; /* by side file: its item's number */
    WEIR_ARRAY(weir_work_item) meshes, textures;
    WEIR_ARRAY(weir_shard_file) shards;

    /* What earlier runs left. It does not change while tasks run. */
    weir_record_index index;
    weir_unpacker unpacker;
    weir_old_pack *old_pack;

    weir_lock lock; /* guards the rest */
    weir_journal journal;
    WEIR_ARRAY(uint32_t) batch_inputs; /* of the records that are not yet written */
    uint64_t batch_work;
    bool holds_work; /* in the work file itself, and not only in the pack */
} weir_saved;

/* saved.c */

/* Before the import. `saved` must not move. */
void weir_saved_init(weir_saved *saved, weir_baker *baker, weir_baked *baked);

/* Items are numbered as the scene's meshes are, and its textures follow the last of those. */
typedef struct weir_work_measures {
    uint64_t (*work)(const weir_scene *scene, size_t item);     /* in texels, or what takes as long */
    bool (*is_divisible)(const weir_scene *scene, size_t item); /* among shards */
} weir_work_measures;

/* Whether an earlier run has left a work file. */
bool weir_saved_exists(const weir_bake_desc *desc);

/* After weir_baker_start, and once there is an empty result for each mesh and texture. If the bake is long or a
 * shard, this makes the work file the spill file, sets the baker's `saved`, and restores what it can. */
weir_status weir_saved_start(weir_saved *saved, weir_work_measures measures, weir_error *error);

/* Once nothing more will be found or added. */
weir_status weir_saved_stop(weir_saved *saved, weir_error *error);

/* Before the baker is freed. Keeps the work of a bake that failed, and tells the log of it. */
void weir_saved_end(weir_saved *saved, weir_status outcome);

/* The path of the item's side file, or "" if it may have none. */
void weir_saved_side_path(const weir_saved *saved, const weir_work_item *item, char path[WEIR_PATH_MAX]);
/* What the side files hold. */
uint64_t weir_saved_side_bytes(const weir_saved *saved);

/* The key of a piece of some work. */
weir_work_key weir_work_key_of_piece(weir_work_key whole, const char *kind, uint64_t first, uint64_t second);

/* These two run on any thread. If the record is absent or damaged, `*found` is false, and the caller frees what
 * `object` has been given. */
weir_status weir_saved_find(weir_saved *saved, uint32_t thread, weir_work_key key, weir_record_fields fields,
                            void *object, bool *found, weir_error *error);
/* `flags` is 0 or WEIR_RECORD_LASTING. The record is written soon if it stands for much `work`. */
weir_status weir_saved_add(weir_saved *saved, weir_work_key key, weir_record_fields fields, void *object,
                           uint32_t flags, uint64_t work, weir_error *error);

/* items.c. `saved` may be NULL in the first five. */

/* Whether this bake must work on the item, and how much of its `work` that is. */
bool weir_saved_is_due(const weir_saved *saved, size_t item);
uint64_t weir_saved_share_of(const weir_saved *saved, size_t item, uint64_t work);
/* Whether a texture that is due may be among the mesh's, so that its triangles are needed for that. */
bool weir_saved_cover_is_due(const weir_saved *saved, size_t mesh);
/* Gives keys to the meshes from `first` on, which are small parts that have just been added, and restores them. */
weir_status weir_saved_restore_parts(weir_saved *saved, size_t first, weir_error *error);
/* Saves an item that has been baked, unless this bake had only a part of it. */
weir_status weir_saved_add_item(weir_saved *saved, size_t item, uint64_t work, weir_error *error);

static inline bool weir_work_item_is_whole(const weir_work_item *item) {
    return item->share_end - item->share_start == WEIR_WHOLE_SHARE;
}

/* Whether piece `number` of `count` equal ones falls to this bake. */
bool weir_work_item_has_piece(const weir_work_item *item, uint64_t number, uint64_t count);

/* For this folder: gives each mesh and texture its key and a whole share; narrows the shares to a shard's; and
 * restores those that have a share. */
bool weir_saved_list_items(weir_saved *saved);
bool weir_saved_divide_items(weir_saved *saved, weir_work_measures measures);
weir_status weir_saved_restore_items(weir_saved *saved, size_t *restored, weir_error *error);

/* shards.c */

/* After weir_saved_stop, in place of the stages that are left: makes the work file the output. */
weir_status weir_shard_write(weir_saved *saved, uint64_t *bytes, weir_error *error);

/* Whether the file at that path is a shard, or other saved work. */
bool weir_shard_recognise(const char *path);

/* In place of the import and weir_saved_start: copies the baker's inputs, which must be all the shards of one bake,
 * into the spill file, and restores the scene. What stays due is the meshes that several shards shared. */
weir_status weir_shards_gather(weir_saved *saved, weir_error *error);

/* Failures of a merge. */
weir_status weir_shard_damaged(const char *path, weir_error *error);
weir_status weir_shards_lack(const char *name, weir_error *error);

/* scene_records.c. The scene is as it was imported, without small parts. */

weir_status weir_saved_add_scene(weir_saved *saved, weir_error *error);
weir_status weir_saved_restore_scene(weir_saved *saved, weir_error *error);

#endif
