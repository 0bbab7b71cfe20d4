/* Imports 3MF. Each item of the build becomes a node, with its object's components below it. A model part other
 * than the root is parsed when a component first names it. */
#include "bake/import/threemf.h"

#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "base/srgb.h"

static weir_status open_image(threemf_importer *importer, const threemf_material *material, weir_legacy_map *map,
                              weir_error *error) {
    uint32_t part = weir_opc_find(&importer->package, material->image);
    uint64_t size;
    memcpy(map->texture.info.wrap, material->wrap, sizeof material->wrap);
    if (part == WEIR_NONE)
        return weir_legacy_map_open(importer->scene, importer->path, weir_base_name(material->image), map, error);
    WEIR_TRY(weir_opc_open_part(&importer->package, part, &size, error));
    WEIR_TRY(weir_scene_charge(importer->scene, size / sizeof(vec3), error));
    return weir_spool_image(importer->spool, importer->path, material->image, size, weir_opc_read,
                            &importer->package, &map->texture, error);
}

static weir_status add_material(threemf_importer *importer, uint32_t number, weir_error *error) {
    threemf_material *source = &importer->materials.data[number];
    weir_legacy_material legacy = weir_legacy_material_default();
    legacy.material.name = source->name;
    legacy.is_solid = true;
    legacy.backdrop = source->backdrop;
    for (int c = 0; c < 3 && number != THREEMF_PLAIN; c++)
        legacy.material.base_color[c] = fminf(weir_srgb_decode((uint8_t)(source->color >> 8 * c)), 1);
    legacy.material.base_color[3] = (float)(source->color >> 24) / 255;
    if (source->image)
        WEIR_TRY(open_image(importer, source, &legacy.maps[WEIR_LEGACY_COLOR], error));
    weir_spool_pause(importer->spool);
    WEIR_TRY(weir_legacy_material_add(importer->scene, &legacy, error));
    source->in_scene = (uint32_t)importer->scene->materials.count;
    return WEIR_OK;
}

static weir_status add_mesh(threemf_importer *importer, threemf_object *object, weir_error *error) {
    weir_scene *scene = importer->scene;
    weir_scene_mesh mesh = {
        .name = object->name, .file = importer->path, .first_material = (uint32_t)scene->mesh_materials.count};
    weir_spooled_mesh_attach(object->mesh, &mesh);
    for (uint32_t i = 0; i < object->materials.count; i++) {
        uint32_t number = importer->uses.data[object->materials.first + i];
        if (!importer->materials.data[number].in_scene)
            WEIR_TRY(add_material(importer, number, error));
        WEIR_TRY(weir_scene_use_material(scene, &mesh, importer->materials.data[number].in_scene - 1,
                                         &(uint32_t){0}, error));
    }
    object->in_scene = (uint32_t)scene->meshes.count + 1;
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* `unit` is that of the part which has the reference. Parsing another part moves the importer's arrays.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static weir_status add_node(threemf_importer *importer, threemf_reference reference, double unit, int depth,
                            weir_error *error) {
    weir_scene *scene = importer->scene;
    WEIR_TRY(weir_scene_check_depth(depth, error));
    WEIR_TRY(weir_scene_charge(scene, WEIR_ELEMENTS_PER_INSTANCE, error));
    WEIR_TRY(weir_threemf_parse_model(importer, reference.part, error));
    uint32_t number = weir_map_get(&importer->object_numbers, threemf_key(reference.part, reference.id));
    if (number == WEIR_NONE)
        return WEIR_FAIL(error, WEIR_DAMAGED, "it lacks the object %" PRIu32 ", which its build uses",
                         reference.id);
    threemf_object *object = &importer->objects.data[number];
    object->is_helper |= reference.is_helper;
    if (object->is_helper && depth) {
        importer->dropped[THREEMF_HELPERS] = true;
        return WEIR_OK;
    }
    if (object->mesh && object->mesh->triangles && !object->in_scene)
        WEIR_TRY(add_mesh(importer, object, error));
    weir_transform to_unit = transform_scale_and_move(object->unit / unit, (vec3){0, 0, 0});
    weir_node node = {.name = object->name,
                      .mesh = object->in_scene ? object->in_scene - 1 : WEIR_NONE,
                      .transform = transform_multiply(&reference.transform, &to_unit)};
    size_t at = scene->nodes.count;
    WEIR_TRY(weir_scene_add_node(scene, node, error));
    threemf_object parent = *object;
    for (uint32_t i = 0; i < parent.components.count; i++) {
        threemf_reference component = importer->references.data[parent.components.first + i];
        component.is_helper = !depth && weir_map_get(&importer->helper_components,
                                                     threemf_key(reference.id, component.id)) != WEIR_NONE;
        WEIR_TRY(add_node(importer, component, parent.unit, depth + 1, error));
    }
    weir_scene_close_node(scene, at);
    return WEIR_OK;
}

