/* Parametric surfaces sampled into meshes, and a small glTF writer that shares no code with the importer. */
#include "support/model.h"

static vec3 sheet_at(double u, double v, const void *height) {
    double relief = *(const float *)height;
    return (vec3){2 * u - 1, 1 - 2 * v, relief * (sin(u * 17) * cos(v * 13) + 0.2 * sin(u * 83 + v * 61))};
}

static vec3 torus_at(double u, double v, const void *height) {
    double relief = *(const float *)height;
    /* Wrapping makes both sides of a seam exactly equal. */
    double a = 2 * M_PI * fmod(u + 1, 1), b = 2 * M_PI * fmod(v + 1, 1);
    double radius = 0.4 + relief * (sin(9 * a) * cos(5 * b) + 0.2 * sin(41 * a + 17 * b));
    return (vec3){(1 + radius * cos(b)) * cos(a), -radius * sin(b), -(1 + radius * cos(b)) * sin(a)};
}

/* Normals come from finite differences. */
test_mesh mesh_surface(uint32_t across, uint32_t down, vec3 (*at)(double, double, const void *),
                       const void *shape) {
    const double step = 1e-5;
    uint32_t count = (across + 1) * (down + 1);
    test_mesh mesh = {.positions = keep(count, 3 * sizeof(float)),
                      .normals = keep(count, 3 * sizeof(float)),
                      .uvs = keep(count, 2 * sizeof(float)),
                      .indices = keep((size_t)across * down, 6 * sizeof(uint32_t)),
                      .vertex_count = count};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t x = i % (across + 1), y = i / (across + 1);
        double u = (double)x / across, v = (double)y / down;
        vec3_store_float(at(u, v, shape), mesh.positions + 3 * i);
        vec3_store_float(
            vec3_unit(triangle_normal(at(u, v, shape), at(u, v + step, shape), at(u + step, v, shape))),
            mesh.normals + 3 * i);
        mesh.uvs[2 * i] = (float)u;
        mesh.uvs[2 * i + 1] = (float)v;
        if (x == across || y == down)
            continue;
        uint32_t below = i + across + 1;
        uint32_t quad[6] = {i, below, i + 1, i + 1, below, below + 1};
        memcpy(mesh.indices + 3 * mesh.triangle_count, quad, sizeof quad);
        mesh.triangle_count += 2;
    }
    return mesh;
}

test_mesh mesh_sheet(uint32_t across, uint32_t down, float relief) {
    return mesh_surface(across, down, sheet_at, &relief);
}

test_mesh mesh_torus(uint32_t around, uint32_t across, float relief) {
    return mesh_surface(around, across, torus_at, &relief);
}

/* The glTF arrays that the writer builds. */
enum { MESHES, ACCESSORS, VIEWS, NODES, IMAGES, TEXTURES, LISTS };

enum { GLTF_UNSIGNED_INT = 5125, GLTF_FLOAT = 5126 };

typedef struct gltf_writer {
    FILE *binary;
    FILE *lists[LISTS]; /* memory streams, which fill `texts` and `sizes` */
    char *texts[LISTS];
    size_t sizes[LISTS];
    size_t accessor_count;
} gltf_writer;

/* The stream of a list, after a comma unless it is empty. */
static FILE *next_element(gltf_writer *writer, int list) {
    fputs(ftell(writer->lists[list]) ? ", " : "", writer->lists[list]);
    return writer->lists[list];
}

/* Adds `count` indices if `width` is 1, or else vectors of `width` floats. Returns their accessor. */
static size_t add_array(gltf_writer *writer, const void *values, size_t count, size_t width) {
    fprintf(next_element(writer, VIEWS), "{\"buffer\": 0, \"byteOffset\": %ld, \"byteLength\": %zu}",
            ftell(writer->binary), count * width * 4);
    fprintf(next_element(writer, ACCESSORS),
            "{\"bufferView\": %zu, \"count\": %zu, \"componentType\": %d, \"type\": \"%s\"}",
            writer->accessor_count, count, width == 1 ? GLTF_UNSIGNED_INT : GLTF_FLOAT,
            width == 1 ? "SCALAR" : text("VEC%zu", width));
    assert_int_equal(fwrite(values, 4 * width, count, writer->binary), count);
    return writer->accessor_count++;
}

