/* Walks a tree of folders breadth first. Links wait until all else is done, and nothing is visited twice, so a link
 * can neither loop nor give a file a second name. */
#include "bake/import/walk.h"

#include "bake/import/files.h"
#include "base/folder.h"

#include <stdio.h>
#include <stdlib.h>

/* Files are told by extension and not by their bytes: a scanner's JSON starts as glTF does, its buffers may pass
 * for TGA, and a damaged tile must be reported and not skipped. Of two formats of one tile the earlier wins, so
 * "hdr", which ENVI also writes beside an image, is last. */
static const char *const EXTENSIONS[] = {"glb", "gltf", "obj",  "fbx", "dae",  "3mf",  "3ds",  "lwo",
                                         "ply", "off",  "dxf",  "stl", "png",  "tif",  "tiff", "exr",
                                         "tga", "bmp",  "webp", "jpg", "jpeg", "ktx2", "dds",  "hdr"};
_Static_assert(WEIR_COUNT(EXTENSIONS) == WEIR_INPUT_EXTENSIONS, "a format for each extension");

typedef struct entry {
    const char *path;
    const char *resolved; /* absolute, and with no link but its last part */
} entry;

typedef WEIR_ARRAY(entry) entry_array;

typedef struct walker {
    const weir_bake_desc *desc;
    weir_scope *memory;
    weir_found_files *files;
    const char *top;
    bool is_search;             /* for weir_walk_all_files */
    weir_scope paths;           /* of the folders and links */
    weir_scope child_paths;     /* of `children` */
    entry_array folders, links; /* queues */
    entry_array children;       /* of `parent`, which is being listed */
    entry parent;
    weir_map visited; /* by a hash of the resolved path */
} walker;

uint32_t weir_format_of(const char *path) {
    for (uint32_t format = 0; format < WEIR_INPUT_EXTENSIONS; format++)
        if (weir_has_extension(weir_base_name(path), EXTENSIONS[format]))
            return format;
    return WEIR_NONE;
}

static const char *separator_after(const char *folder) {
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

static const char *join(weir_scope *memory, const char *folder, const char *name) {
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = WEIR_NEW(memory, char, size);
    if (path)
        snprintf(path, size, "%s%s%s", folder, separator_after(folder), name);
    return path;
}

/* False when out of memory. */
static bool queue(walker *walk, entry_array *entries, entry found) {
    entry copy = {weir_scope_string(&walk->paths, found.path, strlen(found.path)),
                  weir_scope_string(&walk->paths, found.resolved, strlen(found.resolved))};
    return !walk->paths.failed && WEIR_PUSH(walk->paths.heap, entries, copy);
}

/* Queues a folder, or keeps a model or an image, unless it has been seen. */
static weir_status visit(walker *walk, entry found, weir_path_kind kind, weir_error *error) {
    weir_heap *heap = walk->memory->heap;
    uint32_t format = weir_format_of(found.path);
    if (kind != WEIR_PATH_FOLDER && format == WEIR_NONE && !walk->is_search)
        return WEIR_OK;
    uint32_t number = (uint32_t)walk->visited.count;
    uint32_t first =
        weir_map_put(heap, &walk->visited, weir_hash_bytes(0, found.resolved, strlen(found.resolved)).low, number);
    if (first != number)
        return first == WEIR_NONE ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
    if (kind == WEIR_PATH_FOLDER)
        return queue(walk, &walk->folders, found) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    const char *path = weir_scope_string(walk->memory, found.path, strlen(found.path));
    size_t top_length = strlen(walk->top) + strlen(separator_after(walk->top));
    if (!path || !WEIR_PUSH(heap, walk->files, (weir_found_file){path, path + top_length, format}))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

static bool add_child(void *user, const char *name) {
    walker *walk = user;
    if (name[0] == '.')
        return true;
    entry child = {join(&walk->child_paths, walk->parent.path, name),
                   join(&walk->child_paths, walk->parent.resolved, name)};
    if (!WEIR_PUSH(walk->paths.heap, &walk->children, child))
        walk->child_paths.failed = true;
    return !walk->child_paths.failed;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const entry *)a)->path, ((const entry *)b)->path);
}

