/* `weir outline`: builds a model's outline, and writes it as binary PLY or as GLB. */
#include "cli.h"
#include "export/gltf_writer.h"

#include <math.h>
#include <weir/outline.h>

static void put_srgb(FILE *to, const float linear[3]) {
    for (int channel = 0; channel < 3; channel++) {
        double value = fmin(fmax(linear[channel], 0), 1);
        double encoded = value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055;
        fputc((int)lround(255 * encoded), to);
    }
}

/* Positions are doubles, as PLY has no transform to hold the origin. */
static void write_ply(FILE *to, const weir_outline *outline) {
    fprintf(to,
            "ply\nformat binary_little_endian 1.0\nelement vertex %u\n"
            "property double x\nproperty double y\nproperty double z\n"
            "property float nx\nproperty float ny\nproperty float nz\n"
            "property uchar red\nproperty uchar green\nproperty uchar blue\n"
            "property uchar emissive_red\nproperty uchar emissive_green\nproperty uchar emissive_blue\n"
            "element face %u\nproperty list uchar uint vertex_indices\nend_header\n",
            outline->vertex_count, outline->triangle_count);
    for (size_t i = 0; i < outline->vertex_count; i++) {
        const weir_outline_vertex *vertex = &outline->vertices[i];
        for (int axis = 0; axis < 3; axis++)
            fwrite(&(double){outline->origin[axis] + vertex->position[axis]}, sizeof(double), 1, to);
        fwrite(vertex->normal, sizeof vertex->normal, 1, to);
        put_srgb(to, vertex->color);
        put_srgb(to, vertex->emissive);
    }
    for (size_t triangle = 0; triangle < outline->triangle_count; triangle++) {
        fputc(3, to);
        fwrite(outline->indices + 3 * triangle, sizeof *outline->indices, 3, to);
    }
}

/* The binary chunk is the outline's vertices, as they lie in memory, and then its indices. */
static void describe_in_gltf(weir_gltf_writer *writer, const weir_outline *outline, size_t vertex_bytes,
                             size_t index_bytes) {
    /* glTF has no emissive colour by vertex, so that is an application-specific attribute. */
    static const weir_gltf_attribute attributes[] = {{"POSITION", 3, offsetof(weir_outline_vertex, position)},
                                                     {"NORMAL", 3, offsetof(weir_outline_vertex, normal)},
                                                     {"COLOR_0", 3, offsetof(weir_outline_vertex, color)},
                                                     {"_EMISSIVE", 3, offsetof(weir_outline_vertex, emissive)}};
    json_int_t buffer = weir_gltf_add_buffer(writer, NULL, vertex_bytes + index_bytes);
    weir_gltf_vertices vertices = {.bytes = outline->vertices,
                                   .count = outline->vertex_count,
                                   .stride = sizeof *outline->vertices,
                                   .buffer = buffer};
    json_int_t material =
        weir_gltf_add(writer, "materials", json_pack("{s{si}}", "pbrMetallicRoughness", "metallicFactor", 0));
    json_t *primitive = json_pack("{sI}", "material", material);
    weir_gltf_set_attributes(writer, primitive, &vertices, attributes, CLI_COUNT(attributes));
    weir_gltf_set_indices(writer, primitive, buffer, vertex_bytes, (size_t)outline->triangle_count * 3);
    json_int_t mesh = weir_gltf_add(writer, "meshes", json_pack("{s[o]}", "primitives", primitive));

    const double *origin = outline->origin;
    json_t *node = json_pack("{ss sI s[fff]}", "name", "outline", "mesh", mesh, "translation", origin[0], origin[1],
                             origin[2]);
    json_t *scene = json_object();
    weir_gltf_add_child(writer, scene, "nodes", node);
    weir_gltf_add_default_scene(writer, scene);
}

/* glTF's vertex colours lie between 0 and 1. */
static void clamp_colors(weir_outline *outline) {
    for (size_t i = 0; i < outline->vertex_count; i++)
        for (int channel = 0; channel < 3; channel++)
            outline->vertices[i].color[channel] = fminf(fmaxf(outline->vertices[i].color[channel], 0), 1);
}

