/* Imports glTF 2.0 and GLB: parses the container and its JSON, and then follows the scene's nodes to all that they
 * use. */
#include "bake/import/gltf.h"

#include "bake/import/formats.h"
#include "bake/import/metadata.h"
#include "bake/import/text.h"

/* Narrows `text` from the whole file to its JSON chunk, and keeps its binary chunk. */
static weir_status split_glb(gltf_importer *gltf, gltf_view *text, weir_error *error) {
    enum { JSON_CHUNK = 0x4e4f534a, BINARY_CHUNK = 0x004e4942 };
    weir_fields fields = weir_fields_read(text->bytes, text->size);
    uint32_t magic = 0, version = 0, length = 0;
    WEIR_FIELD(&fields, magic);
    WEIR_FIELD(&fields, version);
    WEIR_FIELD(&fields, length);
    if (version == 1)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is binary glTF 1.0" GLTF_1_ADVICE);
    if (fields.failed || length > text->size)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it ends at byte %zu, before its stated length",
                         text->size);
    if (version != 2)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is GLB version %u, and Weir reads version 2", version);
    *text = (gltf_view){0};
    while (fields.at < length) {
        uint32_t size = 0, type = 0;
        WEIR_FIELD(&fields, size);
        WEIR_FIELD(&fields, type);
        gltf_view content = {.bytes = fields.from + fields.at, .size = size};
        if (!weir_fields_skip(&fields, size))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a chunk reaches past the end of the file");
        if (type == JSON_CHUNK)
            *text = content;
        else if (type == BINARY_CHUNK)
            gltf->binary = content;
    }
    return text->bytes ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "it has no JSON chunk");
}

static weir_status parse(gltf_importer *gltf, weir_mapping file, weir_error *error) {
    gltf_view text = {.bytes = file.bytes, .size = file.size};
    if (text.bytes[0] == 'g')
        WEIR_TRY(split_glb(gltf, &text, error));
    size_t bom = weir_bom_bytes((weir_mapping){text.bytes, text.size});
    /* Some exporters pad the JSON with zeros. */
    while (text.size > bom && !text.bytes[text.size - 1])
        text.size--;
    *gltf->text = (gltf_text){.file = file, .bytes = (const char *)text.bytes + bom, .size = text.size - bom};
    return weir_gltf_parse_root(gltf, error);
}

/* How many records a table is likely to add to the scene, with a few for the bake's own. An element of under 8
 * bytes says nothing. */
static size_t likely_records(const gltf_table *table) {
    size_t bytes = table->count ? table->starts.data[table->count] - table->starts.data[0] : 0;
    size_t count = WEIR_MIN(table->count, bytes / 8);
    return count + count / 64 + 2;
}

/* An assembly's arrays would otherwise grow by doubling, to up to twice what they need. False when out of memory.
 */
static bool reserve_records(const gltf_importer *gltf) {
    weir_scene *scene = gltf->scene;
    return WEIR_RESERVE(scene->memory.heap, &scene->nodes, likely_records(&gltf->tables[GLTF_NODES])) &&
           WEIR_RESERVE(scene->memory.heap, &scene->meshes, likely_records(&gltf->tables[GLTF_MESHES])) &&
           WEIR_RESERVE(scene->memory.heap, &scene->materials, likely_records(&gltf->tables[GLTF_MATERIALS]));
}

/* The author is where Sketchfab puts it. */
static void read_credit(const gltf_importer *gltf, weir_node *asset) {
    const metadata_importer importer = {.scene = gltf->scene, .asset = asset, .path = gltf->path};
    const json_t *json = json_object_get(gltf->root, "asset");
    const char *copyright = json_string_value(json_object_get(json, "copyright"));
    const char *author = json_string_value(json_object_get(json_object_get(json, "extras"), "author"));
    weir_metadata_add_text(&importer, WEIR_ANNOTATION_COPYRIGHT, copyright, SIZE_MAX);
    weir_metadata_add_text(&importer, WEIR_ANNOTATION_AUTHOR, author, SIZE_MAX);
    weir_metadata_set_unit(gltf->scene, gltf->path, 1);
}

