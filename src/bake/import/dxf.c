/* Imports DXF. Each layer that has surfaces becomes a node, and each insertion of a block an instance below it. */
#include "bake/import/dxf.h"

#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "bake/import/metadata.h"
#include "bake/import/spool.h"

typedef struct dxf_importer {
    dxf_drawing drawing;
    const char *path;
    weir_spool *spool;
    weir_map meshes; /* the scene's numbers, by a hash of the part and the colours that it inherits */
    uint32_t material;
    bool is_colored, lacks_blocks;
} dxf_importer;

/* What DXF_BY_BLOCK and DXF_BY_INSERTS_LAYER stand for. */
typedef struct inherited_colors {
    uint32_t of[2];
} inherited_colors;

static uint32_t resolve(uint32_t color, inherited_colors inherited) {
    return color < WEIR_COUNT(inherited.of) ? inherited.of[color] : color;
}

static weir_status add_mesh(dxf_importer *dxf, const dxf_part *part, inherited_colors inherited, uint32_t *number,
                            weir_error *error) {
    weir_scene *scene = dxf->drawing.scene;
    uint64_t seed = (uint64_t)(part - dxf->drawing.parts.data);
    uint64_t key = weir_hash_bytes(seed, &inherited, part->inherits ? sizeof inherited : 0).low;
    *number = weir_map_put(scene->memory.heap, &dxf->meshes, key, (uint32_t)scene->meshes.count);
    if (*number != scene->meshes.count)
        return *number == WEIR_NONE ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
    weir_spool_begin(dxf->spool, WEIR_RECORD_DOUBLES, WEIR_CORNERS_COLOR);
    WEIR_EACH (const vec3, vertex, &part->vertices)
        WEIR_TRY(weir_spool_vertex(dxf->spool, *vertex, &WEIR_NO_ATTRIBUTES, error));
    WEIR_EACH (const dxf_triangle, from, &part->triangles) {
        uint32_t color = resolve(from->color, inherited);
        weir_spool_triangle triangle = {.continues = from->continues, .colors = {color, color, color}};
        memcpy(triangle.corners, from->corners, sizeof triangle.corners);
        dxf->is_colored |= color != DXF_NO_COLOR;
        WEIR_TRY(weir_spool_triangle_add(dxf->spool, &triangle, error));
    }
    const weir_spooled_mesh *spooled;
    weir_scene_mesh mesh = {
        .name = part->name, .file = dxf->path, .first_material = (uint32_t)scene->mesh_materials.count};
    WEIR_TRY(weir_spool_end(dxf->spool, &spooled, error));
    weir_spooled_mesh_attach(spooled, &mesh);
    WEIR_TRY(weir_scene_use_material(scene, &mesh, dxf->material, &(uint32_t){0}, error));
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_transform place_copy(const dxf_insert *insert, vec3 base, uint64_t copy) {
    uint64_t column = copy % insert->columns, row = copy / insert->columns;
    vec3 scale = insert->scale;
    weir_transform in_grid = {{{scale.x, 0, 0, (double)column * insert->spacing[0] - scale.x * base.x},
                               {0, scale.y, 0, (double)row * insert->spacing[1] - scale.y * base.y},
                               {0, 0, scale.z, -scale.z * base.z}}};
    return transform_multiply(&insert->placement, &in_grid);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static weir_status add_part(dxf_importer *dxf, const dxf_part *part, weir_transform transform,
                            inherited_colors inherited, int depth, weir_error *error) {
    weir_scene *scene = dxf->drawing.scene;
    weir_node node = {.name = part->name, .mesh = WEIR_NONE, .transform = transform};
    size_t at = scene->nodes.count;
    WEIR_TRY(weir_scene_check_depth(depth, error));
    WEIR_TRY(weir_scene_charge(scene, WEIR_ELEMENTS_PER_INSTANCE + part->inserts.count, error));
    if (part->triangles.count)
        WEIR_TRY(add_mesh(dxf, part, inherited, &node.mesh, error));
    WEIR_TRY(weir_scene_add_node(scene, node, error));
    WEIR_EACH (const dxf_insert, insert, &part->inserts) {
        uint32_t number = weir_map_get(&dxf->drawing.part_numbers, insert->block);
        dxf->lacks_blocks |= number == WEIR_NONE;
        if (number == WEIR_NONE)
            continue;
        const dxf_part *block = &dxf->drawing.parts.data[number];
        inherited_colors passed = {{resolve(insert->color, inherited), resolve(insert->layer_color, inherited)}};
        uint64_t copies =
            block->triangles.count || block->inserts.count ? (uint64_t)insert->columns * insert->rows : 0;
        for (uint64_t copy = 0; copy < copies; copy++)
            WEIR_TRY(add_part(dxf, block, place_copy(insert, block->base, copy), passed, depth + 1, error));
    }
    weir_scene_close_node(scene, at);
    return WEIR_OK;
}

static weir_status add_drawing(dxf_importer *dxf, weir_error *error) {
    const dxf_drawing *drawing = &dxf->drawing;
    weir_scene *scene = drawing->scene;
    const weir_log *log = &scene->desc->log;
    weir_legacy_material plain = weir_legacy_material_default();
    dxf->material = (uint32_t)scene->materials.count;
    WEIR_TRY(weir_legacy_material_add(scene, &plain, error));
    WEIR_EACH (const dxf_part, part, &drawing->parts)
        if (!part->is_block)
            WEIR_TRY(add_part(dxf, part, transform_scale_and_move(1, (vec3){0, 0, 0}),
                              (inherited_colors){{DXF_NO_COLOR, DXF_NO_COLOR}}, 0, error));
    if (!dxf->meshes.count && drawing->has_solids)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "its solids are ACIS data and not meshes; export them from the CAD program as STL or FBX");
    weir_legacy_materials_finish(scene, dxf->material, dxf->is_colored, false);
    weir_scene_set_up_axis(scene, WEIR_AXIS_Z);
    if (drawing->drops_lines)
        weir_log_write(log, "%s: its points and lines are dropped", dxf->path);
    if (*drawing->dropped)
        weir_log_write(log, "%s: these entities are dropped: %s", dxf->path, drawing->dropped + strlen(", "));
    if (dxf->lacks_blocks)
        weir_log_write(log, "%s: insertions of blocks that it does not hold are dropped", dxf->path);
    return WEIR_OK;
}

weir_status weir_import_dxf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    weir_heap *heap = scene->memory.heap;
    dxf_importer dxf = {.drawing = {.scene = scene}, .path = path, .spool = weir_spool_create(scene)};
    weir_status status = dxf.spool ? weir_dxf_parse(&dxf.drawing, file, error) : WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK)
        status = add_drawing(&dxf, error);
    /* None, inches, feet, miles, millimetres, centimetres, metres, kilometres, microinches, mils and yards;
     * then microns, decimetres and US survey feet. */
    static const double METRES[] = {
        0,    0.0254,  0.3048,  1609.344, 0.001,       0.01,       1,
        1000, 2.54e-8, 2.54e-5, 0.9144,   [13] = 1e-6, [14] = 0.1, [21] = 1200.0 / 3937};
    if (status == WEIR_OK && dxf.drawing.unit < WEIR_COUNT(METRES))
        weir_metadata_set_unit(scene, path, METRES[dxf.drawing.unit]);
    WEIR_EACH (dxf_part, part, &dxf.drawing.parts) {
        weir_free(heap, part->vertices.data);
        weir_free(heap, part->triangles.data);
        weir_free(heap, part->inserts.data);
    }
    weir_free(heap, dxf.drawing.parts.data);
    weir_free(heap, dxf.drawing.part_numbers.cells);
    weir_free(heap, dxf.meshes.cells);
    weir_spool_destroy(dxf.spool);
    return status;
}
