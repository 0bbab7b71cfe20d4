/* weir_pack_extract_simplified: chooses what to take, has it cut and trimmed, and writes it as a GLB or a PLY. */
#include "bake/extract/simplified.h"
#include "bake/core/file_extension.h"
#include "pack/assets.h"

/* A baked file comes before any other node of that name. */
static weir_status find_node(simplification *state, weir_error *error) {
    const weir_reader *reader = &state->job.reader;
    const char *name = state->desc->asset;
    const weir_node *nodes = reader->catalog.nodes;
    for (uint32_t i = 1; name && i < reader->header.info.nodes; i++)
        if (strcmp(nodes[i].name, name) == 0 && (!state->node || (!nodes[i].parent && nodes[state->node].parent)))
            state->node = i;
    if (name && !state->node)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no asset or node \"%s\"", reader->bytes.name, name);
    return WEIR_OK;
}

/* The lattice has as many steps as floats hold. Coarse levels may reach a little beyond the source's bounds. */
static weir_status choose_frame(simplification *state, weir_error *error) {
    const weir_simplify_desc *desc = state->desc;
    weir_node_info node =
        weir_node_describe(&state->job.reader.catalog, &state->job.reader.catalog.nodes[state->node]);
    for (int axis = 0; axis < 3; axis++) {
        if (desc->has_box) {
            node.low[axis] = fmax(node.low[axis], desc->low[axis]);
            node.high[axis] = fmin(node.high[axis], desc->high[axis]);
        }
        if (!node.triangles || node.low[axis] > node.high[axis])
            return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no triangles there", state->job.reader.bytes.name);
    }
    state->bounds = (box3){VEC3(node.low), VEC3(node.high)};
    const double extent = fmax(vec3_largest(box3_size(state->bounds)), 1e-30), spare = extent / 16;
    weir_lattice *lattice = &state->frame.lattice;
    lattice->step = exp2(ceil(log2(extent + 3 * spare)) - 24);
    for (int axis = 0; axis < 3; axis++) {
        lattice->origin[axis] = floor((node.low[axis] - spare) / lattice->step) * lattice->step;
        lattice->size[axis] = (uint32_t)ceil((node.high[axis] + spare - lattice->origin[axis]) / lattice->step);
    }
    return WEIR_OK;
}

/* The GLB */

static weir_status add_mesh(simplification *state, extract_document *document, weir_error *error) {
    weir_gltf_writer *writer = &document->writer;
    const size_t count = state->indices.count / 3;
    weir_page_vertex *vertices = WEIR_NEW(&state->job.memory, weir_page_vertex, state->vertices.count);
    uint32_t *materials = WEIR_NEW(&state->job.memory, uint32_t, count);
    if (!vertices || !materials)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < state->vertices.count; i++)
        vertices[i] = state->vertices.data[i].at;
    for (size_t i = 0; i < count; i++)
        materials[i] = state->vertices.data[state->indices.data[3 * i]].material;
    json_t *mesh = json_object(), *scene = json_object();
    weir_gltf_add(writer, "meshes", mesh);
    weir_gltf_add_default_scene(writer, scene);
    if (writer->failed)
        return WEIR_OUT_OF_MEMORY(error);
    const vec3 origin = weir_extract_mesh_origin(&state->frame);
    weir_gltf_add_child(writer, scene, "nodes",
                        vec3_length(origin) > 0
                            ? json_pack("{si s[fff]}", "mesh", 0, "translation", origin.x, origin.y, origin.z)
                            : json_pack("{si}", "mesh", 0));
    const extract_triangles triangles = {vertices, state->vertices.count, state->indices.data, materials, count};
    return weir_extract_triangles(document, &state->frame, &triangles, mesh, error);
}

static weir_status add_images(simplification *state, extract_document *document, weir_error *error) {
    static const uint8_t PADDING[3];
    weir_gltf_writer *writer = &document->writer;
    for (uint32_t texture = 0; texture < state->job.reader.header.info.textures; texture++)
        if (weir_map_get(&document->textures, texture) != WEIR_NONE &&
            weir_simplified_add_image(state, texture) == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_simplified_encode_images(state, error));
    WEIR_EACH (const simplified_image, image, &state->images) {
        uint32_t index =
            weir_map_get(&document->textures, (uint64_t)(image->texture - state->job.reader.catalog.textures));
        json_t *json = json_array_get(json_object_get(writer->root, "images"), index);
        json_int_t view =
            weir_gltf_add(writer, "bufferViews",
                          json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)document->bin->size,
                                    "byteLength", (json_int_t)image->encoded.size));
        weir_gltf_set(writer, json, "bufferView", json_integer(view));
        weir_gltf_set(writer, json, "mimeType", json_string(image->is_jpeg ? "image/jpeg" : "image/png"));
        WEIR_TRY(weir_sink_write(weir_extract_sink(document->bin), image->encoded.memory.data, image->encoded.size,
                                 error));
        WEIR_TRY(weir_sink_write(weir_extract_sink(document->bin), PADDING, -image->encoded.size % 4, error));
    }
    return WEIR_OK;
}

