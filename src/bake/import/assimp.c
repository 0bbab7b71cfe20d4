/* Imports FBX, DAE, 3DS and LWO. Assimp believes the counts and references in a file, so a damaged one can crash it
 * or take all memory. It therefore runs in a program of its own, with memory and time in proportion to the file's
 * size, and that sends the scene through a pipe. */
#include "bake/import/assimp_records.h"
#include "bake/import/files.h"
#include "bake/import/formats.h"
#include "bake/import/metadata.h"
#include "bake/import/spool.h"
#include "base/process.h"

#define PROGRAM "weir-assimp"

typedef struct assimp_importer {
    weir_scene *scene;
    const char *path;
    weir_process process;
    bool has_ended;         /* its output ended early */
    bool ran_out_of_memory; /* in that process */
    weir_spool *spool;
    WEIR_ARRAY(weir_scene_texture) images;
    size_t first_material, first_mesh;
    size_t open_nodes[WEIR_MAX_NODE_DEPTH];
    int depth;
    bool shows_colors; /* some vertex has one that no map hides */
} assimp_importer;

static weir_status crashed(weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED,
                     "Assimp, which reads this format, crashed on it; export it again as glTF");
}

static weir_status receive(void *user, void *bytes, size_t size, weir_error *error) {
    assimp_importer *importer = user;
    importer->has_ended = fread(bytes, 1, size, importer->process.output) != size;
    return importer->has_ended ? crashed(error) : WEIR_OK;
}

static const char *text_of(assimp_text *text) {
    text->text[sizeof text->text - 1] = 0;
    return text->text;
}

static weir_status take_image(assimp_importer *importer, weir_error *error) {
    assimp_image image;
    weir_scene_texture texture = {0};
    WEIR_TRY(receive(importer, &image, sizeof image, error));
    WEIR_TRY(weir_spool_image(importer->spool, importer->path, text_of(&image.name), image.size, receive, importer,
                              &texture, error));
    return WEIR_PUSH(importer->scene->memory.heap, &importer->images, texture) ? WEIR_OK
                                                                               : WEIR_OUT_OF_MEMORY(error);
}

static weir_status open_map(assimp_importer *importer, assimp_map *source, weir_legacy_map *map,
                            weir_error *error) {
    if (!*text_of(&source->file))
        return WEIR_OK;
    if (source->image < importer->images.count)
        map->texture = importer->images.data[source->image];
    else
        WEIR_TRY(weir_legacy_map_open(importer->scene, importer->path, source->file.text, map, error));
    map->placement.uv_set = source->uv_set != 0;
    for (int axis = 0; axis < 2; axis++)
        map->texture.info.wrap[axis] = (weir_wrap)source->wrap[axis];
    return WEIR_OK;
}

static weir_status take_material(assimp_importer *importer, weir_error *error) {
    assimp_material source;
    WEIR_TRY(receive(importer, &source, sizeof source, error));
    weir_legacy_material legacy = weir_legacy_material_default();
    weir_material *material = &legacy.material;
    material->name = weir_scene_keep_text(importer->scene, text_of(&source.name));
    memcpy(material->base_color, source.base_color, sizeof source.base_color);
    memcpy(material->emissive, source.emissive, sizeof source.emissive);
    material->metallic = source.metallic;
    if (source.is_one_sided)
        material->flags &= ~(uint32_t)WEIR_MATERIAL_TWO_SIDED;
    if (source.roughness >= 0)
        material->roughness = source.roughness;
    else if (source.shininess >= 0)
        material->roughness = weir_roughness_of_exponent(source.shininess);
    for (int kind = 0; kind < WEIR_LEGACY_MAP_COUNT; kind++)
        WEIR_TRY(open_map(importer, &source.maps[kind], &legacy.maps[kind], error));
    legacy.maps[WEIR_LEGACY_ROUGH].texture.inverted = source.has_gloss_map;
    weir_spool_pause(importer->spool);
    return weir_legacy_material_add(importer->scene, &legacy, error);
}

