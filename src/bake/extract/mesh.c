/* Writes a mesh at full detail as glTF primitives. The source's triangles are in the sections that link to nothing
 * finer. They are gathered page by page, and written whenever enough have come, so memory does not grow with the
 * mesh. */
#include "bake/extract/extract.h"

#include "bake/core/baked.h"
#include "base/sort.h"
#include "base/srgb.h"

#include <meshoptimizer.h>

enum { TRIANGLES_PER_FLUSH = 1 << 20 };

/* A primitive has one material, and has an attribute on all of its vertices or on none. So a triangle's key is its
 * material above these flags, and the triangles of one key make a primitive. */
enum { HAS_NORMALS = 1, HAS_TANGENTS = 2, KEY_FLAG_BITS = 2 };

typedef struct mesh_extractor {
    extract_document *document;
    const weir_mesh *mesh;
    const uint32_t *materials; /* the pack's numbers for those in the keys; NULL if they are those */
    json_t *gltf_mesh;
    /* What has been gathered since the last flush: */
    WEIR_ARRAY(weir_page_vertex) vertices;
    WEIR_ARRAY(uint32_t) indices;
    WEIR_ARRAY(weir_keyed) triangles; /* each one's key and number */
    /* The page being read: */
    weir_geometry_page page;
    uint32_t raw[WEIR_GEOMETRY_RAW_BYTES / 4], decoded[WEIR_GEOMETRY_RAW_BYTES / 4];
} mesh_extractor;

/* The primitive being written. Its arrays are large enough for all that was gathered, and serve each in turn. */
typedef struct primitive_builder {
    uint64_t key;
    uint32_t *vertices; /* which of the gathered ones it uses */
    uint32_t vertex_count;
    uint32_t *indices;
    size_t index_count;
    float *values;          /* of one attribute */
    uint32_t *weld_remap;   /* by gathered vertex: a number that identical ones share */
    uint32_t *vertex_index; /* by that number: its place in `vertices`, which may be stale */
} primitive_builder;

/* Floats hold whole numbers of lattice steps up to 2^24. A mesh that lies farther out is written about its centre.
 * Floats hold even numbers twice as far, so an even centre keeps a sub-lattice exact in the widest of meshes. */
vec3 weir_extract_mesh_origin(const weir_mesh *mesh) {
    const weir_lattice *lattice = &mesh->lattice;
    double centre[3];
    bool fits_floats = true;
    for (int axis = 0; axis < 3; axis++) {
        double first = lattice->origin[axis] / lattice->step;
        fits_floats &= fmax(fabs(first), fabs(first + lattice->size[axis])) <= 1 << 24;
        uint32_t half = lattice->size[axis] / 2;
        if (lattice->size[axis] > WEIR_FLOAT_LATTICE_STEPS)
            half -= half % 2;
        centre[axis] = lattice->origin[axis] + half * lattice->step;
    }
    return fits_floats ? (vec3){0, 0, 0} : VEC3(centre);
}

typedef enum attribute_kind { POSITION, NORMAL, TANGENT, COLOR, UV0, UV1, ATTRIBUTE_COUNT } attribute_kind;

enum { MAX_COMPONENTS = 4 };

/* Each has a buffer view to itself. */
static const weir_gltf_attribute ATTRIBUTES[ATTRIBUTE_COUNT] = {
    [POSITION] = {"POSITION", .components = 3}, [NORMAL] = {"NORMAL", .components = 3},
    [TANGENT] = {"TANGENT", .components = 4},   [COLOR] = {"COLOR_0", .components = 4},
    [UV0] = {"TEXCOORD_0", .components = 2},    [UV1] = {"TEXCOORD_1", .components = 2}};

/* `corner` is the lattice's origin, relative to the mesh's. */
static void unpack_attribute(const weir_page_vertex *vertex, attribute_kind kind, vec3 corner, double step,
                             float *to) {
    switch (kind) {
    case POSITION:
        vec3_store_float(vec3_add_scaled(corner, VEC3(vertex->position), step), to);
        break;
    case NORMAL:
        memcpy(to, vertex->normal, 3 * sizeof *to);
        break;
    case TANGENT:
        memcpy(to, vertex->tangent, 4 * sizeof *to);
        break;
    case COLOR:
        for (int channel = 0; channel < 3; channel++)
            to[channel] = WEIR_MIN(weir_srgb_decode((uint8_t)(vertex->color >> 8 * channel)), 1);
        to[3] = (float)(vertex->color >> 24) / 255;
        break;
    default:
        memcpy(to, vertex->uv[kind - UV0], 2 * sizeof *to);
    }
}