static weir_status write_document(simplification *state, extract_document *document, extract_file *file,
                                  weir_error *error) {
    const uint64_t MOST_BYTES = UINT32_MAX - (256 << 20);
    const weir_node *nodes = state->job.reader.catalog.nodes;
    uint32_t asset = WEIR_OR(state->node, 1);
    while (nodes[asset].parent)
        asset = nodes[asset].parent;
    weir_extract_credit(&document->writer, &nodes[asset], state->node ? 1 : state->job.reader.header.info.assets);
    WEIR_TRY(add_mesh(state, document, error));
    WEIR_TRY(add_images(state, document, error));
    if (document->bin->size > MOST_BYTES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "%s: a GLB holds under 4 GiB; ask for fewer triangles or smaller textures", file->path);
    weir_gltf_add_buffer(&document->writer, NULL, document->bin->size);
    WEIR_TRY(weir_gltf_begin_glb(&document->writer, (uint32_t)document->bin->size, weir_extract_sink(file), error));
    return weir_sink_write(weir_extract_sink(file), document->bin->memory.data, document->bin->size, error);
}

static weir_status write_glb(simplification *state, extract_file *file, weir_error *error) {
    extract_file bin = {.heap = &state->job.heap};
    extract_document document = {.job = &state->job, .bin = &bin, .node_scale = 1};
    weir_gltf_writer_init(&document.writer, json_sprintf(WEIR_SIMPLIFIED_MARK " %s", weir_version()), NULL);
    weir_status status = write_document(state, &document, file, error);
    weir_extract_document_free(&document);
    weir_free(bin.heap, bin.memory.data);
    return status;
}

/* The order of the work */

/* Anything else there may be the very source that the pack was baked from. */
static bool is_earlier_result(const char *path) {
    enum { SEARCHED_BYTES = 200 };
    weir_mapping file = {0};
    bool found = false;
    if (weir_file_map(path, &file, NULL) == WEIR_OK)
        for (size_t at = 0; at + sizeof WEIR_SIMPLIFIED_MARK < WEIR_MIN(file.size, SEARCHED_BYTES); at++)
            found |= memcmp(file.bytes + at, WEIR_SIMPLIFIED_MARK, sizeof WEIR_SIMPLIFIED_MARK - 1) == 0;
    weir_file_unmap(&file);
    return found;
}

static weir_status simplify(simplification *state, extract_file *file, weir_error *error) {
    const weir_simplify_desc *desc = state->desc;
    extraction *job = &state->job;
    if (!desc->output || !(weir_has_extension(desc->output, "glb") || weir_has_extension(desc->output, "ply")) ||
        !desc->triangles)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a simplified model needs a number of triangles, and a name that ends in .glb or .ply");
    if (desc->has_box && !(vec3_finite(VEC3(desc->low)) && vec3_finite(VEC3(desc->high))))
        return WEIR_FAIL(error, WEIR_INVALID, "a box must be finite");
    job->desc.overwrite = desc->overwrite || is_earlier_result(desc->output);
    WEIR_TRY(weir_extract_check_path(job, desc->output, error));
    WEIR_TRY(weir_reader_open(&job->reader, error));
    WEIR_TRY(find_node(state, error));
    WEIR_TRY(choose_frame(state, error));
    job->parallel = weir_parallel_create(&job->heap, desc->threads, desc->progress);
    if (!job->parallel)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_extract_open(file, error));
    WEIR_TRY(weir_simplified_cut(state, error));
    if (!weir_simplified_trim(state))
        return WEIR_OUT_OF_MEMORY(error);
    if (!state->indices.count)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no triangles there, or none at so few",
                         job->reader.bytes.name);
    WEIR_TRY(weir_has_extension(desc->output, "glb")
                 ? write_glb(state, file, error)
                 : weir_simplified_write_ply(state, file, job->desc.overwrite, error));
    WEIR_TRY(weir_extract_close(job, file, error));
    return weir_error_name(error, weir_output_commit(&file->output, error), file->path);
}

weir_status weir_pack_extract_simplified(const weir_bytes *bytes, const weir_simplify_desc *desc,
                                         weir_simplified *result, weir_error *error) {
    simplification state = {.job = {.heap = {.allocator = desc->allocator}, .memory = {.heap = &state.job.heap}},
                            .desc = desc};
    extraction *job = &state.job;
    extract_file file = {.path = (char *)desc->output};
    _Atomic uint64_t read_bytes = 0;
    weir_unpacker_init(&job->unpacker, &job->heap);
    weir_reader_init(&job->reader, bytes, &job->unpacker, &read_bytes);
    weir_status status = simplify(&state, &file, error);
    if (status == WEIR_OK && result)
        *result = (weir_simplified){state.indices.count / 3, (uint32_t)state.images.count,
                                    read_bytes + state.stream_bytes};
    weir_output_close(&file.output);
    WEIR_EACH (simplified_image, image, &state.images)
        weir_free(&job->heap, image->encoded.memory.data);
    weir_free(&job->heap, state.images.data);
    weir_free(&job->heap, state.vertices.data);
    weir_free(&job->heap, state.indices.data);
    weir_extraction_free(job);
    return status;
}
