/* Writes a simplified model as a binary PLY, with MeshLab's textures: each face has its corners' UVs and the number
 * of an image that lies beside the file. PLY has no materials, so any other base colour goes into the vertices. */
#include "bake/extract/simplified.h"
#include "base/srgb.h"

#include <glib.h>
#include <meshoptimizer.h>

typedef struct ply_vertex {
    uint32_t position[3], color;
} ply_vertex;

typedef struct ply_writer {
    simplification *state;
    uint32_t *image_of; /* by a map's texture: the image's number + 1 */
    ply_vertex *vertices;
    uint32_t *remap; /* from the job's vertices to those */
    size_t vertex_count;
    bool has_colors, has_doubles;
    extract_file *images;
} ply_writer;

static const weir_material *material_of(const simplification *state, uint32_t vertex) {
    return &state->job.reader.catalog.materials[state->vertices.data[vertex].material];
}

static uint32_t color_of(const simplification *state, uint32_t vertex) {
    const weir_material *material = material_of(state, vertex);
    const uint32_t color = state->vertices.data[vertex].at.color;
    float linear[3];
    for (int c = 0; c < 3; c++)
        linear[c] = weir_srgb_decode((uint8_t)(color >> 8 * c)) * material->base_color[c];
    return weir_srgb_pack(linear, 1);
}

static bool prepare(ply_writer *ply) {
    simplification *state = ply->state;
    weir_scope *memory = &state->job.memory;
    const size_t count = state->vertices.count;
    ply->image_of = WEIR_NEW(memory, uint32_t, state->job.reader.header.info.textures + 1);
    ply->vertices = WEIR_NEW(memory, ply_vertex, count);
    ply->remap = WEIR_NEW(memory, uint32_t, count);
    if (memory->failed)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        memcpy(ply->vertices[i].position, state->vertices.data[i].at.position, sizeof ply->vertices->position);
        ply->vertices[i].color = color_of(state, i);
        ply->has_colors |=
            ply->vertices[i].color != ply->vertices[0].color || state->vertices.data[i].at.color != UINT32_MAX;
        uint32_t texture = material_of(state, i)->maps[WEIR_MAP_BASE_COLOR].texture;
        if (texture && !ply->image_of[texture] &&
            !(ply->image_of[texture] = weir_simplified_add_image(state, texture - 1) + 1))
            return false;
    }
    ply->vertex_count = meshopt_generateVertexRemap(ply->remap, state->indices.data, state->indices.count,
                                                    ply->vertices, count, sizeof(ply_vertex));
    meshopt_remapVertexBuffer(ply->vertices, ply->vertices, count, sizeof(ply_vertex), ply->remap);
    ply->has_doubles = vec3_length(weir_extract_mesh_origin(&state->frame)) > 0;
    ply->images = WEIR_NEW(memory, extract_file, state->images.count + 1);
    return ply->images;
}

static weir_status write_images(const ply_writer *ply, bool may_replace, weir_error *error) {
    simplification *state = ply->state;
    const char *path = state->desc->output;
    state->job.desc.overwrite = may_replace;
    for (size_t i = 0; i < state->images.count; i++) {
        const simplified_image *image = &state->images.data[i];
        extract_file *file = &ply->images[i];
        char *name = g_strdup_printf("%.*s_%zu.%s", (int)(strlen(path) - strlen(".ply")), path, i,
                                     image->is_jpeg ? "jpg" : "png");
        file->path = (char *)weir_scope_string(&state->job.memory, name, strlen(name));
        g_free(name);
        if (state->job.memory.failed)
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(weir_extract_check_path(&state->job, file->path, error));
        WEIR_TRY(weir_extract_open(file, error));
        WEIR_TRY(weir_sink_write(weir_extract_sink(file), image->encoded.memory.data, image->encoded.size, error));
        WEIR_TRY(weir_extract_close(&state->job, file, error));
    }
    return WEIR_OK;
}