static weir_status take_geometry(assimp_importer *importer, const assimp_mesh *source, weir_error *error) {
    const weir_scene *scene = importer->scene;
    const uint32_t *materials = scene->mesh_materials.data + scene->mesh_materials.count - source->materials;
    for (uint64_t v = 0; v < source->vertices; v++) {
        assimp_vertex vertex;
        WEIR_TRY(receive(importer, &vertex, sizeof vertex, error));
        if (vertex.attributes.material >= source->materials)
            return crashed(error);
        const weir_material *material = &scene->materials.data[materials[vertex.attributes.material]];
        importer->shows_colors |= vertex.attributes.color != UINT32_MAX && !weir_material_hides_colors(material);
        WEIR_TRY(weir_spool_vertex(importer->spool, vertex.position, &vertex.attributes, error));
    }
    for (uint64_t t = 0; t < source->triangles; t++) {
        assimp_triangle from;
        WEIR_TRY(receive(importer, &from, sizeof from, error));
        weir_spool_triangle triangle = {.corners = {from.corners[0], from.corners[1], from.corners[2]},
                                        .continues = t && from.continues};
        WEIR_TRY(weir_spool_triangle_add(importer->spool, &triangle, error));
    }
    return WEIR_OK;
}

static weir_status take_mesh(assimp_importer *importer, weir_error *error) {
    weir_scene *scene = importer->scene;
    assimp_mesh source;
    WEIR_TRY(receive(importer, &source, sizeof source, error));
    weir_scene_mesh mesh = {.name = weir_scene_keep_text(scene, text_of(&source.name)),
                            .file = importer->path,
                            .first_material = (uint32_t)scene->mesh_materials.count};
    for (uint32_t m = 0; m < source.materials; m++) {
        uint32_t material, in_mesh;
        WEIR_TRY(receive(importer, &material, sizeof material, error));
        if (material >= scene->materials.count - importer->first_material)
            return crashed(error);
        WEIR_TRY(
            weir_scene_use_material(scene, &mesh, (uint32_t)importer->first_material + material, &in_mesh, error));
        if (in_mesh != m)
            return crashed(error);
    }
    const weir_spooled_mesh *spooled;
    weir_spool_begin(importer->spool, source.parts & (2 * WEIR_RECORD_DOUBLES - 1), WEIR_CORNERS_PLAIN);
    WEIR_TRY(take_geometry(importer, &source, error));
    WEIR_TRY(weir_spool_end(importer->spool, &spooled, error));
    weir_spooled_mesh_attach(spooled, &mesh);
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status take_node(assimp_importer *importer, weir_error *error) {
    weir_scene *scene = importer->scene;
    assimp_node source;
    WEIR_TRY(receive(importer, &source, sizeof source, error));
    WEIR_TRY(weir_scene_check_depth(importer->depth, error));
    bool has_mesh = source.mesh < scene->meshes.count - importer->first_mesh;
    importer->open_nodes[importer->depth++] = scene->nodes.count;
    return weir_scene_add_node(
        scene,
        (weir_node){.name = weir_scene_keep_text(scene, text_of(&source.name)),
                    .mesh = has_mesh ? (uint32_t)importer->first_mesh + source.mesh : WEIR_NONE,
                    .flags = source.animated ? WEIR_NODE_MOVABLE : 0,
                    .transform = source.transform},
        error);
}

static weir_status take_summary(assimp_importer *importer, weir_error *error) {
    assimp_summary summary;
    WEIR_TRY(receive(importer, &summary, sizeof summary, error));
    if (importer->depth)
        return crashed(error);
    /* Faces that each have one colour were painted in CAD, and not photographed. */
    weir_legacy_materials_finish(importer->scene, importer->first_material, importer->shows_colors,
                                 !summary.is_drawn && (summary.has_gradients || !importer->shows_colors));
    if (summary.has_colors)
        weir_legacy_materials_note_colors(importer->scene, importer->path, importer->first_material);
    weir_scene_set_up_axis(importer->scene, summary.up_axis % 3);
    /* Assimp scales a DAE to metres. */
    weir_metadata_set_unit(importer->scene, importer->path,
                           weir_has_extension(importer->path, "dae") ? 1 : summary.metres_per_unit);
    return WEIR_OK;
}

static weir_status take_record(assimp_importer *importer, uint32_t kind, weir_error *error) {
    weir_error failure;
    assimp_text notice;
    switch (kind) {
    case ASSIMP_FAILURE:
        WEIR_TRY(receive(importer, &failure, sizeof failure, error));
        failure.message[sizeof failure.message - 1] = 0;
        importer->ran_out_of_memory = failure.status == WEIR_NO_MEMORY;
        return failure.status ? weir_error_copy(error, &failure) : crashed(error);
    case ASSIMP_NOTICE:
        WEIR_TRY(receive(importer, &notice, sizeof notice, error));
        weir_log_write(&importer->scene->desc->log, "%s: %s", importer->path, text_of(&notice));
        return WEIR_OK;
    case ASSIMP_IMAGE:
        return take_image(importer, error);
    case ASSIMP_MATERIAL:
        return take_material(importer, error);
    case ASSIMP_MESH:
        return take_mesh(importer, error);
    case ASSIMP_NODE:
        return take_node(importer, error);
    case ASSIMP_NODE_END:
        if (!importer->depth)
            return crashed(error);
        weir_scene_close_node(importer->scene, importer->open_nodes[--importer->depth]);
        return WEIR_OK;
    case ASSIMP_SUMMARY:
        return take_summary(importer, error);
    default:
        return crashed(error);
    }
}

static weir_status take_scene(assimp_importer *importer, const char *program, weir_error *error) {
    uint32_t word;
    if (receive(importer, &word, sizeof word, NULL) != WEIR_OK || word != ASSIMP_PROTOCOL)
        return WEIR_FAIL(error, WEIR_IO,
                         "%s, which reads this format, does not run or is of another version of Weir", program);
    do {
        WEIR_TRY(receive(importer, &word, sizeof word, error));
        WEIR_TRY(take_record(importer, word, error));
    } while (word != ASSIMP_SUMMARY);
    return WEIR_OK;
}

static weir_status run_program(assimp_importer *importer, uint64_t bytes, uint64_t seconds, weir_error *error) {
    char program[WEIR_PATH_MAX], limits[2][24];
    if (!weir_program_find(PROGRAM, WEIR_PROGRAM_FOLDER, program))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "this format needs the program " PROGRAM ", which is neither in %s nor beside this one",
                         WEIR_PROGRAM_FOLDER);
    snprintf(limits[0], sizeof limits[0], "%" PRIu64, bytes);
    snprintf(limits[1], sizeof limits[1], "%" PRIu64, seconds);
    WEIR_TRY(weir_process_start((const char *[]){program, importer->path, limits[0], limits[1], NULL},
                                &importer->process, error));
    weir_status status = take_scene(importer, program, error);
    if (weir_process_finish(&importer->process) && importer->has_ended)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it takes more than %" PRIu64 " seconds to read", seconds);
    return status;
}