static void add_primitive(gltf_writer *writer, const test_mesh *mesh, FILE *out) {
    static const char *const names[] = {"POSITION", "NORMAL", "TEXCOORD_0", "COLOR_0"};
    static const size_t widths[] = {3, 3, 2, 4};
    const float *arrays[] = {mesh->positions, mesh->normals, mesh->uvs, mesh->colors};
    fprintf(out, "{\"material\": %u, \"indices\": %zu, \"attributes\": {", mesh->material,
            add_array(writer, mesh->indices, mesh->triangle_count * 3, 1));
    for (size_t i = 0; i < 4; i++)
        if (arrays[i])
            fprintf(out, "%s\"%s\": %zu", i ? ", " : "", names[i],
                    add_array(writer, arrays[i], mesh->vertex_count, widths[i]));
    fputs(mesh->next ? "}}, " : "}}", out);
}

static void add_mesh(gltf_writer *writer, const test_mesh *mesh, size_t number) {
    FILE *out = next_element(writer, MESHES);
    fputs("{\"primitives\": [", out);
    for (; mesh; mesh = mesh->next)
        add_primitive(writer, mesh, out);
    fputs("]}", out);
    fprintf(next_element(writer, NODES), "{\"mesh\": %zu}", number);
}

const char *write_model(const char *name, const test_model *model) {
    const char *slash = strrchr(name, '/');
    const char *stem = slash ? slash + 1 : name;
    gltf_writer writer = {.binary = fopen(scratch(text("%s.bin", name)), "wb")};
    assert_non_null(writer.binary);
    for (int i = 0; i < LISTS; i++)
        writer.lists[i] = open_memstream(&writer.texts[i], &writer.sizes[i]);
    for (size_t i = 0; i < model->mesh_count; i++)
        add_mesh(&writer, &model->meshes[i], i);
    for (size_t i = 0; i < model->image_count; i++) {
        write_png(scratch(text("%s-%zu.png", name, i)), model->images[i]);
        fprintf(next_element(&writer, IMAGES), "{\"uri\": \"%s-%zu.png\"}", stem, i);
        fprintf(next_element(&writer, TEXTURES), "{\"source\": %zu}", i);
    }
    for (int i = 0; i < LISTS; i++)
        fclose(writer.lists[i]);

    char *json =
        text("{\"asset\": {\"version\": \"2.0\"},\n"
             "\"buffers\": [{\"uri\": \"%s.bin\", \"byteLength\": %ld}],\n"
             "\"bufferViews\": [%s],\n"
             "\"accessors\": [%s],\n"
             "\"meshes\": [%s],\n"
             "\"nodes\": [%s],\n"
             "\"materials\": [%s],\n"
             "\"images\": [%s],\n"
             "\"textures\": [%s],\n"
             "\"samplers\": [%s]}\n",
             stem, ftell(writer.binary), writer.texts[VIEWS], writer.texts[ACCESSORS], writer.texts[MESHES],
             WEIR_OR(model->nodes, writer.texts[NODES]),
             WEIR_OR(model->materials, "{\"pbrMetallicRoughness\": {\"metallicFactor\": 0}}"), writer.texts[IMAGES],
             WEIR_OR(model->textures, writer.texts[TEXTURES]), WEIR_OR(model->samplers, ""));
    assert_int_equal(fclose(writer.binary), 0);
    for (int i = 0; i < LISTS; i++)
        free(writer.texts[i]);
    return write_file(scratch(text("%s.gltf", name)), json, strlen(json));
}

static weir_status try_bake(const char *input, const weir_bake_desc *settings, const char **output,
                            weir_error *error) {
    static int count;
    weir_bake_desc desc = settings ? *settings : (weir_bake_desc){0};
    desc.inputs = &input;
    desc.input_count = 1;
    if (!desc.output)
        desc.output = scratch(text("baked-%d.weir", count++));
    *output = desc.output;
    return weir_bake(&desc, NULL, error);
}

const char *bake(const char *input, const weir_bake_desc *settings) {
    const char *output;
    weir_error error;
    assert_ok(try_bake(input, settings, &output, &error));
    return output;
}

const char *bake_refusal(const char *input, const weir_bake_desc *settings, weir_status status) {
    const char *output;
    weir_error error = {0};
    if (try_bake(input, settings, &output, &error) != status)
        fail_msg("expected status %d, not %d: %s", status, error.status, error.message);
    return text("%s", error.message);
}

const char *write_hidden_ring(void) {
    test_mesh meshes[] = {mesh_sheet(1, 1, 0), mesh_torus(64, 32, 0)};
    const char *nodes = "{\"mesh\": 0, \"translation\": [0, 0, 2], \"scale\": [3, 3, 3]}, {\"mesh\": 1}";
    return write_model("hidden", &(test_model){meshes, 2, .nodes = nodes});
}