static weir_status write_header(const ply_writer *ply, weir_sink sink, weir_error *error) {
    const simplification *state = ply->state;
    GString *header = g_string_new("ply\nformat binary_little_endian 1.0\ncomment " WEIR_SIMPLIFIED_MARK "\n");
    for (size_t i = 0; i < state->images.count; i++) {
        char *name = g_strdelimit(g_path_get_basename(ply->images[i].path), "\r\n", '?');
        g_string_append_printf(header, "comment TextureFile %s\n", name);
        g_free(name);
    }
    g_string_append_printf(header, "element vertex %zu\n", ply->vertex_count);
    for (int axis = 0; axis < 3; axis++)
        g_string_append_printf(header, "property %s %c\n", ply->has_doubles ? "double" : "float", "xyz"[axis]);
    if (ply->has_colors)
        g_string_append(header, "property uchar red\nproperty uchar green\nproperty uchar blue\n");
    g_string_append_printf(header, "element face %zu\nproperty list uchar int vertex_indices\n",
                           state->indices.count / 3);
    if (state->images.count)
        g_string_append(header, "property list uchar float texcoord\nproperty int texnumber\n");
    g_string_append(header, "end_header\n");
    weir_status status = weir_sink_write(sink, header->str, header->len, error);
    g_string_free(header, TRUE);
    return status;
}

static void vertex_fields(const ply_writer *ply, weir_fields *fields, const ply_vertex *vertex) {
    const weir_lattice *lattice = &ply->state->frame.lattice;
    for (int axis = 0; axis < 3; axis++) {
        double exact = lattice->origin[axis] + vertex->position[axis] * lattice->step;
        float narrow = (float)exact;
        if (ply->has_doubles)
            WEIR_FIELD(fields, exact);
        else
            WEIR_FIELD(fields, narrow);
    }
    uint8_t color[] = {(uint8_t)vertex->color, (uint8_t)(vertex->color >> 8), (uint8_t)(vertex->color >> 16)};
    if (ply->has_colors)
        WEIR_FIELD(fields, color);
}

/* PLY's V runs up. */
static void face_fields(const ply_writer *ply, weir_fields *fields, const uint32_t *corners) {
    const simplification *state = ply->state;
    uint8_t counts[] = {3, 6};
    uint32_t indices[] = {ply->remap[corners[0]], ply->remap[corners[1]], ply->remap[corners[2]]};
    WEIR_FIELD(fields, counts[0]);
    WEIR_FIELD(fields, indices);
    if (!state->images.count)
        return;
    const weir_material_map *map = &material_of(state, corners[0])->maps[WEIR_MAP_BASE_COLOR];
    WEIR_FIELD(fields, counts[1]);
    for (int c = 0; c < 3; c++) {
        vec3 uv = weir_simplified_map_uv(map, &state->vertices.data[corners[c]]);
        float flipped[] = {(float)uv.x, (float)(1 - uv.y)};
        WEIR_FIELD(fields, flipped);
    }
    int32_t image = (int32_t)ply->image_of[map->texture] - 1;
    WEIR_FIELD(fields, image);
}

static weir_status write_elements(const ply_writer *ply, weir_sink sink, weir_error *error) {
    enum { MOST_ELEMENT_BYTES = 64 };
    const simplification *state = ply->state;
    uint8_t buffer[1 << 16];
    weir_fields fields = weir_fields_write(buffer, sizeof buffer);
    for (size_t i = 0; i < ply->vertex_count + state->indices.count / 3; i++) {
        if (i < ply->vertex_count)
            vertex_fields(ply, &fields, &ply->vertices[i]);
        else
            face_fields(ply, &fields, state->indices.data + 3 * (i - ply->vertex_count));
        if (fields.at + MOST_ELEMENT_BYTES > sizeof buffer) {
            WEIR_TRY(weir_sink_write(sink, buffer, fields.at, error));
            fields.at = 0;
        }
    }
    return weir_sink_write(sink, buffer, fields.at, error);
}

static weir_status write_all(ply_writer *ply, extract_file *file, bool may_replace, weir_error *error) {
    WEIR_TRY(weir_simplified_encode_images(ply->state, error));
    WEIR_TRY(write_images(ply, may_replace, error));
    WEIR_TRY(write_header(ply, weir_extract_sink(file), error));
    WEIR_TRY(write_elements(ply, weir_extract_sink(file), error));
    for (size_t i = 0; i < ply->state->images.count; i++)
        WEIR_TRY(weir_error_name(error, weir_output_commit(&ply->images[i].output, error), ply->images[i].path));
    return WEIR_OK;
}

weir_status weir_simplified_write_ply(simplification *state, extract_file *file, bool may_replace,
                                      weir_error *error) {
    ply_writer ply = {.state = state};
    if (!prepare(&ply))
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = write_all(&ply, file, may_replace, error);
    for (size_t i = 0; i < state->images.count; i++)
        weir_output_close(&ply.images[i].output);
    return status;
}
