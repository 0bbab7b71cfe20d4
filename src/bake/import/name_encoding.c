/* Converts names to UTF-8, with GLib's iconv. */
#include "bake/import/name_encoding.h"

#include <glib.h>

bool weir_name_is_utf8(const char *name) {
    return g_utf8_validate(name, -1, NULL);
}

static char *convert(const weir_bake_desc *desc, const char *text) {
    return g_convert(text, -1, "UTF-8", desc->name_encoding, NULL, NULL, NULL);
}

char *weir_name_decode(const weir_bake_desc *desc, const char *name) {
    char *decoded = desc->name_encoding ? convert(desc, name) : NULL;
    /* Shift JIS has the yen sign for Windows's separator. */
    char *separator = decoded ? convert(desc, "\\") : NULL;
    if (separator && *separator) {
        char **parts = g_strsplit(decoded, separator, -1);
        g_free(decoded);
        decoded = g_strjoinv("\\", parts);
        g_strfreev(parts);
    }
    g_free(separator);
    return decoded;
}

weir_status weir_name_encoding_check(const weir_bake_desc *desc, weir_error *error) {
    char *decoded = weir_name_decode(desc, "a.b");
    bool keeps_ascii = decoded && strcmp(decoded, "a.b") == 0;
    g_free(decoded);
    if (keeps_ascii || !desc->name_encoding)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_INVALID, "\"%s\" is no encoding of names, as windows-1252, shift_jis and gbk are",
                     desc->name_encoding);
}

/* `*undecoded` becomes a name that is still not UTF-8, unless it is one already. */
static void decode(weir_scene *scene, const char **name, const char **undecoded) {
    if (!*name || weir_name_is_utf8(*name))
        return;
    char *decoded = weir_name_decode(scene->desc, *name);
    if (decoded)
        *name = weir_scene_keep_text(scene, decoded);
    else if (!*undecoded)
        *undecoded = *name;
    g_free(decoded);
}

weir_status weir_scene_decode_names(weir_scene *scene, weir_error *error) {
    const char *undecoded = NULL;
    WEIR_EACH (weir_material, material, &scene->materials)
        decode(scene, &material->name, &undecoded);
    WEIR_EACH (weir_scene_texture, texture, &scene->textures)
        decode(scene, &texture->info.name, &undecoded);
    WEIR_EACH (weir_scene_mesh, mesh, &scene->meshes)
        decode(scene, &mesh->name, &undecoded);
    WEIR_EACH (weir_node, node, &scene->nodes)
        decode(scene, &node->name, &undecoded);
    if (undecoded)
        weir_log_write(&scene->desc->log, "the name \"%s\" is not UTF-8; to read it, " WEIR_ENCODING_ADVICE,
                       undecoded);
    return scene->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}
