/* Finds the files that a model names, and keeps it to the folders that it may use. */
#include "bake/image/udim.h"
#include "bake/scene.h"

#include <glib.h>
#include <stdio.h>

const char *weir_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool weir_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

const char *weir_scene_stem(weir_scene *scene, const char *path) {
    const char *name = weir_base_name(path), *dot = strrchr(name, '.');
    return weir_scope_string(&scene->memory, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

weir_status weir_scene_depend(const weir_scene *scene, const char *path, weir_error *error) {
    const weir_log *files_read = &scene->desc->files_read;
    if (files_read->write)
        files_read->write(files_read->user, path);
    return scene->desc->output && weir_path_same_file(path, scene->desc->output)
               ? WEIR_FAIL(error, WEIR_INVALID, "the output would overwrite this input")
               : WEIR_OK;
}

static bool lies_in(const char *resolved, const char *folder) {
    char top[WEIR_PATH_MAX];
    if (weir_path_resolve(folder, top, NULL) != WEIR_OK)
        return false;
    size_t length = strlen(top);
    return strncmp(resolved, top, length) == 0 && (resolved[length] == '/' || length == 1);
}

static weir_status check_allowed(const weir_scene *scene, const char *folder, const char *path, weir_error *error) {
    char tile[WEIR_PATH_MAX], resolved[WEIR_PATH_MAX];
    path = weir_udim_first(path, tile);
    WEIR_TRY(weir_path_resolve(path, resolved, error));
    bool allowed = lies_in(resolved, *folder ? folder : ".");
    for (size_t i = 0; !allowed && i < scene->desc->folder_count; i++)
        allowed = lies_in(resolved, scene->desc->folders[i]);
    if (!allowed)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "it lies outside the model's folder; to use it, name its folder with --allow-folder");
    return weir_scene_depend(scene, path, error);
}

/* Gives each part of `path` from `start` on the letter case that it has on disk. Of several that would do, an exact
 * one is taken, or else the first in byte order. */
static void match_case(char *path, size_t start) {
    for (char *part = path + start; *part; part += *part == '/') {
        size_t length = strcspn(part, "/");
        char first = *part, *wanted = g_strndup(part, length);
        *part = 0;
        GDir *folder = g_dir_open(*path ? path : ".", 0, NULL);
        *part = first;
        bool found = false, exact = false;
        for (const char *name; folder && !exact && (name = g_dir_read_name(folder)) != NULL;) {
            exact = strcmp(name, wanted) == 0;
            if (g_ascii_strcasecmp(name, wanted) == 0 && (exact || !found || memcmp(name, part, length) < 0)) {
                memcpy(part, name, length);
                found = true;
            }
        }
        if (folder)
            g_dir_close(folder);
        g_free(wanted);
        part += length;
    }
}

static weir_status try_name(const weir_scene *scene, const char *folder, const char *name, char *path, size_t size,
                            weir_error *error) {
    snprintf(path, size, "%s%s", name[0] == '/' ? "" : folder, name);
    weir_status status = weir_error_name(error, check_allowed(scene, folder, path, error), path);
    if (status != WEIR_NOT_FOUND || name[0] == '/')
        return status;
    match_case(path, strlen(folder));
    return weir_error_name(error, check_allowed(scene, folder, path, error), path);
}

weir_status weir_scene_resolve(weir_scene *scene, const char *model, const char *name, const char **path,
                               weir_error *error) {
    size_t folder_length = (size_t)(weir_base_name(model) - model), size = folder_length + strlen(name) + 1;
    char *folder = weir_scope_string(&scene->memory, model, folder_length),
         *own = weir_scope_string(&scene->memory, name, strlen(name)),
         *joined = WEIR_NEW(&scene->memory, char, size);
    if (!folder || !own || !joined)
        return WEIR_OUT_OF_MEMORY(error);
    /* Exporters on Windows write its separator. */
    g_strdelimit(own, "\\", '/');
    *path = joined;
    weir_status status = try_name(scene, folder, own, joined, size, error);
    /* An absolute path is of the machine that exported it, so its endings are looked for beside the model. */
    bool absolute = own[0] == '/' || (g_ascii_isalpha(own[0]) && own[1] == ':');
    for (const char *slash = own; absolute && status == WEIR_NOT_FOUND && (slash = strchr(slash, '/')) != NULL;)
        if (*++slash && *slash != '/' && try_name(scene, folder, slash, joined, size, NULL) == WEIR_OK)
            return WEIR_OK;
    return status;
}
