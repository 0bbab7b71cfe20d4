/* Finds the files that a model names, and keeps it to the folders that it may use. Exporters write names for their
 * own machine, so a name is also tried with other separators and letter case, and without its leading folders. */
#include "bake/import/files.h"

#include "bake/image/udim.h"
#include "bake/import/importer.h"
#include "bake/import/name_encoding.h"
#include "base/folder.h"

#include <glib.h>
#include <stdio.h>

const char *weir_stem_end(const char *path) {
    const char *name = weir_base_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

const char *weir_scene_stem(weir_scene *scene, const char *path) {
    const char *name = weir_base_name(path);
    return weir_scope_string(&scene->memory, name, (size_t)(weir_stem_end(path) - name));
}

weir_status weir_scene_map_file(weir_scene *scene, const char *path, weir_mapping *mapping, weir_error *error) {
    weir_scene_files *files = &scene->files;
    char resolved[WEIR_PATH_MAX];
    WEIR_TRY(weir_path_resolve(path, resolved, error));
    uint64_t key = weir_hash_bytes(scene->input, resolved, strlen(resolved)).low;
    uint32_t number = weir_map_get(&files->by_path, key);
    if (number != WEIR_NONE) {
        *mapping = files->contents.data[number];
        return WEIR_OK;
    }
    if (!WEIR_RESERVE(scene->memory.heap, &files->contents, 1) ||
        !weir_map_reserve(scene->memory.heap, &files->by_path, files->by_path.count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_file_map(path, mapping, error));
    if (mapping->size <= WEIR_MAX_COPIED_BYTES) {
        weir_mapping mapped = *mapping;
        uint8_t *copy = WEIR_NEW(&scene->memory, uint8_t, mapped.size);
        mapping->bytes = copy ? memcpy(copy, mapped.bytes, mapped.size) : NULL;
        weir_file_unmap(&mapped);
        if (!copy)
            return WEIR_OUT_OF_MEMORY(error);
    }
    weir_map_add(&files->by_path, key, (uint32_t)files->contents.count);
    files->contents.data[files->contents.count++] = *mapping;
    scene->elements_left += (uint64_t)mapping->size * WEIR_ELEMENTS_PER_BYTE;
    return WEIR_OK;
}

weir_status weir_stash_append(weir_scene *scene, const void *bytes, size_t size, weir_error *error) {
    weir_scene_files *files = &scene->files;
    char temporary[WEIR_PATH_MAX];
    weir_path_temporary(temporary);
    const char *beside = scene->desc->output ? scene->desc->output : temporary;
    if (!files->stash.open)
        WEIR_TRY(weir_error_name(error, weir_file_scratch(beside, &files->stash, error), beside));
    files->stash_size += size;
    return weir_error_name(error, weir_file_write(files->stash, files->stash_size - size, bytes, size, error),
                           beside);
}

weir_status weir_stash_end(weir_scene *scene, weir_mapping *mapping, uint64_t *offset, weir_error *error) {
    weir_scene_files *files = &scene->files;
    uint64_t start = files->stash_start, size = files->stash_size - start;
    assert(size > WEIR_MAX_COPIED_BYTES);
    if (!WEIR_RESERVE(scene->memory.heap, &files->contents, 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_file_map_range(files->stash, start, size, mapping, error));
    files->contents.data[files->contents.count++] = *mapping;
    files->stash_start = files->stash_size = weir_round_up(files->stash_size, WEIR_MAPPING_ALIGNMENT);
    if (offset)
        *offset = start;
    return WEIR_OK;
}

weir_status weir_scene_add_dependency(const weir_scene *scene, const char *path, weir_error *error) {
    const weir_bake_desc *desc = scene->desc;
    if (desc->output)
        WEIR_TRY(weir_file_check_spared(path, desc->output, error));
    return desc->files_read.read ? desc->files_read.read(desc->files_read.user, path, error) : WEIR_OK;
}

weir_status weir_scene_add_lookup(const weir_scene *scene, weir_lookup kind, const char *path, weir_error *error) {
    weir_lookup_hook hook = scene->desc->lookups;
    return hook.looked ? hook.looked(hook.user, kind, path, error) : WEIR_OK;
}

weir_status weir_scene_add_udim_lookup(const weir_scene *scene, const char *pattern, weir_error *error) {
    char folder[WEIR_PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(weir_base_name(pattern) - pattern), pattern);
    WEIR_TRY(weir_scene_add_lookup(scene, WEIR_LOOKUP_MISSING, pattern, error));
    return weir_scene_add_lookup(scene, WEIR_LOOKUP_FOLDER, folder, error);
}

static bool exists(const char *path) {
    return weir_path_same_file(path, path);
}

bool weir_path_is_allowed(const weir_bake_desc *desc, const char *folder, const char *resolved) {
    bool allowed = weir_path_lies_in(resolved, folder);
    for (size_t i = 0; !allowed && i < desc->folder_count; i++)
        allowed = weir_path_lies_in(resolved, desc->folders[i]);
    return allowed;
}

/* Passes a file in the model's `folder` or an allowed one, once links are resolved, and records the dependency. */
static weir_status check_file(const weir_scene *scene, const char *folder, const char *path, weir_error *error) {
    char resolved[WEIR_PATH_MAX];
    weir_status status = weir_path_resolve(path, resolved, error);
    /* The pack would differ if the file arrived. */
    if (status == WEIR_NOT_FOUND)
        WEIR_TRY(weir_scene_add_lookup(scene, WEIR_LOOKUP_MISSING, path, error));
    WEIR_TRY(status);
    if (!weir_path_is_allowed(scene->desc, *folder ? folder : ".", resolved))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "it lies outside the model's folder; to use it, pass --allow-folder %.*s",
                         (int)WEIR_MAX(weir_base_name(resolved) - resolved - 1, 1), resolved);
    return weir_scene_add_dependency(scene, path, error);
}

/* A name with <UDIM> in it opens every tile if it is an image's, and the file of that very name if not. */
weir_status weir_scene_check_file(const weir_scene *scene, const char *folder, const char *path,
                                  weir_error *error) {
    char tile[WEIR_PATH_MAX];
    bool has_tiles = false;
    for (uint32_t index = 0; index < WEIR_UDIM_TILES && strchr(path, '<'); index++) {
        if (!weir_udim_find(path, index, tile))
            continue;
        WEIR_TRY(weir_error_name(error, check_file(scene, folder, tile, error), tile));
        has_tiles = true;
    }
    if (has_tiles && !exists(path))
        return weir_scene_add_udim_lookup(scene, path, error);
    return weir_error_name(error, check_file(scene, folder, path, error), path);
}

static uint64_t caseless_key(uint64_t folder, const char *name, size_t length) {
    char lower[WEIR_PATH_MAX];
    length = WEIR_MIN(length, sizeof lower);
    for (size_t i = 0; i < length; i++)
        lower[i] = g_ascii_tolower(name[i]);
    return weir_hash_bytes(folder, lower, length).low;
}

typedef struct folder_listing {
    weir_scene *scene;
    uint64_t key; /* a hash of the folder's path */
    bool out_of_memory;
} folder_listing;

/* Of names that differ only in case, the first in byte order is kept. */
static bool add_name(weir_scene *scene, uint64_t folder, const char *name) {
    weir_scene_files *files = &scene->files;
    const char *copy = weir_scope_string(&scene->memory, name, strlen(name));
    if (!copy || !WEIR_PUSH(scene->memory.heap, &files->names, copy))
        return false;
    uint32_t first = weir_map_put(scene->memory.heap, &files->by_name, caseless_key(folder, name, strlen(name)),
                                  (uint32_t)files->names.count - 1);
    if (first != WEIR_NONE && strcmp(copy, files->names.data[first]) < 0)
        files->names.data[first] = copy;
    return first != WEIR_NONE;
}

static bool visit_entry(void *user, const char *name) {
    folder_listing *listing = user;
    listing->out_of_memory = !add_name(listing->scene, listing->key, name);
    return !listing->out_of_memory;
}

/* A folder is listed once, however many names are sought in it: the empty name records that it has been. One that
 * cannot be read counts as empty. */
static weir_status list_folder(weir_scene *scene, const char *path, uint64_t key, weir_error *error) {
    if (weir_map_get(&scene->files.by_name, caseless_key(key, "", 0)) != WEIR_NONE)
        return WEIR_OK;
    WEIR_TRY(weir_scene_add_lookup(scene, WEIR_LOOKUP_FOLDER, path, error));
    folder_listing listing = {.scene = scene, .key = key};
    if (weir_folder_list(path, visit_entry, &listing, NULL) != WEIR_OK)
        return WEIR_OK;
    return !listing.out_of_memory && add_name(scene, key, "") ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Gives each part of `path` from `start` on that does not exist the letter case of one that does. */
static weir_status match_case(weir_scene *scene, char *path, size_t start, weir_error *error) {
    for (char *part = path + start; *part;) {
        size_t length = strcspn(part, "/");
        char prefix[WEIR_PATH_MAX], folder[WEIR_PATH_MAX];
        snprintf(prefix, sizeof prefix, "%.*s", (int)(part + length - path), path);
        if (!exists(prefix)) {
            snprintf(prefix, sizeof prefix, "%.*s.", (int)(part - path), path);
            if (weir_path_resolve(prefix, folder, NULL) != WEIR_OK)
                break;
            uint64_t key = weir_hash_bytes(0, folder, strlen(folder)).low;
            WEIR_TRY(list_folder(scene, folder, key, error));
            uint32_t found = weir_map_get(&scene->files.by_name, caseless_key(key, part, length));
            if (found == WEIR_NONE)
                break;
            strncpy(part, scene->files.names.data[found], length);
        }
        part += length;
        if (*part == '/')
            part++;
    }
    return WEIR_OK;
}

/* Joins the folder and the name into `path`, in another letter case if need be, and checks that file. */
static weir_status try_name(weir_scene *scene, const char *folder, const char *name, char *path, size_t size,
                            weir_error *error) {
    snprintf(path, size, "%s%s", name[0] == '/' ? "" : folder, name);
    weir_error cause = {0};
    if (weir_scene_check_file(scene, folder, path, &cause) != WEIR_NOT_FOUND || name[0] == '/')
        return weir_error_copy(error, &cause);
    WEIR_TRY(match_case(scene, path, strlen(folder), error));
    return weir_scene_check_file(scene, folder, path, error);
}

static weir_status find_as_spelt(weir_scene *scene, const char *model, const char *name, const char **path,
                                 weir_error *error) {
    enum { MAX_NAME_BYTES = 1024 };
    char portable[MAX_NAME_BYTES + 1], folder[WEIR_PATH_MAX];
    if (g_strlcpy(portable, name, sizeof portable) > MAX_NAME_BYTES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%.40s...: a file's name may have at most %d bytes", name,
                         MAX_NAME_BYTES);
    snprintf(folder, sizeof folder, "%.*s", (int)(weir_base_name(model) - model), model);
    size_t size = strlen(folder) + strlen(portable) + 1;
    char *joined = WEIR_NEW(&scene->memory, char, size);
    if (!joined)
        return WEIR_OUT_OF_MEMORY(error);
    /* Exporters on Windows write its separator. */
    g_strdelimit(portable, "\\", '/');
    *path = joined;
    weir_status status = try_name(scene, folder, portable, joined, size, error);
    /* An absolute path is of the machine that exported it, so its suffixes are looked for beside the model. */
    bool absolute = portable[0] == '/' || (g_ascii_isalpha(portable[0]) && portable[1] == ':');
    if (!absolute || status != WEIR_NOT_FOUND)
        return status;
    for (const char *slash = strchr(portable, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *suffix = slash + 1;
        if (!*suffix || *suffix == '/')
            continue;
        weir_error cause = {0};
        if (try_name(scene, folder, suffix, joined, size, &cause) == WEIR_OK) {
            weir_log_write(&scene->desc->log, "%s: taking %s for %s, which is not where it says", model, joined,
                           name);
            return WEIR_OK;
        }
        if (cause.status == WEIR_INVALID || cause.status == WEIR_NO_MEMORY)
            return weir_error_copy(error, &cause);
    }
    return status;
}

/* A name's own bytes come first, since the disk may have the same encoding. */
weir_status weir_scene_find_file(weir_scene *scene, const char *model, const char *name, const char **path,
                                 weir_error *error) {
    weir_error cause = {0};
    weir_status status = find_as_spelt(scene, model, name, path, &cause);
    char *decoded = status == WEIR_NOT_FOUND && !g_str_is_ascii(name) ? weir_name_decode(scene->desc, name) : NULL;
    if (decoded)
        status = find_as_spelt(scene, model, decoded, path, &cause);
    bool is_undecoded = !decoded && !weir_name_is_utf8(name);
    g_free(decoded);
    if (status == WEIR_NOT_FOUND && is_undecoded)
        return WEIR_FAIL(error, status, "%s, and its name is not UTF-8; " WEIR_ENCODING_ADVICE, cause.message);
    return status == WEIR_OK ? WEIR_OK : weir_error_copy(error, &cause);
}
