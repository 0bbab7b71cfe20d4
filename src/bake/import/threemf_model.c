/* Parses a model part of a 3MF file: its objects, whose meshes go straight to the spool, and its build. */
#include "bake/import/metadata.h"
#include "bake/import/threemf.h"

typedef struct model_parser {
    threemf_importer *importer;
    uint32_t part;
    double unit; /* 0 until the <model> element */
    bool in_object, in_mesh;
    threemf_object object;
    uint32_t id;
    uint32_t default_group, default_index; /* of the object's triangles */
    uint64_t triangle;                     /* the number of the next, in the file's mesh */
    size_t volume;                         /* the next that may hold triangles of this object */
    bool in_credit;
    uint32_t credit_kind;
    size_t credit_length;
    char credit[4096];
} model_parser;

static weir_status take_vertex(model_parser *parser, const char **attributes, weir_error *error) {
    double position[3] = {0};
    unsigned found = 0;
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0], *value = attributes[1];
        if (*name >= 'x' && *name <= 'z' && !name[1] && weir_threemf_number(&value, &position[*name - 'x']))
            found++;
    }
    if (found != 3)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a vertex lacks a coordinate");
    return weir_spool_vertex(parser->importer->spool, VEC3(position), &WEIR_NO_ATTRIBUTES, error);
}

static bool is_in_helper_volume(model_parser *parser, uint64_t triangle) {
    const threemf_importer *importer = parser->importer;
    for (; parser->volume < importer->volumes.count; parser->volume++) {
        const threemf_volume *volume = &importer->volumes.data[parser->volume];
        if (volume->id != parser->id || triangle <= volume->last)
            return volume->id == parser->id && triangle >= volume->first;
    }
    return false;
}

/* Gives the triangle the material's number in its mesh. */
static weir_status use_material(model_parser *parser, uint32_t number, weir_spool_triangle *triangle,
                                weir_error *error) {
    threemf_importer *importer = parser->importer;
    threemf_material *material = &importer->materials.data[number];
    threemf_range *used = &parser->object.materials;
    if (material->last_use <= used->first) {
        if (!WEIR_PUSH(importer->heap, &importer->uses, number))
            return WEIR_OUT_OF_MEMORY(error);
        material->last_use = used->first + ++used->count;
    }
    /* A mesh with more materials than this can number is refused when it joins the scene. */
    triangle->material = (uint16_t)(material->last_use - 1 - used->first);
    return WEIR_OK;
}

/* A corner that names no property has the first corner's, and that the object's. */
static weir_status take_triangle(model_parser *parser, const char **attributes, weir_error *error) {
    static const threemf_property plain = {.material = THREEMF_PLAIN, .color = UINT32_MAX};
    threemf_importer *importer = parser->importer;
    weir_spool_triangle triangle = {.corners = {WEIR_NONE, WEIR_NONE, WEIR_NONE}};
    uint32_t group = parser->default_group, indices[3] = {WEIR_NONE, WEIR_NONE, WEIR_NONE};
    for (; *attributes; attributes += 2) {
        const char *name = attributes[0], *value = attributes[1];
        bool is_numbered = name[1] >= '1' && name[1] <= '3' && !name[2];
        if (is_numbered && *name == 'v')
            triangle.corners[name[1] - '1'] = weir_threemf_index(&value);
        else if (is_numbered && *name == 'p')
            indices[name[1] - '1'] = weir_threemf_index(&value);
        else if (strcmp(name, "pid") == 0)
            group = weir_threemf_index(&value);
        else if (strcmp(name, "paint_color") == 0 || strstr(name, "mmu_segmentation"))
            importer->dropped[THREEMF_PAINT] = true;
    }
    if (is_in_helper_volume(parser, parser->triangle++)) {
        importer->dropped[THREEMF_HELPERS] = true;
        return WEIR_OK;
    }
    if (indices[0] == WEIR_NONE) {
        group = parser->default_group;
        indices[0] = parser->default_index;
    }
    for (int c = 0; c < 3; c++) {
        const threemf_property *property =
            weir_threemf_property(importer, parser->part, group, indices[indices[c] == WEIR_NONE ? 0 : c]);
        importer->dropped[THREEMF_UNKNOWN_PROPERTIES] |= !property && group != WEIR_NONE;
        property = WEIR_OR(property, &plain);
        triangle.colors[c] = property->color;
        memcpy(triangle.uvs[c], property->uv, sizeof property->uv);
        if (c == 0)
            WEIR_TRY(use_material(parser, property->material, &triangle, error));
    }
    return weir_spool_triangle_add(importer->spool, &triangle, error);
}