static weir_status take_relationship(void *user, const char *name, const char **attributes, weir_error *error) {
    (void)name, (void)error;
    threemf_importer *importer = user;
    if (importer->root == WEIR_NONE &&
        strcmp(weir_base_name(weir_xml_attribute(attributes, "Type")), "3dmodel") == 0)
        importer->root = weir_opc_find(&importer->package, weir_xml_attribute(attributes, "Target"));
    return WEIR_OK;
}

static weir_status find_root(threemf_importer *importer, weir_error *error) {
    weir_opc *package = &importer->package;
    uint32_t relationships = weir_opc_find(package, "_rels/.rels");
    if (relationships != WEIR_NONE)
        WEIR_TRY(
            weir_opc_parse(package, relationships, (weir_xml_handler){take_relationship, .user = importer}, error));
    if (importer->root == WEIR_NONE)
        importer->root = weir_opc_find(package, "3D/3dmodel.model");
    if (importer->root == WEIR_NONE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a 3MF: it is a ZIP archive with no 3D model part");
    if (weir_opc_find(package, "Secure/keystore.xml") != WEIR_NONE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is encrypted, by 3MF's secure content extension");
    return WEIR_OK;
}

typedef struct settings_parser {
    threemf_importer *importer;
    threemf_volume volume; /* the latest */
} settings_parser;

/* PrusaSlicer joins all of an object's volumes into one mesh, and says only here what each is. */
static weir_status take_setting(void *user, const char *name, const char **attributes, weir_error *error) {
    settings_parser *parser = user;
    threemf_importer *importer = parser->importer;
    if (strcmp(name, "object") == 0)
        parser->volume.id = threemf_index_of(attributes, "id");
    if (strcmp(name, "volume") == 0) {
        parser->volume.first = threemf_index_of(attributes, "firstid");
        parser->volume.last = threemf_index_of(attributes, "lastid");
    }
    if (strcmp(weir_xml_attribute(attributes, "key"), "volume_type") != 0 ||
        strcmp(weir_xml_attribute(attributes, "value"), "ModelPart") == 0)
        return WEIR_OK;
    if (weir_map_put(importer->heap, &importer->first_volumes, parser->volume.id,
                     (uint32_t)importer->volumes.count) == WEIR_NONE ||
        !WEIR_PUSH(importer->heap, &importer->volumes, parser->volume))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

/* Bambu Studio and OrcaSlicer make each volume a component, whose object need not say that it is a helper. */
static weir_status take_part_setting(void *user, const char *name, const char **attributes, weir_error *error) {
    settings_parser *parser = user;
    if (strcmp(name, "object") == 0)
        parser->volume.id = threemf_index_of(attributes, "id");
    const char *subtype = weir_xml_attribute(attributes, "subtype");
    if (strcmp(name, "part") != 0 || !*subtype || strcmp(subtype, "normal_part") == 0)
        return WEIR_OK;
    uint64_t key = threemf_key(parser->volume.id, threemf_index_of(attributes, "id"));
    bool added = weir_map_put(parser->importer->heap, &parser->importer->helper_components, key, 0) != WEIR_NONE;
    return added ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status read_slicer_settings(threemf_importer *importer, weir_error *error) {
    static const char *const names[] = {"Metadata/Slic3r_PE_model.config", "Metadata/model_settings.config"};
    settings_parser parser = {.importer = importer};
    const weir_xml_handler handlers[] = {{take_setting, .user = &parser}, {take_part_setting, .user = &parser}};
    for (size_t i = 0; i < WEIR_COUNT(names); i++) {
        uint32_t part = weir_opc_find(&importer->package, names[i]);
        if (part == WEIR_NONE)
            continue;
        importer->dropped[THREEMF_SETTINGS] = true;
        WEIR_TRY(weir_opc_parse(&importer->package, part, handlers[i], error));
    }
    return WEIR_OK;
}

static void list_dropped(threemf_importer *importer) {
    static const char *const names[THREEMF_LOSSES] = {
        [THREEMF_HELPERS] = "modifiers, support blockers and negative parts",
        [THREEMF_PAINT] = "painted choices of filament",
        [THREEMF_BEAMS] = "beam lattices",
        [THREEMF_SLICES] = "slices",
        [THREEMF_VOLUMES] = "volumetric data",
        [THREEMF_DISPLACEMENT] = "displacement maps",
        [THREEMF_LAYERS] = "layers of properties, other than one texture over one colour,",
        [THREEMF_FINISHES] = "display properties",
        [THREEMF_UNKNOWN_PROPERTIES] = "references to properties that it does not define",
        [THREEMF_METADATA] = "metadata, other than its copyright and designer,",
        [THREEMF_SETTINGS] = "slicer's settings, and so the filaments' colours,",
        [THREEMF_UNBUILT] = "objects that are not in its build"};
    WEIR_EACH (threemf_object, object, &importer->objects)
        importer->dropped[THREEMF_UNBUILT] |=
            object->mesh && object->mesh->triangles && !object->in_scene && !object->is_helper;
    for (int loss = 0; loss < THREEMF_LOSSES; loss++)
        if (importer->dropped[loss])
            weir_log_write(&importer->scene->desc->log, "%s: its %s are dropped", importer->path, names[loss]);
}

static weir_status read_package(threemf_importer *importer, weir_mapping file, weir_error *error) {
    WEIR_TRY(weir_opc_open(importer->path, file, &importer->package, error));
    for (int material = THREEMF_PLAIN; material <= THREEMF_WHITE; material++)
        if (!WEIR_PUSH(importer->heap, &importer->materials, (threemf_material){.name = "", .color = UINT32_MAX}))
            return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(find_root(importer, error));
    WEIR_TRY(read_slicer_settings(importer, error));
    WEIR_TRY(weir_threemf_parse_model(importer, importer->root, error));
    WEIR_EACH (threemf_reference, item, &importer->items)
        WEIR_TRY(add_node(importer, *item, importer->unit, 0, error));
    weir_scene_set_up_axis(importer->scene, WEIR_AXIS_Z);
    list_dropped(importer);
    return WEIR_OK;
}

weir_status weir_import_threemf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    threemf_importer importer = {.scene = scene,
                                 .heap = scene->memory.heap,
                                 .path = path,
                                 .spool = weir_spool_create(scene),
                                 .root = WEIR_NONE};
    weir_status status = importer.spool ? read_package(&importer, file, error) : WEIR_OUT_OF_MEMORY(error);
    void *blocks[] = {importer.parsed_parts.cells,
                      importer.object_numbers.cells,
                      importer.group_numbers.cells,
                      importer.first_volumes.cells,
                      importer.objects.data,
                      importer.references.data,
                      importer.items.data,
                      importer.groups.data,
                      importer.properties.data,
                      importer.materials.data,
                      importer.uses.data,
                      importer.volumes.data,
                      importer.list.data,
                      importer.decals.cells,
                      importer.helper_components.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(importer.heap, blocks[i]);
    weir_opc_close(&importer.package);
    weir_spool_destroy(importer.spool);
    return status;
}