static weir_status write_glb(weir_sink sink, weir_outline *outline, weir_error *error) {
    size_t vertex_bytes = outline->vertex_count * sizeof *outline->vertices;
    size_t index_bytes = outline->triangle_count * (3 * sizeof *outline->indices);
    clamp_colors(outline);
    weir_gltf_writer writer;
    weir_gltf_writer_init(&writer, json_string("weir outline"), NULL);
    describe_in_gltf(&writer, outline, vertex_bytes, index_bytes);
    weir_status status = weir_gltf_begin_glb(&writer, (uint32_t)(vertex_bytes + index_bytes), sink, error);
    weir_gltf_writer_destroy(&writer);
    TRY(status);
    TRY(weir_sink_write(sink, outline->vertices, vertex_bytes, error));
    return weir_sink_write(sink, outline->indices, index_bytes, error);
}

static weir_status write_outline(const char *path, weir_outline *outline, weir_error *error) {
    cli_buffer buffer;
    TRY(cli_buffer_open(&buffer, error));
    weir_status status = WEIR_OK;
    if (cli_has_extension(path, ".glb"))
        status = write_glb((weir_sink){cli_buffer_write, &buffer}, outline, error);
    else
        write_ply(buffer.file, outline);
    return cli_buffer_save(&buffer, status, path, error);
}

/* The option is NaN if it was not given. To the library, zero means the default and a negative number means none.
 */
static float inset_for_library(double option) {
    if (isnan(option))
        return 0;
    return (float)option > 0 ? (float)option : -1;
}

int cli_outline(int argc, char **argv) {
    const char *output = NULL;
    weir_outline_desc desc = {.cells = WEIR_OUTLINE_DEFAULT_CELLS};
    double inset = NAN;
    cli_model_files files = {0};
    const cli_option options[] = {
        {"output", "OUT", "the mesh to write, ending in .ply or .glb", CLI_TEXT, &output, 'o', .required = true},
        {"cells", "N", "along the longest side, from 4 to 192 (default: 40)", CLI_WHOLE, .value = &desc.cells,
         .max = WEIR_OUTLINE_MAX_CELLS},
        {"inset", "X", "how far behind the surface it lies, from 0 to 1 cell (default: 0.07)", CLI_NUMBERS,
         .value = &inset},
        CLI_MODEL_FILE_OPTIONS(files)};
    const cli_syntax syntax = {"MODEL", "Writes a model's outline: one small, closed, coloured mesh.", options,
                               CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (!cli_has_extension(output, ".glb") && !cli_has_extension(output, ".ply"))
        return cli_misuse(argv[0], "the output must end in .ply or .glb");
    if (desc.cells < WEIR_OUTLINE_MIN_CELLS)
        return cli_misuse(argv[0], "--cells takes at least %d", WEIR_OUTLINE_MIN_CELLS);
    if (inset < 0 || inset > WEIR_OUTLINE_MAX_INSET)
        return cli_misuse(argv[0], "--inset takes 0 to %d", WEIR_OUTLINE_MAX_INSET);
    desc.inset = inset_for_library(inset);

    weir_bake_desc inputs = {.inputs = arguments.operands, .input_count = 1, .output = output, .log = cli_log()};
    cli_model_files_apply(&files, &inputs);
    weir_outline *outline = NULL;
    weir_outline_report statistics;
    weir_error error;
    if (weir_outline_create_from_files(&inputs, &desc, &outline, &statistics, &error) != WEIR_OK)
        return cli_fail(&error);
    uint32_t triangles = outline->triangle_count;
    weir_status status = write_outline(output, outline, &error);
    weir_outline_destroy(outline);
    if (status != WEIR_OK)
        return cli_fail(&error);
    cli_report report = {.json = arguments.json};
    cli_report_count(&report, "triangles", triangles);
    cli_report_count(&report, "source_triangles", statistics.source_triangles);
    double milliseconds = round(statistics.build_seconds * 1e5) / 100; /* to two decimals */
    cli_report_numbers(&report, "build_ms", &milliseconds, 1);
    return cli_report_end(&report);
}
