/* Turns a bake's inputs into a list of files, names their assets, and marks the nodes that are to stay separate. A
 * folder gives its models, or its images if it has none, with each tile in one format. */
#include "bake/inputs/inputs.h"

#include "bake/core/asset_names.h"
#include "bake/core/notices.h"
#include "bake/import/files.h"
#include "bake/import/import.h"
#include "bake/import/walk.h"

#include <glib.h>
#include <stdio.h>

typedef struct input_file {
    const char *path;
    /* Only for one that was found in a folder: */
    const char *folder; /* resolved, with a slash at its end */
    const char *relative;
    bool has_namesake; /* another input has its name, apart from folder and extension */
} input_file;

typedef struct input_list {
    const weir_bake_desc *desc;
    weir_scope *memory;
    WEIR_ARRAY(input_file) files;
    WEIR_ARRAY(const char *) folders; /* as input_file has them */
    /* Workspace: */
    weir_found_files found;
    weir_map by_key;
} input_list;

static void free_list(input_list *list) {
    weir_heap *heap = list->memory->heap;
    weir_free(heap, list->files.data);
    weir_free(heap, list->folders.data);
    weir_free(heap, list->found.data);
    weir_free(heap, list->by_key.cells);
}

static bool reset_keys(input_list *list, size_t count) {
    if (!weir_map_reserve(list->memory->heap, &list->by_key, count))
        return false;
    weir_map_clear(&list->by_key);
    return true;
}

static uint64_t stem_key(const char *path) {
    const char *name = weir_base_name(path);
    return weir_hash_bytes(0, name, (size_t)(weir_stem_end(path) - name)).low;
}

/* Equal for the formats of one tile. They lie side by side, or in trees that are named for the format, such as
 * "export_obj/a.obj" and "export_ply/a.ply", so the extension is also ignored as a word in a folder's name. */
static uint64_t tile_key(const char *relative) {
    const char *name = weir_base_name(relative), *dot = weir_stem_end(relative);
    char rest[WEIR_PATH_MAX];
    size_t size = 0;
    for (const char *word = relative; word < dot;) {
        size_t length = 1;
        while (g_ascii_isalnum(word[0]) && g_ascii_isalnum(word[length]))
            length++;
        bool names_format =
            word < name && length == strlen(dot + 1) && g_ascii_strncasecmp(word, dot + 1, length) == 0;
        if (!names_format && size + length <= sizeof rest) {
            memcpy(rest + size, word, length);
            size += length;
        }
        word += length;
    }
    return weir_hash_bytes(0, rest, size).low;
}

/* Beside models, images are their textures. */
static void drop_textures(input_list *list, const char *folder) {
    size_t models = 0;
    WEIR_EACH (const weir_found_file, file, &list->found)
        if (file->format < WEIR_MODEL_EXTENSIONS)
            list->found.data[models++] = *file;
    if (models)
        list->found.count = models;
    else
        weir_log_write(&list->desc->log, "%s: it has no model that Weir reads, so its images are baked", folder);
}

/* Formats may differ in axes and origin, so a tile takes the one that most tiles have. */
static bool is_better_format(const size_t *files_by_format, uint32_t format, uint32_t other) {
    if (files_by_format[format] != files_by_format[other])
        return files_by_format[format] > files_by_format[other];
    return format < other;
}

/* Adds the files that were found, with each tile in one format. False when out of memory. */
static bool add_tiles(input_list *list, const char *resolved_folder) {
    const weir_found_file *found = list->found.data;
    size_t count = list->found.count, files_by_format[WEIR_INPUT_EXTENSIONS] = {0};
    if (!reset_keys(list, count) || !WEIR_RESERVE(list->memory->heap, &list->files, count))
        return false;
    for (size_t i = 0; i < count; i++)
        files_by_format[found[i].format]++;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t key = tile_key(found[i].relative);
        uint32_t best = weir_map_add(&list->by_key, key, i);
        if (is_better_format(files_by_format, found[i].format, found[best].format))
            weir_map_probe(&list->by_key, key)->value = i;
    }
    weir_notices left_out = {.log = &list->desc->log};
    for (size_t i = 0; i < count; i++) {
        const weir_found_file *best = &found[weir_map_get(&list->by_key, tile_key(found[i].relative))];
        if (best->format == found[i].format)
            list->files.data[list->files.count++] =
                (input_file){.path = found[i].path, .folder = resolved_folder, .relative = found[i].relative};
        else
            weir_log_write(weir_notices_next(&left_out), "%s: left out, as %s is the same in another format",
                           found[i].path, best->path);
    }
    weir_notices_end(&left_out, "files are left out for that reason");
    return true;
}