/* Leaves out attributes that hold only their defaults and that the material does not need. */
static void choose_attributes(const mesh_extractor *extractor, const primitive_builder *primitive,
                              const weir_material *material, bool wanted[ATTRIBUTE_COUNT]) {
    wanted[POSITION] = true;
    wanted[NORMAL] = primitive->key & HAS_NORMALS;
    wanted[TANGENT] = primitive->key & HAS_TANGENTS;
    for (int map = 0; map < WEIR_ALL_MAPS; map++)
        if (weir_map_of(material, map)->texture)
            wanted[UV0 + weir_map_of(material, map)->uv_set] = true;
    for (size_t i = 0; i < primitive->vertex_count; i++) {
        const weir_page_vertex *vertex = &extractor->vertices.data[primitive->vertices[i]];
        wanted[COLOR] |= vertex->color != UINT32_MAX;
        for (int set = 0; set < 2; set++)
            wanted[UV0 + set] |= vertex->uv[set][0] != 0 || vertex->uv[set][1] != 0;
    }
    wanted[UV0] |= wanted[UV1]; /* glTF numbers its UV sets without gaps */
}

static weir_status write_attribute(const mesh_extractor *extractor, const primitive_builder *primitive,
                                   attribute_kind kind, json_t *gltf_primitive, weir_error *error) {
    extract_document *document = extractor->document;
    const weir_lattice *lattice = &extractor->mesh->lattice;
    vec3 corner = vec3_sub(VEC3(lattice->origin), weir_extract_mesh_origin(extractor->mesh));
    size_t components = ATTRIBUTES[kind].components;
    for (size_t i = 0; i < primitive->vertex_count; i++)
        unpack_attribute(&extractor->vertices.data[primitive->vertices[i]], kind, corner, lattice->step,
                         primitive->values + i * components);
    weir_gltf_vertices values = {.bytes = primitive->values,
                                 .count = primitive->vertex_count,
                                 .stride = components * sizeof(float),
                                 .buffer_offset = document->bin->size};
    weir_gltf_set_attributes(&document->writer, gltf_primitive, &values, &ATTRIBUTES[kind], 1);
    return weir_sink_write(weir_extract_sink(document->bin), values.bytes, values.count * values.stride, error);
}

static weir_status write_primitive(const mesh_extractor *extractor, const primitive_builder *primitive,
                                   weir_error *error) {
    extract_document *document = extractor->document;
    const weir_catalog *catalog = &document->job->reader.catalog;
    uint32_t material = (uint32_t)(primitive->key >> KEY_FLAG_BITS);
    material = extractor->materials ? extractor->materials[material] : material;
    json_t *json = json_pack("{s{} sI}", "attributes", "material", weir_extract_material(document, material));
    weir_gltf_append(&document->writer, extractor->gltf_mesh, "primitives", json);
    if (document->writer.failed)
        return WEIR_OUT_OF_MEMORY(error);
    bool wanted[ATTRIBUTE_COUNT] = {0};
    choose_attributes(extractor, primitive, &catalog->materials[material], wanted);
    for (attribute_kind kind = 0; kind < ATTRIBUTE_COUNT; kind++)
        if (wanted[kind])
            WEIR_TRY(write_attribute(extractor, primitive, kind, json, error));
    weir_gltf_set_indices(&document->writer, json, 0, document->bin->size, primitive->index_count);
    return weir_sink_write(weir_extract_sink(document->bin), primitive->indices,
                           primitive->index_count * sizeof *primitive->indices, error);
}

/* `vertex_index` is a sparse set: it is never cleared, and an entry counts only if `vertices` points back to it. */
static void add_corner(primitive_builder *primitive, uint32_t vertex) {
    uint32_t welded = primitive->weld_remap[vertex];
    uint32_t index = primitive->vertex_index[welded];
    if (index >= primitive->vertex_count || primitive->weld_remap[primitive->vertices[index]] != welded) {
        index = primitive->vertex_count++;
        primitive->vertices[index] = vertex;
        primitive->vertex_index[welded] = index;
    }
    primitive->indices[primitive->index_count++] = index;
}

