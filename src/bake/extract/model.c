/* Writes an asset as a .gltf and a .bin. It walks the asset's nodes, and adds each mesh, material and texture to
 * the document at its first use. */
#include "bake/extract/extract.h"

#include <glib.h>

/* NULL if there are none. */
static json_t *parse_extras(const char *extras) {
    return *extras ? json_loads(extras, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
}

/* Names in OBJ and the like may be in any encoding, and JSON must be UTF-8. An empty text is left out. */
static void set_text(weir_gltf_writer *writer, json_t *object, const char *key, const char *text) {
    char *valid = g_utf8_make_valid(text, -1);
    if (*valid)
        weir_gltf_set(writer, object, key, json_string(valid));
    g_free(valid);
}

static json_t *create_named(weir_gltf_writer *writer, const char *name, const char *extras) {
    json_t *object = json_object();
    set_text(writer, object, "name", name);
    json_t *parsed_extras = parse_extras(extras);
    if (parsed_extras)
        weir_gltf_set(writer, object, "extras", parsed_extras);
    return object;
}

/* For g_free. */
static char *create_uri(const extract_file *file) {
    return g_uri_escape_string(file->name, NULL, FALSE);
}

/* JSON has no infinity. */
static double finite_or_zero(double value) {
    return isfinite(value) ? value : 0;
}

static void set_number(weir_gltf_writer *writer, json_t *object, const char *key, float value) {
    weir_gltf_set(writer, object, key, json_real(finite_or_zero(value)));
}

static void set_numbers(weir_gltf_writer *writer, json_t *object, const char *key, const float *values,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        weir_gltf_append(writer, object, key, json_real(finite_or_zero(values[i])));
}

/* Sources may have factors outside the range that glTF allows. */
static json_t *create_fraction(double value) {
    return json_real(fmin(fmax(value, 0), 1));
}

static void remember_index(extract_document *document, weir_map *indices, uint32_t number, json_int_t index) {
    if (!weir_map_reserve(&document->job->heap, indices, indices->count + 1))
        document->writer.failed = true;
    if (!document->writer.failed)
        weir_map_add(indices, number, (uint32_t)index);
}

/* Materials. */

static json_int_t texture_index(extract_document *document, uint32_t number) {
    json_int_t index = weir_map_get(&document->textures, number);
    if (index != WEIR_NONE)
        return index;
    weir_gltf_writer *writer = &document->writer;
    const weir_texture_info *info = &document->job->reader.catalog.textures[number].info;
    json_t *image = create_named(writer, info->name, "");
    /* A GLB's images are no files. */
    if (document->job->files) {
        char *uri = create_uri(&document->job->files[number]);
        weir_gltf_set(writer, image, "uri", json_string(uri));
        g_free(uri);
    }
    json_int_t source = weir_gltf_add(writer, "images", image);
    json_int_t sampler = weir_gltf_add_sampler(writer, info);
    index = weir_gltf_add(writer, "textures", json_pack("{sI sI}", "source", source, "sampler", sampler));
    remember_index(document, &document->textures, number, index);
    return index;
}

/* Every importer's UV transform scales, rotates and then translates, so it decomposes exactly. */
static void set_texture_transform(weir_gltf_writer *writer, json_t *texture_info, const weir_material_map *map) {
    const float *u = map->transform[0], *v = map->transform[1];
    bool identity = u[0] == 1 && u[1] == 0 && u[2] == 0 && v[0] == 0 && v[1] == 1 && v[2] == 0;
    if (identity)
        return;
    /* The rotation shows in the first column, or in the second if U is scaled to nothing. */
    float angle = u[0] != 0 || v[0] != 0 ? atan2f(-v[0], u[0]) : atan2f(u[1], v[1]);
    float offset[] = {u[2], v[2]};
    float scale[] = {hypotf(u[0], v[0]), u[1] * sinf(angle) + v[1] * cosf(angle)};
    json_t *transform = json_object();
    set_numbers(writer, transform, "offset", offset, 2);
    set_number(writer, transform, "rotation", angle);
    set_numbers(writer, transform, "scale", scale, 2);
    weir_gltf_set_extension(writer, texture_info, "KHR_texture_transform", transform);
}

static json_t *create_texture_info(extract_document *document, const weir_material_map *map) {
    json_t *texture_info =
        json_pack("{sI si}", "index", texture_index(document, map->texture - 1), "texCoord", (int)map->uv_set);
    set_texture_transform(&document->writer, texture_info, map);
    return texture_info;
}

static void set_maps(extract_document *document, const weir_material *material, json_t *json, json_t *pbr) {
    static const char *const keys[WEIR_MAP_COUNT] = {"baseColorTexture", "metallicRoughnessTexture",
                                                     "normalTexture", "occlusionTexture", "emissiveTexture"};
    weir_gltf_writer *writer = &document->writer;
    for (int kind = 0; kind < WEIR_MAP_COUNT; kind++) {
        const weir_material_map *map = &material->maps[kind];
        if (!map->texture)
            continue;
        json_t *texture_info = create_texture_info(document, map);
        if (kind == WEIR_MAP_NORMAL)
            set_number(writer, texture_info, "scale", material->normal_scale);
        if (kind == WEIR_MAP_OCCLUSION)
            weir_gltf_set(writer, texture_info, "strength", create_fraction(material->occlusion_strength));
        bool belongs_to_pbr = kind == WEIR_MAP_BASE_COLOR || kind == WEIR_MAP_METAL_ROUGH;
        weir_gltf_set(writer, belongs_to_pbr ? pbr : json, keys[kind], texture_info);
    }
}

/* A version 1 pack does not say what alpha means for glass, so there an opaque base colour decides. */
static const char *alpha_mode(const weir_reader *reader, const weir_material *material) {
    static const char *const modes[] = {"OPAQUE", "MASK", "BLEND"};
    uint32_t texture = material->maps[WEIR_MAP_BASE_COLOR].texture;
    bool texture_has_alpha = texture && reader->catalog.textures[texture - 1].info.meaning == WEIR_MEANING_COLOR;
    bool color_is_opaque = material->base_color[3] >= 1 && !texture_has_alpha;
    if (reader->header.info.version == 1 && material->transmission > 0 && color_is_opaque)
        return modes[WEIR_ALPHA_OPAQUE];
    return modes[weir_material_coverage(material)];
}

static json_t *create_transmission(extract_document *document, const weir_material *material) {
    json_t *json = json_pack("{sf}", "transmissionFactor", fmin(material->transmission, 1));
    if (material->transmission_map.texture)
        weir_gltf_set(&document->writer, json, "transmissionTexture",
                      create_texture_info(document, &material->transmission_map));
    return json;
}

/* Light that crosses one attenuation distance keeps the attenuation colour. A thickness is in the mesh's units. */
static json_t *create_volume(extract_document *document, const weir_material *material) {
    const double thickness = 0.01; /* so that little is refracted */
    double scale = isnormal(document->node_scale) ? document->node_scale : 1;
    json_t *json = json_pack("{sf sf}", "thicknessFactor", thickness, "attenuationDistance", thickness * scale);
    for (int c = 0; c < 3; c++)
        weir_gltf_append(&document->writer, json, "attenuationColor",
                         json_real(fmin(fmax(1 - material->absorption[c], 0), 1)));
    return json;
}

static json_t *create_material(extract_document *document, const weir_material *material) {
    weir_gltf_writer *writer = &document->writer;
    json_t *json = create_named(writer, material->name, material->extras);
    json_t *pbr = json_object();
    set_maps(document, material, json, pbr);
    for (int channel = 0; channel < 4; channel++)
        weir_gltf_append(writer, pbr, "baseColorFactor", create_fraction(material->base_color[channel]));
    weir_gltf_set(writer, pbr, "metallicFactor", create_fraction(material->metallic));
    weir_gltf_set(writer, pbr, "roughnessFactor", create_fraction(material->roughness));
    weir_gltf_set(writer, json, "pbrMetallicRoughness", pbr);

    /* The emissive factor may not pass 1, so an extension carries the rest. */
    double strength = fmax(finite_or_zero(vec3_largest(VEC3(material->emissive))), 1);
    for (int channel = 0; channel < 3; channel++)
        weir_gltf_append(writer, json, "emissiveFactor", create_fraction(material->emissive[channel] / strength));
    weir_gltf_set(writer, json, "alphaMode", json_string(alpha_mode(&document->job->reader, material)));
    weir_gltf_set(writer, json, "doubleSided", json_boolean(material->flags & WEIR_MATERIAL_TWO_SIDED));
    if (weir_material_coverage(material) == WEIR_ALPHA_MASK)
        set_number(writer, json, "alphaCutoff", fmaxf(material->alpha_cutoff, 0));

    if (strength > 1)
        weir_gltf_set_extension(writer, json, "KHR_materials_emissive_strength",
                                json_pack("{sf}", "emissiveStrength", strength));
    if (material->transmission > 0)
        weir_gltf_set_extension(writer, json, "KHR_materials_transmission",
                                create_transmission(document, material));
    if (vec3_largest(VEC3(material->absorption)) > 0)
        weir_gltf_set_extension(writer, json, "KHR_materials_volume", create_volume(document, material));
    if (material->flags & WEIR_MATERIAL_UNLIT)
        weir_gltf_set_extension(writer, json, "KHR_materials_unlit", json_object());
    return json;
}

json_int_t weir_extract_material(extract_document *document, uint32_t number) {
    json_int_t index = weir_map_get(&document->materials, number);
    if (index != WEIR_NONE)
        return index;
    json_t *json = create_material(document, &document->job->reader.catalog.materials[number]);
    index = weir_gltf_add(&document->writer, "materials", json);
    remember_index(document, &document->materials, number, index);
    return index;
}

/* Meshes and nodes. */

/* In place of the index of a mesh with no triangles, which glTF does not allow. */
enum { EMPTY_MESH = INT32_MAX };

static weir_status find_or_add_mesh(extract_document *document, uint32_t number, json_int_t *index,
                                    weir_error *error) {
    *index = weir_map_get(&document->meshes, number);
    if (*index != WEIR_NONE)
        return WEIR_OK;
    const weir_mesh *mesh = &document->job->reader.catalog.meshes[number];
    json_t *json = create_named(&document->writer, mesh->name, mesh->extras);
    weir_status status = weir_extract_triangles(document, mesh, NULL, json, error);
    if (json_object_get(json, "primitives")) {
        *index = weir_gltf_add(&document->writer, "meshes", json);
    } else {
        *index = EMPTY_MESH;
        json_decref(json);
    }
    WEIR_TRY(status);
    remember_index(document, &document->meshes, number, *index);
    return WEIR_OK;
}

/* A mesh that was written about its centre gets a child node that moves it back. */
static weir_status attach_mesh(extract_document *document, uint32_t number, json_t *node, weir_error *error) {
    json_int_t index;
    WEIR_TRY(find_or_add_mesh(document, number, &index, error));
    if (index == EMPTY_MESH)
        return WEIR_OK;
    vec3 origin = weir_extract_mesh_origin(&document->job->reader.catalog.meshes[number]);
    if (vec3_length(origin) > 0)
        weir_gltf_add_child(&document->writer, node, "children",
                            json_pack("{sI s[fff]}", "mesh", index, "translation", origin.x, origin.y, origin.z));
    else
        weir_gltf_set(&document->writer, node, "mesh", json_integer(index));
    return WEIR_OK;
}

/* A rotation that was stored in floats is skewed by about this much. Dropping that moves a point in proportion to
 * its distance from the node's origin, so what lies far out allows less. */
static double skew_tolerance(const weir_node *node) {
    const double FLOAT_SKEW = 2e-7;
    double reach = fmax(vec3_length(node->bounds.low), vec3_length(node->bounds.high));
    if (box3_empty(node->bounds) || !(reach > 0))
        return FLOAT_SKEW;
    return FLOAT_SKEW * fmin(vec3_length(box3_size(node->bounds)) / reach, 1);
}

/* A pack's nodes are in depth-first order. This adds those from `first` to `last`, and lists the topmost under
 * `key` of `parent`. NOLINTNEXTLINE(misc-no-recursion): no deeper than WEIR_MAX_NODE_DEPTH */
static weir_status add_nodes(extract_document *document, const weir_node *first, const weir_node *last,
                             json_t *parent, const char *key, weir_error *error) {
    weir_gltf_writer *writer = &document->writer;
    for (const weir_node *node = first; node <= last; node += 1 + node->descendants) {
        json_t *json = create_named(writer, node->name, node->extras);
        weir_gltf_add_child(writer, parent, key, json);
        if (writer->failed)
            return WEIR_OUT_OF_MEMORY(error);
        if (!transform_is_identity(&node->transform))
            json = weir_gltf_set_transform(writer, json, &node->transform, skew_tolerance(node));
        double parent_scale = document->node_scale;
        document->node_scale *= cbrt(fabs(transform_determinant(&node->transform)));
        if (node->mesh != WEIR_NONE)
            WEIR_TRY(attach_mesh(document, node->mesh, json, error));
        WEIR_TRY(add_nodes(document, node + 1, node + node->descendants, json, "children", error));
        document->node_scale = parent_scale;
    }
    return WEIR_OK;
}

static void add_credit(GString *all, const char *text) {
    if (!strstr(all->str, text))
        g_string_append_printf(all, "%s%s", all->len ? "; " : "", text);
}

/* glTF has no field for an author, and Sketchfab's is the usual one. */
void weir_extract_credit(weir_gltf_writer *writer, const weir_node *asset, uint32_t count) {
    GString *copyright = g_string_new(NULL), *author = g_string_new(NULL);
    for (; count--; asset += 1 + asset->descendants) {
        weir_metadata metadata = weir_metadata_read(weir_node_annotations(asset));
        add_credit(copyright, metadata.copyright);
        add_credit(author, metadata.author);
    }
    json_t *json = json_object_get(writer->root, "asset");
    set_text(writer, json, "copyright", copyright->str);
    if (author->len) {
        json_t *extras = json_object();
        set_text(writer, extras, "author", author->str);
        weir_gltf_set(writer, json, "extras", extras);
    }
    g_string_free(copyright, TRUE);
    g_string_free(author, TRUE);
}

static weir_status add_asset(extract_document *document, const weir_node *asset, weir_error *error) {
    weir_gltf_writer *writer = &document->writer;
    weir_extract_credit(writer, asset, 1);
    json_t *scene = create_named(writer, asset->name, "");
    weir_gltf_add_default_scene(writer, scene);
    if (writer->failed)
        return WEIR_OUT_OF_MEMORY(error);
    /* The asset's node is left out if it only groups its children, so that a round trip does not deepen the tree.
     */
    bool only_groups = transform_is_identity(&asset->transform) && asset->mesh == WEIR_NONE;
    WEIR_TRY(
        add_nodes(document, only_groups ? asset + 1 : asset, asset + asset->descendants, scene, "nodes", error));
    if (document->bin->size) {
        char *uri = create_uri(document->bin);
        weir_gltf_add_buffer(writer, uri, document->bin->size);
        g_free(uri);
    }
    return writer->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static weir_status write_model(extract_document *document, const extract_model *model, weir_error *error) {
    WEIR_TRY(weir_extract_open(model->bin, error));
    WEIR_TRY(add_asset(document, model->asset, error));
    WEIR_TRY(weir_extract_close(document->job, model->bin, error));
    WEIR_TRY(weir_extract_open(model->gltf, error));
    WEIR_TRY(weir_gltf_write_json(&document->writer, false, weir_extract_sink(model->gltf), error));
    return weir_extract_close(document->job, model->gltf, error);
}

void weir_extract_document_free(extract_document *document) {
    weir_gltf_writer_destroy(&document->writer);
    weir_free(&document->job->heap, document->materials.cells);
    weir_free(&document->job->heap, document->textures.cells);
    weir_free(&document->job->heap, document->meshes.cells);
}

weir_status weir_extract_model(extraction *job, const extract_model *model, weir_error *error) {
    extract_document document = {.job = job, .bin = model->bin, .node_scale = 1};
    weir_gltf_writer_init(&document.writer, json_sprintf("Weir %s", weir_version()),
                          parse_extras(model->asset->extras));
    weir_status status = write_model(&document, model, error);
    weir_extract_document_free(&document);
    return status;
}