static weir_status list_folder(walker *walk, entry folder, weir_error *error) {
    const weir_file_hook *hook = &walk->desc->files_read;
    const weir_lookup_hook *lookups = &walk->desc->lookups;
    if (walk->is_search && lookups->looked)
        WEIR_TRY(lookups->looked(lookups->user, WEIR_LOOKUP_FOLDER, folder.path, error));
    else if (!walk->is_search && hook->read)
        WEIR_TRY(hook->read(hook->user, folder.path, error));
    walk->parent = folder;
    walk->children.count = 0;
    weir_scope_free(&walk->child_paths);
    weir_status listed = weir_folder_list(folder.path, add_child, walk, walk->is_search ? NULL : error);
    if (!walk->is_search)
        WEIR_TRY(weir_error_name(error, listed, folder.path));
    if (walk->child_paths.failed)
        return WEIR_OUT_OF_MEMORY(error);
    if (walk->children.count)
        qsort(walk->children.data, walk->children.count, sizeof(entry), compare_entries);
    WEIR_EACH (const entry, child, &walk->children) {
        weir_path_info info;
        char resolved[WEIR_PATH_MAX];
        if (!weir_path_describe(child->path, &info)) {
            if (walk->is_search)
                continue;
            /* Another program's temporary file may have gone meanwhile. Any other cause could hide a tile. */
            weir_status status = weir_path_resolve(child->path, resolved, error);
            if (status != WEIR_NOT_FOUND)
                WEIR_TRY(weir_error_name(error, status, child->path));
        } else if (info.kind != WEIR_PATH_LINK) {
            WEIR_TRY(visit(walk, *child, info.kind, error));
        } else if (!queue(walk, &walk->links, *child)) {
            return WEIR_OUT_OF_MEMORY(error);
        }
    }
    return WEIR_OK;
}

static weir_status follow_link(walker *walk, entry link, weir_error *error) {
    char resolved[WEIR_PATH_MAX];
    weir_path_info info;
    bool is_input = weir_format_of(link.path) != WEIR_NONE && !walk->is_search;
    if (weir_path_resolve(link.path, resolved, NULL) != WEIR_OK || !weir_path_describe(resolved, &info)) {
        /* The import gives the cause, if it comes to need the file. */
        if (is_input)
            return visit(walk, link, WEIR_PATH_LINK, error);
        weir_log_write(&walk->desc->log, "%s: left out, as it is a broken link", link.path);
        return WEIR_OK;
    }
    if (!weir_path_is_allowed(walk->desc, walk->top, resolved)) {
        size_t length = strlen(resolved);
        if (info.kind != WEIR_PATH_FOLDER)
            length = (size_t)WEIR_MAX(weir_base_name(resolved) - resolved - 1, 1);
        if (info.kind == WEIR_PATH_FOLDER || is_input)
            weir_log_write(&walk->desc->log,
                           "%s: left out, as the link leads outside %s; to follow it, pass --allow-folder %.*s",
                           link.path, walk->top, (int)length, resolved);
        return WEIR_OK;
    }
    return visit(walk, (entry){link.path, resolved}, info.kind, error);
}

static weir_status walk_tree(walker *walk, weir_error *error) {
    char resolved[WEIR_PATH_MAX];
    if (walk->is_search && weir_path_resolve(walk->top, resolved, NULL) != WEIR_OK)
        return WEIR_OK;
    WEIR_TRY(weir_error_name(error, weir_path_resolve(walk->top, resolved, error), walk->top));
    WEIR_TRY(visit(walk, (entry){walk->top, resolved}, WEIR_PATH_FOLDER, error));
    for (size_t folder = 0, link = 0; folder < walk->folders.count || link < walk->links.count;) {
        if (folder < walk->folders.count)
            WEIR_TRY(list_folder(walk, walk->folders.data[folder++], error));
        else
            WEIR_TRY(follow_link(walk, walk->links.data[link++], error));
    }
    return WEIR_OK;
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const weir_found_file *)a)->path, ((const weir_found_file *)b)->path);
}

static weir_status run_walker(walker walk, weir_error *error) {
    weir_heap *heap = walk.memory->heap;
    weir_found_files *files = walk.files;
    walk.paths.heap = walk.child_paths.heap = heap;
    files->count = 0;
    weir_status status = walk_tree(&walk, error);
    if (files->count)
        qsort(files->data, files->count, sizeof *files->data, compare_files);
    weir_free(heap, walk.folders.data);
    weir_free(heap, walk.links.data);
    weir_free(heap, walk.children.data);
    weir_free(heap, walk.visited.cells);
    weir_scope_free(&walk.paths);
    weir_scope_free(&walk.child_paths);
    return status;
}

weir_status weir_walk_folder(const weir_bake_desc *desc, const char *folder, weir_scope *memory,
                             weir_found_files *files, weir_error *error) {
    return run_walker((walker){.desc = desc, .memory = memory, .files = files, .top = folder}, error);
}

weir_status weir_walk_all_files(const weir_bake_desc *desc, const char *folder, weir_scope *memory,
                                weir_found_files *files, weir_error *error) {
    weir_bake_desc silent = *desc;
    silent.log = (weir_log){0};
    return run_walker((walker){.desc = &silent, .memory = memory, .files = files, .top = folder, .is_search = true},
                      error);
}