/* Welds the vertices that pages repeat along their borders, and writes a primitive for each key. */
static weir_status write_gathered(mesh_extractor *extractor, weir_scope *memory, weir_error *error) {
    size_t triangle_count = extractor->triangles.count;
    size_t vertex_count = extractor->vertices.count;
    primitive_builder primitive = {.vertices = WEIR_NEW(memory, uint32_t, vertex_count),
                                   .indices = WEIR_NEW(memory, uint32_t, triangle_count * 3),
                                   .values = WEIR_NEW(memory, float, vertex_count *MAX_COMPONENTS),
                                   .weld_remap = WEIR_NEW(memory, uint32_t, vertex_count),
                                   .vertex_index = WEIR_NEW(memory, uint32_t, vertex_count)};
    /* The sort needs as much room again. */
    if (memory->failed || !WEIR_RESERVE(memory->heap, &extractor->triangles, triangle_count))
        return WEIR_OUT_OF_MEMORY(error);
    meshopt_generateVertexRemap(primitive.weld_remap, extractor->indices.data, triangle_count * 3,
                                extractor->vertices.data, vertex_count, sizeof *extractor->vertices.data);
    weir_sort(extractor->triangles.data, triangle_count);

    const weir_keyed *triangle = extractor->triangles.data;
    const weir_keyed *end = triangle + triangle_count;
    while (triangle < end) {
        primitive.key = triangle->key;
        primitive.vertex_count = 0;
        primitive.index_count = 0;
        for (; triangle < end && triangle->key == primitive.key; triangle++)
            for (size_t corner = 0; corner < 3; corner++)
                add_corner(&primitive, extractor->indices.data[3 * (size_t)triangle->value + corner]);
        WEIR_TRY(write_primitive(extractor, &primitive, error));
    }
    return WEIR_OK;
}

static weir_status flush(mesh_extractor *extractor, weir_error *error) {
    weir_scope memory = {.heap = &extractor->document->job->heap};
    weir_status status = extractor->triangles.count ? write_gathered(extractor, &memory, error) : WEIR_OK;
    weir_scope_free(&memory);
    extractor->vertices.count = 0;
    extractor->indices.count = 0;
    extractor->triangles.count = 0;
    return status;
}

/* A vertex lacks a normal or a tangent where it holds zeros. */
static uint32_t vertex_flags(const weir_page_vertex *vertex) {
    if (vertex->normal[0] == 0 && vertex->normal[1] == 0 && vertex->normal[2] == 0)
        return 0;
    return vertex->tangent[3] == 0 ? HAS_NORMALS : HAS_NORMALS | HAS_TANGENTS;
}

/* Normals that the bake derived are not the source's, and stay behind. */
static void gather_vertices(mesh_extractor *extractor, const weir_group *group) {
    for (uint32_t i = 0; i < group->vertices; i++) {
        weir_page_vertex vertex = weir_geometry_vertex(extractor->decoded, group, i);
        if (extractor->mesh->flags & WEIR_MESH_DERIVED_NORMALS) {
            memset(vertex.normal, 0, sizeof vertex.normal);
            memset(vertex.tangent, 0, sizeof vertex.tangent);
        }
        extractor->vertices.data[extractor->vertices.count++] = vertex;
    }
}

/* Room has been reserved. */
static void gather_triangle(mesh_extractor *extractor, const uint32_t corners[3], uint32_t material) {
    uint32_t flags = HAS_NORMALS | HAS_TANGENTS;
    for (size_t corner = 0; corner < 3; corner++) {
        flags &= vertex_flags(&extractor->vertices.data[corners[corner]]);
        extractor->indices.data[extractor->indices.count++] = corners[corner];
    }
    size_t number = extractor->triangles.count++;
    extractor->triangles.data[number] =
        (weir_keyed){.key = (uint64_t)material << KEY_FLAG_BITS | flags, .value = (uint32_t)number};
}

static void gather_triangles(mesh_extractor *extractor, const weir_section *section, const uint16_t *corners,
                             uint32_t base) {
    for (const uint16_t *end = corners + 3 * section->triangles; corners < end; corners += 3)
        gather_triangle(extractor, (uint32_t[]){base + corners[0], base + corners[1], base + corners[2]},
                        section->material);
}

