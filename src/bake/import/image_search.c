/* Models are moved, zipped and given other textures after their export. So an image that is not where the model
 * says is looked for by its name, and then by its stem: in the model's folder tree, and then in the other allowed
 * ones. Only a unique match is taken. A tree is walked once, into a hash table by stem. */
#include "bake/import/image_search.h"

#include "bake/image/udim.h"
#include "bake/import/files.h"
#include "bake/import/importer.h"
#include "bake/import/name_encoding.h"
#include "bake/import/walk.h"

#include <glib.h>
#include <stdio.h>

typedef struct indexed_file {
    const char *path;
    uint64_t name_key;
    uint32_t next; /* of the same tree and stem, or WEIR_NONE */
    bool is_image; /* by its extension */
} indexed_file;

typedef struct weir_image_search {
    weir_scope memory;
    WEIR_ARRAY(indexed_file) files;
    weir_map by_stem;      /* the first of a chain in `files`, by a hash of the tree and the stem */
    weir_map trees;        /* those that have been walked */
    const char *undecoded; /* the path of some file whose name is not UTF-8 */
    /* What became of each name that was not where its model says: a path, or NULL. */
    WEIR_ARRAY(const char *) outcomes;
    weir_map by_name;
    size_t missing_count;
    char missing[320]; /* the first's model and cause, and then the others' names as far as they fit */
} weir_image_search;

static void release_search(void *state) {
    weir_image_search *search = state;
    weir_heap *heap = search->memory.heap;
    weir_free(heap, search->files.data);
    weir_free(heap, search->by_stem.cells);
    weir_free(heap, search->trees.cells);
    weir_free(heap, search->outcomes.data);
    weir_free(heap, search->by_name.cells);
    weir_scope_free(&search->memory);
}

/* The index */

typedef struct name_keys {
    uint64_t name, stem;
} name_keys;

/* Equal for names that differ in letter case, or in how their accents are composed, as macOS's do. */
static name_keys keys_of(const weir_bake_desc *desc, uint64_t tree, const char *name) {
    char *folded;
    if (g_str_is_ascii(name)) {
        folded = g_ascii_strdown(name, -1);
    } else {
        char *decoded = weir_name_is_utf8(name) ? g_strdup(name) : weir_name_decode(desc, name);
        char *caseless = decoded ? g_utf8_casefold(decoded, -1) : NULL;
        folded = caseless ? g_utf8_normalize(caseless, -1, G_NORMALIZE_NFC) : g_ascii_strdown(name, -1);
        g_free(decoded);
        g_free(caseless);
    }
    name_keys keys = {weir_hash_bytes(tree, folded, strlen(folded)).low,
                      weir_hash_bytes(tree, folded, (size_t)(weir_stem_end(folded) - folded)).low};
    g_free(folded);
    return keys;
}

/* False when out of memory. */
static bool index_file(weir_scene *scene, uint64_t tree, const weir_found_file *found) {
    weir_image_search *search = scene->files.search;
    const char *name = weir_base_name(found->path);
    name_keys keys = keys_of(scene->desc, tree, name);
    indexed_file file = {.path = found->path,
                         .name_key = keys.name,
                         .next = weir_map_get(&search->by_stem, keys.stem),
                         .is_image = weir_format_is_image(found->format)};
    if (file.is_image && !weir_name_is_utf8(name))
        search->undecoded = found->path;
    if (weir_map_put(search->memory.heap, &search->by_stem, keys.stem, 0) == WEIR_NONE)
        return false;
    weir_map_probe(&search->by_stem, keys.stem)->value = (uint32_t)search->files.count;
    return WEIR_PUSH(search->memory.heap, &search->files, file);
}