static weir_status import_scene(gltf_importer *gltf, weir_mapping file, weir_error *error) {
    weir_scene *scene = gltf->scene;
    WEIR_TRY(parse(gltf, file, error));
    WEIR_TRY(weir_gltf_check_features(gltf, error));
    gltf->buffers = WEIR_NEW(&gltf->importing, gltf_view, weir_gltf_count(gltf, "buffers"));
    gltf->images = WEIR_NEW(&gltf->importing, gltf_image, weir_gltf_count(gltf, "images"));
    gltf->views = weir_alloc(scene->memory.heap, gltf->tables[GLTF_VIEWS].count, sizeof *gltf->views);
    gltf->accessors = WEIR_NEW(&scene->memory, gltf_accessor, gltf->tables[GLTF_ACCESSORS].count);
    gltf->materials = WEIR_NEW(&scene->memory, gltf_material, gltf->tables[GLTF_MATERIALS].count + 1);
    gltf->weights = json_array();
    if (gltf->importing.failed || scene->memory.failed || !gltf->views || !gltf->weights)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_gltf_open_buffers(gltf, error));
    weir_gltf_forget_table(gltf, GLTF_VIEWS);
    WEIR_TRY(weir_gltf_open_accessors(gltf, error));
    weir_gltf_forget_table(gltf, GLTF_ACCESSORS);
    if (!reserve_records(gltf))
        return WEIR_OUT_OF_MEMORY(error);
    weir_node *asset = &scene->nodes.data[scene->nodes.count - 1];
    asset->extras = weir_gltf_extras(
        gltf, json_object_get(gltf->root, "extras") ? gltf->root : json_object_get(gltf->root, "asset"));
    read_credit(gltf, asset);
    weir_scene_set_up_axis(scene, WEIR_AXIS_Y);
    /* The model's coordinates are relative to this centre. */
    double centre[3];
    if (weir_gltf_numbers(gltf, weir_gltf_extension(gltf->root, "CESIUM_RTC"), "center", centre, 3))
        asset->transform = transform_scale_and_move(1, VEC3(centre));
    WEIR_TRY(weir_gltf_add_nodes(gltf, error));
    weir_gltf_note_unused(gltf);
    if (gltf->mistyped)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a \"%s\" is not of the type that glTF requires", gltf->mistyped);
    return WEIR_OK;
}

/* Frees what loading a mesh does not need. */
static void end_import(gltf_importer *gltf) {
    weir_heap *heap = gltf->scene->memory.heap;
    for (int kind = 0; kind < GLTF_TABLES; kind++)
        if (kind != GLTF_MESHES)
            weir_gltf_forget_table(gltf, kind);
    if (!gltf->needs_views) {
        weir_free(heap, gltf->views);
        gltf->views = NULL;
    }
    json_decref(gltf->root);
    weir_free(heap, gltf->textures.cells);
    weir_free(heap, gltf->meshes.cells);
    weir_free(heap, gltf->losses.cells);
    weir_free(heap, gltf->text->payloads.data);
    weir_scope_free(&gltf->importing);
}

static void release(void *state) {
    gltf_importer *gltf = state;
    for (size_t i = 0; gltf->accessors && i < gltf->tables[GLTF_ACCESSORS].count; i++)
        if (gltf->accessors[i].irregular)
            json_decref(gltf->accessors[i].json);
    json_decref(gltf->weights);
    weir_gltf_forget_table(gltf, GLTF_MESHES);
    weir_free(gltf->scene->memory.heap, gltf->views);
    WEIR_EACH (gltf_file, file, &gltf->files)
        weir_file_close(&file->held);
    weir_free(gltf->scene->memory.heap, gltf->files.data);
}

weir_status weir_import_gltf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    gltf_text *text = WEIR_NEW(&scene->memory, gltf_text, 1);
    gltf_importer *gltf = text ? weir_scene_new_importer(scene, sizeof *gltf, release) : NULL;
    if (!gltf)
        return WEIR_OUT_OF_MEMORY(error);
    *gltf = (gltf_importer){.scene = scene, .path = path, .text = text, .importing = {.heap = scene->memory.heap}};
    weir_status status = import_scene(gltf, file, error);
    /* Broken JSON in a table is the true cause of whatever else seems to be wrong. */
    if (status == WEIR_OK || status == WEIR_DAMAGED || status == WEIR_TRUNCATED) {
        weir_status syntax = weir_gltf_check_syntax(gltf, error);
        status = syntax == WEIR_OK ? status : syntax;
    }
    end_import(gltf);
    return status;
}