static weir_status gather_group(mesh_extractor *extractor, const weir_group *group, weir_error *error) {
    extraction *job = extractor->document->job;
    if (!WEIR_RESERVE(&job->heap, &extractor->vertices, group->vertices) ||
        !WEIR_RESERVE(&job->heap, &extractor->indices, group->triangles * 3) ||
        !WEIR_RESERVE(&job->heap, &extractor->triangles, group->triangles))
        return WEIR_OUT_OF_MEMORY(error);
    const uint16_t *corners = weir_geometry_indices(extractor->decoded, group);
    size_t base_vertex = extractor->vertices.count;
    for (uint32_t i = 0; i < group->section_count; i++) {
        const weir_section *section = &extractor->page.sections[group->first_section + i];
        if (section->link == WEIR_NO_LINK) {
            if (section->material >= extractor->mesh->material_count)
                return WEIR_FAIL(error, WEIR_DAMAGED, "%s: a geometry page names a material that its mesh lacks",
                                 job->reader.bytes.name);
            /* Coarse groups have no such section, and their vertices are never unpacked. */
            if (extractor->vertices.count == base_vertex)
                gather_vertices(extractor, group);
            gather_triangles(extractor, section, corners, (uint32_t)base_vertex);
        }
        corners += 3 * section->triangles;
    }
    return extractor->triangles.count < TRIANGLES_PER_FLUSH ? WEIR_OK : flush(extractor, error);
}

static weir_status gather_page(mesh_extractor *extractor, uint32_t page, uint32_t group, weir_error *error) {
    weir_reader_op op = {.form = WEIR_FORM_GEOMETRY,
                         .page = page,
                         .raw = (uint8_t *)extractor->raw,
                         .scratch = (uint8_t *)extractor->decoded};
    WEIR_TRY(weir_extract_read_page(extractor->document->job, &op, error));
    if (weir_reader_decode_geometry(&op, &extractor->page, extractor->decoded, &(uint32_t){0}) != WEIR_OK)
        return weir_error_copy(error, &op.read.error);
    if (group >= extractor->page.group_count)
        return WEIR_FAIL(error, WEIR_DAMAGED, "%s: geometry page %u is damaged: it lacks a group",
                         op.reader->bytes.name, page);
    return gather_group(extractor, &extractor->page.groups[group], error);
}

/* Of the root, only the last group can have such sections. Every other group has a page to itself. */
static weir_status write_mesh(mesh_extractor *extractor, weir_error *error) {
    const weir_mesh *mesh = extractor->mesh;
    WEIR_TRY(gather_page(extractor, mesh->root_page, mesh->root_group + mesh->root_groups - 1, error));
    for (uint32_t page = 0; page < mesh->page_count; page++)
        WEIR_TRY(gather_page(extractor, mesh->first_page + page, 0, error));
    return flush(extractor, error);
}

static weir_status write_given(mesh_extractor *extractor, const extract_triangles *given, weir_error *error) {
    weir_heap *heap = &extractor->document->job->heap;
    if (!WEIR_RESERVE(heap, &extractor->vertices, given->vertex_count) ||
        !WEIR_RESERVE(heap, &extractor->indices, 3 * given->count) ||
        !WEIR_RESERVE(heap, &extractor->triangles, given->count))
        return WEIR_OUT_OF_MEMORY(error);
    extractor->vertices.count = given->vertex_count;
    memcpy(extractor->vertices.data, given->vertices, given->vertex_count * sizeof *given->vertices);
    for (size_t i = 0; i < given->count; i++)
        gather_triangle(extractor, given->indices + 3 * i, given->materials[i]);
    return flush(extractor, error);
}

weir_status weir_extract_triangles(extract_document *document, const weir_mesh *mesh,
                                   const extract_triangles *triangles, json_t *gltf_mesh, weir_error *error) {
    weir_heap *heap = &document->job->heap;
    mesh_extractor *extractor = weir_alloc(heap, 1, sizeof *extractor);
    if (!extractor)
        return WEIR_OUT_OF_MEMORY(error);
    extractor->document = document;
    extractor->mesh = mesh;
    extractor->gltf_mesh = gltf_mesh;
    extractor->materials = triangles ? NULL : document->job->reader.catalog.mesh_materials + mesh->first_material;
    weir_status status = triangles ? write_given(extractor, triangles, error) : write_mesh(extractor, error);
    weir_free(heap, extractor->vertices.data);
    weir_free(heap, extractor->indices.data);
    weir_free(heap, extractor->triangles.data);
    weir_free(heap, extractor);
    return status;
}