/* A transform is the rows of a matrix that multiplies row vectors, so its last three numbers translate. */
static weir_status take_reference(model_parser *parser, const char **attributes, bool is_item, weir_error *error) {
    threemf_importer *importer = parser->importer;
    const char *path = weir_xml_attribute(attributes, "path"),
               *numbers = weir_xml_attribute(attributes, "transform");
    threemf_reference reference = {.part = *path ? weir_opc_find(&importer->package, path) : parser->part,
                                   .id = threemf_index_of(attributes, "objectid"),
                                   .transform = transform_scale_and_move(1, (vec3){0, 0, 0})};
    if (reference.part == WEIR_NONE)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the package lacks the part %.200s", path);
    for (int i = *numbers ? 0 : 12; i < 12; i++)
        if (!weir_threemf_number(&numbers, &reference.transform.m[i % 3][i / 3]))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a transform has fewer than 12 numbers");
    WEIR_TRY(weir_scene_charge(importer->scene, WEIR_ELEMENTS_PER_INSTANCE, error));
    parser->object.components.count += !is_item;
    bool fits = is_item ? WEIR_PUSH(importer->heap, &importer->items, reference)
                        : WEIR_PUSH(importer->heap, &importer->references, reference);
    return fits ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static void begin_object(model_parser *parser, const char **attributes) {
    threemf_importer *importer = parser->importer;
    uint32_t index = threemf_index_of(attributes, "pindex");
    parser->in_object = true;
    parser->id = threemf_index_of(attributes, "id");
    parser->default_group = threemf_index_of(attributes, "pid");
    parser->default_index = index == WEIR_NONE ? 0 : index;
    parser->triangle = 0;
    parser->volume =
        parser->part == importer->root ? weir_map_get(&importer->first_volumes, parser->id) : WEIR_NONE;
    parser->object =
        (threemf_object){.name = weir_scene_keep_text(importer->scene, weir_xml_attribute(attributes, "name")),
                         .is_helper = strcmp(weir_xml_attribute(attributes, "type"), "other") == 0,
                         .unit = parser->unit,
                         .materials = {.first = (uint32_t)importer->uses.count},
                         .components = {.first = (uint32_t)importer->references.count}};
}

static weir_status take_unit(model_parser *parser, const char *name, const char **attributes, weir_error *error) {
    static const struct {
        const char *name;
        double millimetres;
    } units[] = {{"", 1},        {"millimeter", 1}, {"micron", 0.001}, {"centimeter", 10},
                 {"inch", 25.4}, {"foot", 304.8},   {"meter", 1000}};
    threemf_importer *importer = parser->importer;
    const char *unit = weir_xml_attribute(attributes, "unit");
    if (strcmp(name, "model") != 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a 3MF model: its XML starts with <%.40s>", name);
    for (size_t i = 0; i < WEIR_COUNT(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            parser->unit = units[i].millimetres;
    if (!parser->unit)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "\"%.40s\" is not a unit of 3MF", unit);
    if (parser->part != importer->root)
        return WEIR_OK;
    importer->unit = parser->unit;
    weir_metadata_set_unit(importer->scene, importer->path, parser->unit / 1000);
    if (parser->unit != 1)
        weir_log_write(&importer->scene->desc->log, "%s: its coordinates stay in its unit, the %s", importer->path,
                       unit);
    return WEIR_OK;
}

static void note_dropped(threemf_importer *importer, const char *name) {
    static const struct {
        const char *element;
        threemf_loss loss;
    } losses[] = {{"beamlattice", THREEMF_BEAMS},
                  {"slicestack", THREEMF_SLICES},
                  {"levelset", THREEMF_VOLUMES},
                  {"volumedata", THREEMF_VOLUMES},
                  {"displacementmesh", THREEMF_DISPLACEMENT}};
    for (size_t i = 0; i < WEIR_COUNT(losses); i++)
        importer->dropped[losses[i].loss] |= strcmp(name, losses[i].element) == 0;
}

static void begin_metadata(model_parser *parser, const char *name) {
    bool is_copyright = strcmp(name, "Copyright") == 0, is_credit = is_copyright || strcmp(name, "Designer") == 0;
    parser->in_credit = is_credit && !parser->in_object && parser->part == parser->importer->root;
    parser->credit_kind = is_copyright ? WEIR_ANNOTATION_COPYRIGHT : WEIR_ANNOTATION_AUTHOR;
    parser->credit_length = 0;
    parser->importer->dropped[THREEMF_METADATA] |= !parser->in_credit;
}

static void take_text(void *user, const char *piece, int length) {
    model_parser *parser = user;
    if (!parser->in_credit)
        return;
    size_t kept = WEIR_MIN((size_t)length, sizeof parser->credit - parser->credit_length);
    memcpy(parser->credit + parser->credit_length, piece, kept);
    parser->credit_length += kept;
    parser->importer->dropped[THREEMF_METADATA] |= kept < (size_t)length;
}

/* The asset's node is the last while the root part is parsed. */
static void end_credit(model_parser *parser) {
    weir_scene *scene = parser->importer->scene;
    metadata_importer metadata = {scene, &scene->nodes.data[scene->nodes.count - 1], parser->importer->path, 0};
    weir_metadata_add_text(&metadata, parser->credit_kind, parser->credit, parser->credit_length);
    parser->in_credit = false;
}

static bool is_mesh(const char *name) {
    return strcmp(name, "mesh") == 0 || strcmp(name, "displacementmesh") == 0;
}

static weir_status open_element(void *user, const char *name, const char **attributes, weir_error *error) {
    model_parser *parser = user;
    threemf_importer *importer = parser->importer;
    if (parser->in_mesh && strcmp(name, "triangle") == 0)
        return take_triangle(parser, attributes, error);
    if (parser->in_mesh && strcmp(name, "vertex") == 0)
        return take_vertex(parser, attributes, error);
    if (!parser->unit)
        return take_unit(parser, name, attributes, error);
    note_dropped(importer, name);
    if (strcmp(name, "metadata") == 0)
        begin_metadata(parser, weir_xml_attribute(attributes, "name"));
    if (strcmp(name, "booleanshape") == 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "an object is a boolean operation, and not a mesh");
    if (strcmp(name, "object") == 0 || is_mesh(name)) {
        if (parser->in_object != is_mesh(name) || parser->in_mesh || (parser->in_object && parser->object.mesh))
            return WEIR_FAIL(error, WEIR_DAMAGED, "<%s> is out of place", name);
        parser->in_mesh = parser->in_object;
        if (parser->in_mesh)
            weir_spool_begin(importer->spool, WEIR_RECORD_DOUBLES, importer->corners);
        else
            begin_object(parser, attributes);
        return WEIR_OK;
    }
    if (parser->in_object)
        return strcmp(name, "component") == 0 ? take_reference(parser, attributes, false, error) : WEIR_OK;
    if (strcmp(name, "item") == 0)
        return parser->part == importer->root ? take_reference(parser, attributes, true, error) : WEIR_OK;
    return weir_threemf_take_property(importer, parser->part, name, attributes, error);
}

static weir_status close_element(void *user, const char *name, weir_error *error) {
    model_parser *parser = user;
    threemf_importer *importer = parser->importer;
    if (parser->in_credit)
        end_credit(parser);
    if (parser->in_mesh) {
        parser->in_mesh = !is_mesh(name);
        return parser->in_mesh ? WEIR_OK : weir_spool_end(importer->spool, &parser->object.mesh, error);
    }
    if (strcmp(name, "object") != 0)
        return WEIR_OK;
    parser->in_object = false;
    WEIR_TRY(weir_scene_charge(importer->scene, WEIR_ELEMENTS_PER_INSTANCE, error));
    if (weir_map_put(importer->heap, &importer->object_numbers, threemf_key(parser->part, parser->id),
                     (uint32_t)importer->objects.count) == WEIR_NONE ||
        !WEIR_PUSH(importer->heap, &importer->objects, parser->object))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

weir_status weir_threemf_parse_model(threemf_importer *importer, uint32_t part, weir_error *error) {
    if (weir_map_get(&importer->parsed_parts, part) != WEIR_NONE)
        return WEIR_OK;
    if (weir_map_put(importer->heap, &importer->parsed_parts, part, 0) == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    importer->corners = WEIR_CORNERS_PLAIN;
    model_parser parser = {.importer = importer, .part = part};
    return weir_opc_parse(&importer->package, part,
                          (weir_xml_handler){open_element, close_element, &parser, take_text}, error);
}