static weir_status index_tree(weir_scene *scene, const char *folder, uint64_t tree, weir_error *error) {
    weir_image_search *search = scene->files.search;
    if (weir_map_get(&search->trees, tree) != WEIR_NONE)
        return WEIR_OK;
    if (weir_map_put(search->memory.heap, &search->trees, tree, 0) == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    weir_found_files found = {0};
    weir_status status = weir_walk_all_files(scene->desc, folder, &search->memory, &found, error);
    /* Backwards, so that each chain is in the order of its paths. */
    for (size_t i = found.count; status == WEIR_OK && i-- > 0;)
        status = index_file(scene, tree, &found.data[i]) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    weir_free(search->memory.heap, found.data);
    return status;
}

/* Matching */

/* The best so far, and one that is as good if there is any. */
typedef struct image_match {
    const char *path, *rival;
    size_t score;
} image_match;

/* How many folders two paths have in common just above their files. */
static size_t common_folders(const char *a, const char *b) {
    size_t count = 0;
    for (size_t i = (size_t)(weir_base_name(a) - a), j = (size_t)(weir_base_name(b) - b); i > 1 && j > 1;
         i--, j--) {
        if (g_ascii_tolower(a[i - 2]) != g_ascii_tolower(b[j - 2]))
            break;
        count += (i == 2 || a[i - 3] == '/') && (j == 2 || b[j - 3] == '/');
    }
    return count;
}

/* Of several files of that name or stem, the one wins whose folders end most like the name's, and then the one
 * in its letter case. */
static void match_name(const weir_scene *scene, uint64_t tree, const char *name, bool by_stem, image_match *match) {
    const weir_image_search *search = scene->files.search;
    const char *base = weir_base_name(name);
    name_keys keys = keys_of(scene->desc, tree, base);
    for (uint32_t i = weir_map_get(&search->by_stem, keys.stem); i != WEIR_NONE; i = search->files.data[i].next) {
        const indexed_file *file = &search->files.data[i];
        if (by_stem ? !file->is_image : file->name_key != keys.name)
            continue;
        bool same_case = strncmp(base, weir_base_name(file->path), (size_t)(weir_stem_end(base) - base)) == 0;
        size_t score = 1 + 2 * common_folders(name, file->path) + same_case;
        if (score > match->score)
            *match = (image_match){file->path, NULL, score};
        else if (score == match->score && !match->rival && !weir_path_same_file(file->path, match->path))
            match->rival = file->path;
    }
}

static const char UDIM_TOKEN[] = "<UDIM>";

/* A UDIM set is matched by the first tile that it has. `*tile` is that one's number, or 0 for a plain name. */
static void match_in_tree(const weir_scene *scene, uint64_t tree, const char *name, bool by_stem,
                          image_match *match, uint32_t *tile) {
    const char *token = strstr(weir_base_name(name), UDIM_TOKEN);
    if (!token)
        match_name(scene, tree, name, by_stem, match);
    for (uint32_t index = 0; token && !match->path && index < WEIR_UDIM_TILES; index++) {
        char numbered[WEIR_PATH_MAX];
        *tile = 1001 + index;
        snprintf(numbered, sizeof numbered, "%.*s%u%s", (int)(token - name), name, *tile,
                 token + strlen(UDIM_TOKEN));
        match_name(scene, tree, numbered, by_stem, match);
    }
}

/* The path of the set that has that tile. NULL when out of memory. */
static const char *set_of_tile(weir_scene *scene, const char *path, uint32_t tile) {
    char number[16], pattern[WEIR_PATH_MAX];
    snprintf(number, sizeof number, "%u", tile);
    const char *at = g_strrstr(path, number);
    snprintf(pattern, sizeof pattern, "%.*s%s%s", (int)(at - path), path, UDIM_TOKEN, at + strlen(number));
    return weir_scope_string(&scene->memory, pattern, strlen(pattern));
}

/* `name` has forward slashes. */
static weir_status search_trees(weir_scene *scene, const char *model, const char *name, bool by_stem,
                                image_match *match, weir_error *error) {
    const weir_bake_desc *desc = scene->desc;
    char model_folder[WEIR_PATH_MAX] = ".";
    if (weir_base_name(model) != model)
        snprintf(model_folder, sizeof model_folder, "%.*s", (int)(weir_base_name(model) - model), model);
    uint32_t tile = 0;
    for (size_t i = 0; i <= desc->folder_count && !(i == 1 && match->path); i++) {
        const char *folder = i ? desc->folders[i - 1] : model_folder;
        uint64_t tree = weir_hash_bytes(0, folder, strlen(folder)).low;
        WEIR_TRY(index_tree(scene, folder, tree, error));
        match_in_tree(scene, tree, name, by_stem, match, &tile);
    }
    if (!match->path || match->rival)
        return WEIR_OK;
    match->path = tile ? set_of_tile(scene, match->path, tile)
                       : weir_scope_string(&scene->memory, match->path, strlen(match->path));
    return match->path ? weir_scene_check_file(scene, model_folder, match->path, error) : WEIR_OUT_OF_MEMORY(error);
}

/* Finding */

static void note_missing(weir_scene *scene, const char *model, const char *name, const image_match *match) {
    weir_image_search *search = scene->files.search;
    char cause[2 * WEIR_PATH_MAX] = "";
    if (match->rival)
        snprintf(cause, sizeof cause, ", and both %s and %s could be it", match->path, match->rival);
    else if (!weir_name_is_utf8(name))
        snprintf(cause, sizeof cause, ", and its name is not UTF-8; " WEIR_ENCODING_ADVICE);
    else if (!g_str_is_ascii(name) && search->undecoded && !scene->desc->name_encoding)
        snprintf(cause, sizeof cause, ", and the name of %s is not UTF-8; " WEIR_ENCODING_ADVICE,
                 search->undecoded);
    /* If only one is missing, the bake's failure says it all. */
    bool skips = scene->desc->skip_missing_images;
    if (!skips && search->missing_count == 1)
        weir_log_write(&scene->desc->log, "%s", search->missing);
    if (skips || search->missing_count)
        weir_log_write(&scene->desc->log, "%s: the image %s is missing%s%s", model, name,
                       skips ? ", so its map is dropped" : "", cause);
    size_t length = strlen(search->missing), room = sizeof search->missing - length;
    int wanted = search->missing_count++
                     ? snprintf(search->missing + length, room, "; so is %s", name)
                     : snprintf(search->missing, room, "%s: the image %s is missing%s", model, name, cause);
    if ((size_t)wanted >= room)
        memcpy(search->missing + sizeof search->missing - sizeof "...", "...", sizeof "...");
}

/* Such as a Photoshop file, beside which its PNG may lie. */
static bool is_other_format(const char *path) {
    if (weir_format_is_image(weir_format_of(path)))
        return false;
    weir_mapping file;
    if (weir_file_map(path, &file, NULL) != WEIR_OK)
        return false;
    bool recognised = weir_image_recognise(file.bytes, file.size);
    weir_file_unmap(&file);
    return !recognised;
}

/* `*path` is NULL, or a file that cannot be read, which it stays unless there is a better one. */
static weir_status search_for(weir_scene *scene, const char *model, const char *name, const char **path,
                              weir_error *error) {
    char portable[WEIR_PATH_MAX];
    char *decoded = weir_name_is_utf8(name) ? NULL : weir_name_decode(scene->desc, name);
    char shown[WEIR_PATH_MAX];
    g_strlcpy(shown, decoded ? decoded : name, sizeof shown);
    g_free(decoded);
    bool has_drive = g_ascii_isalpha(shown[0]) && shown[1] == ':';
    g_strlcpy(portable, shown + (has_drive ? 2 : 0), sizeof portable);
    g_strdelimit(portable, "\\", '/');
    image_match match = {0};
    if (*path)
        WEIR_TRY(weir_scene_add_lookup(scene, WEIR_LOOKUP_MISSING, *path, error));
    else
        WEIR_TRY(search_trees(scene, model, portable, false, &match, error));
    if (!match.rival && (!match.path || is_other_format(match.path))) {
        *path = match.path ? match.path : *path;
        match = (image_match){0};
        WEIR_TRY(search_trees(scene, model, portable, true, &match, error));
    }
    if (match.path && !match.rival) {
        weir_log_write(&scene->desc->log, "%s: taking %s for the image %s, which %s", model, match.path, shown,
                       *path ? "is of a format that Weir does not read" : "is not where it says");
        *path = match.path;
    }
    if (!*path)
        note_missing(scene, model, shown, &match);
    return WEIR_OK;
}

/* Searches once for each name of each input. */
static weir_status find_elsewhere(weir_scene *scene, const char *model, const char *name, const char **path,
                                  weir_error *error) {
    weir_heap *heap = scene->memory.heap;
    if (!scene->files.search)
        scene->files.search = weir_scene_new_importer(scene, sizeof(weir_image_search), release_search);
    weir_image_search *search = scene->files.search;
    if (!search)
        return WEIR_OUT_OF_MEMORY(error);
    search->memory.heap = heap;
    uint64_t key = weir_hash_bytes(scene->input, name, strlen(name)).low;
    uint32_t number = weir_map_put(heap, &search->by_name, key, (uint32_t)search->outcomes.count);
    if (number == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    if (number < search->outcomes.count) {
        *path = search->outcomes.data[number];
        return WEIR_OK;
    }
    WEIR_TRY(search_for(scene, model, name, path, error));
    return WEIR_PUSH(heap, &search->outcomes, *path) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_scene_find_image(weir_scene *scene, const char *model, const char *subfolder, const char *name,
                                  const char **path, weir_error *error) {
    char joined[WEIR_PATH_MAX];
    snprintf(joined, sizeof joined, "%s%s", subfolder, name);
    weir_error cause = {0};
    weir_status status = weir_scene_find_file(scene, model, joined, path, &cause);
    if (status == WEIR_NOT_FOUND && *subfolder)
        status = weir_scene_find_file(scene, model, name, path, &cause);
    if (status == WEIR_NOT_FOUND)
        *path = NULL;
    else if (status != WEIR_OK)
        return weir_error_copy(error, &cause);
    return *path && !is_other_format(*path) ? WEIR_OK : find_elsewhere(scene, model, name, path, error);
}

weir_status weir_scene_check_images(const weir_scene *scene, weir_error *error) {
    const weir_image_search *search = scene->files.search;
    if (!search || !search->missing_count || scene->desc->skip_missing_images)
        return WEIR_OK;
    if (search->missing_count == 1)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s; --skip-missing-images goes on without it", search->missing);
    return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s; --skip-missing-images goes on without these %zu", search->missing,
                     search->missing_count);
}