static weir_status add_input(input_list *list, const char *path, weir_error *error) {
    weir_heap *heap = list->memory->heap;
    char resolved[WEIR_PATH_MAX + 1];
    weir_path_info info;
    if (weir_path_resolve(path, resolved, NULL) != WEIR_OK || !weir_path_describe(resolved, &info) ||
        info.kind != WEIR_PATH_FOLDER)
        return WEIR_PUSH(heap, &list->files, (input_file){.path = path}) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);

    WEIR_TRY(weir_walk_folder(list->desc, path, list->memory, &list->found, error));
    if (!list->found.count)
        return WEIR_FAIL(error, WEIR_NOT_FOUND,
                         "%s: there is no model or image that Weir reads in this folder, or in those below it",
                         path);
    drop_textures(list, path);
    if (*weir_base_name(resolved))
        g_strlcat(resolved, "/", sizeof resolved);
    const char *folder = weir_scope_string(list->memory, resolved, strlen(resolved));
    if (!folder || !WEIR_PUSH(heap, &list->folders, folder) || !add_tiles(list, folder))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

static weir_status list_files(input_list *list, weir_error *error) {
    for (size_t i = 0; i < list->desc->input_count; i++)
        WEIR_TRY(add_input(list, list->desc->inputs[i], error));
    return WEIR_OK;
}

weir_status weir_bake_list_inputs(const weir_bake_desc *desc, weir_file_hook hook, weir_error *error) {
    weir_heap heap = {.allocator = desc->allocator};
    weir_scope memory = {.heap = &heap};
    input_list list = {.desc = desc, .memory = &memory};
    weir_status status = list_files(&list, error);
    for (size_t i = 0; status == WEIR_OK && i < list.files.count; i++)
        status = hook.read(hook.user, list.files.data[i].path, error);
    free_list(&list);
    weir_scope_free(&memory);
    return status;
}

/* Gives the import the files. Tiles often share a folder of textures, so they may use all of their tree. False
 * when out of memory. */
static bool replace_inputs(const input_list *list, weir_bake_desc *desc) {
    const char **paths = WEIR_NEW(list->memory, const char *, list->files.count);
    const char **folders = WEIR_NEW(list->memory, const char *, desc->folder_count + list->folders.count);
    if (list->memory->failed)
        return false;
    for (size_t i = 0; i < list->files.count; i++)
        paths[i] = list->files.data[i].path;
    for (size_t i = 0; i < desc->folder_count; i++)
        folders[i] = desc->folders[i];
    for (size_t i = 0; i < list->folders.count; i++)
        folders[desc->folder_count++] = list->folders.data[i];
    desc->inputs = paths;
    desc->input_count = list->files.count;
    desc->folders = folders;
    return true;
}

/* False when out of memory. */
static bool find_namesakes(input_list *list) {
    if (!reset_keys(list, list->files.count))
        return false;
    weir_notices doubts = {.log = &list->desc->log};
    for (uint32_t i = 0; i < list->files.count; i++) {
        input_file *file = &list->files.data[i];
        input_file *first = &list->files.data[weir_map_add(&list->by_key, stem_key(file->path), i)];
        if (first == file)
            continue;
        first->has_namesake = file->has_namesake = true;
        if ((first->folder || file->folder) &&
            g_ascii_strcasecmp(weir_stem_end(first->path), weir_stem_end(file->path)) != 0)
            weir_log_write(weir_notices_next(&doubts),
                           "%s: baked as well as %s; if they are one tile in two formats, bake only one's folder",
                           file->path, first->path);
    }
    weir_notices_end(&doubts, "files have the name of one in another format");
    return true;
}