weir_status weir_import_assimp(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    enum { BASE_BYTES = 512 << 20, BYTES_PER_BYTE = 512, BASE_SECONDS = 10, BYTES_PER_SECOND = 64 << 10 };
    static const char CANNOT_STREAM[] = "Assimp cannot read a file in parts, so it";
    /* The file, Assimp's copy of it, and the least that it becomes. */
    WEIR_TRY(weir_scene_check_memory(scene, CANNOT_STREAM, 4 * (uint64_t)file.size, error));
    assimp_importer importer = {.scene = scene,
                                .path = path,
                                .spool = weir_spool_create(scene),
                                .first_material = scene->materials.count,
                                .first_mesh = scene->meshes.count};
    if (!importer.spool)
        return WEIR_OUT_OF_MEMORY(error);
    uint64_t room = weir_scene_memory_room(scene), allowed = BASE_BYTES + (uint64_t)file.size * BYTES_PER_BYTE;
    weir_status status =
        run_program(&importer, WEIR_MIN(allowed, room), BASE_SECONDS + file.size / BYTES_PER_SECOND, error);
    weir_spool_destroy(importer.spool);
    weir_free(scene->memory.heap, importer.images.data);
    if (!importer.ran_out_of_memory)
        return status;
    if (room < allowed)
        return WEIR_FAIL(error, WEIR_NO_MEMORY,
                         "%s needs more memory than the %" PRIu64 " bytes that --max-ram allows", CANNOT_STREAM,
                         scene->desc->max_ram);
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it expands too far: Assimp ran out of memory on it");
}