/* The length of the path of the deepest folder that holds all those among the inputs. */
static size_t common_folder_length(const input_list *list) {
    const char *first = list->folders.data[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < list->folders.count; i++)
        while (length && (first[length - 1] != '/' || strncmp(first, list->folders.data[i], length) != 0))
            length--;
    return length;
}

/* The file's path below the common folder, without its extension. NULL when out of memory. */
static const char *name_with_folders(weir_scope *memory, const input_file *file, size_t common_length) {
    size_t size =
        strlen(file->folder) - common_length + (size_t)(weir_stem_end(file->relative) - file->relative) + 1;
    char *name = WEIR_NEW(memory, char, size);
    if (name)
        snprintf(name, size, "%s%s", file->folder + common_length, file->relative);
    return name;
}

/* The import has named each asset as its file. False when out of memory. */
static bool name_assets(input_list *list, weir_scene *scene) {
    weir_named_asset *assets = WEIR_NEW(list->memory, weir_named_asset, list->files.count);
    if (!assets || !find_namesakes(list))
        return false;
    size_t common_length = list->folders.count ? common_folder_length(list) : 0;
    weir_node *node = scene->nodes.data + 1;
    for (size_t i = 0; i < list->files.count; i++, node += 1 + node->descendants) {
        const input_file *file = &list->files.data[i];
        if (list->desc->name)
            node->name = list->desc->name;
        else if (file->folder && file->has_namesake)
            node->name = name_with_folders(list->memory, file, common_length);
        assets[i] = (weir_named_asset){node->name, file->path};
    }
    return !list->memory->failed &&
           weir_warn_of_shared_names(list->memory->heap, &list->desc->log, assets, list->files.count,
                                     "only the first can be found by name");
}

static uint64_t name_key(const char *name) {
    return weir_hash_bytes(0, name, strlen(name)).low;
}

/* Marks every node that has one of the names in `separate`. An empty name is no node's. */
static weir_status mark_separate_nodes(input_list *list, weir_scene *scene, weir_error *error) {
    enum { UNSEEN, SEEN };
    const weir_bake_desc *desc = list->desc;
    if (!desc->separate_count)
        return WEIR_OK;
    if (!reset_keys(list, desc->separate_count))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < desc->separate_count; i++)
        weir_map_add(&list->by_key, name_key(desc->separate[i]), UNSEEN);
    WEIR_EACH (weir_node, node, &scene->nodes) {
        weir_map_cell *cell = weir_map_probe(&list->by_key, name_key(node->name));
        if (!*node->name || cell->value == WEIR_NONE)
            continue;
        cell->value = SEEN;
        node->flags |= WEIR_NODE_MOVABLE;
    }
    for (size_t i = 0; i < desc->separate_count; i++)
        if (weir_map_get(&list->by_key, name_key(desc->separate[i])) == UNSEEN)
            return WEIR_FAIL(error, WEIR_NOT_FOUND,
                             "%s%s: no node is named \"%s\", so --separate cannot keep it apart", desc->inputs[0],
                             desc->input_count > 1 ? " and the other inputs" : "", desc->separate[i]);
    return WEIR_OK;
}

static weir_status import_list(input_list *list, weir_bake_desc *desc, weir_scene *scene, weir_error *error) {
    WEIR_TRY(list_files(list, error));
    if (desc->name && list->files.count > 1)
        return WEIR_FAIL(error, WEIR_INVALID, "--name names one asset, and there are %zu", list->files.count);
    if (!replace_inputs(list, desc))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_scene_import(scene, error));
    return name_assets(list, scene) ? mark_separate_nodes(list, scene, error) : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_inputs_import(weir_baker *baker, weir_scene *scene, weir_error *error) {
    input_list list = {.desc = &baker->desc, .memory = &scene->memory};
    weir_status status = import_list(&list, &baker->desc, scene, error);
    free_list(&list);
    return status;
}
