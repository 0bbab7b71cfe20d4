/* `weir extract`: the options of weir_pack_extract and of weir_pack_extract_simplified, and their reports. */
#include "cli.h"

#include <math.h>
#include <weir/extract.h>

static void count_file(void *count, const char *name) {
    (void)name;
    ++*(uint64_t *)count;
}

static int extract_simplified(const weir_bytes *bytes, weir_simplify_desc *desc, const double box[6], bool json) {
    desc->has_box = !isnan(box[0]);
    for (int axis = 0; desc->has_box && axis < 3; axis++) {
        desc->low[axis] = fmin(box[axis], box[axis + 3]);
        desc->high[axis] = fmax(box[axis], box[axis + 3]);
    }
    desc->progress = cli_progress("extracting");
    weir_simplified result;
    weir_error error;
    weir_status status = weir_pack_extract_simplified(bytes, desc, &result, &error);
    cli_progress_end();
    if (status != WEIR_OK)
        return cli_fail(&error);
    cli_report report = {.json = json};
    cli_report_count(&report, "triangles", result.triangles);
    cli_report_count(&report, "images", result.images);
    cli_report_bytes(&report, "read_bytes", result.read_bytes);
    return cli_report_end(&report);
}

int cli_extract(int argc, char **argv) {
    uint64_t files = 0;
    uint32_t images = 0, triangles = 0;
    double box[6] = {NAN};
    weir_simplify_desc simplify = {0};
    weir_extract_desc desc = {.files_written = {count_file, &files}, .log = cli_log()};
    const cli_option options[] = {
        {"output", "DIR|OUT.glb|OUT.ply",
         "the folder to write into, which is made if it is missing; or one simplified model", CLI_TEXT,
         &desc.folder, 'o', .required = true},
        {"triangles", "N", "the most that the simplified model has", CLI_WHOLE, .value = &triangles},
        {"texture-size", "N", "the longest side of its images (default: 8192, and 64 megatexels in all)", CLI_WHOLE,
         .value = &simplify.texture_size},
        {"asset", "NAME", "simplify only that asset or node", CLI_TEXT, .value = &simplify.asset},
        {"box", "x0,y0,z0,x1,y1,z1", "simplify only what lies between those corners", CLI_NUMBERS, .value = box},
        {"images", "png|tiff|bigtiff", "for images baked alone (default: tiff if georeferenced, or else png)",
         CLI_CHOICE, .value = &images},
        {"overwrite", NULL, "replace files of the same names", CLI_FLAG, .value = &desc.overwrite},
        CLI_THREADS_OPTION(desc.threads)};
    const cli_syntax syntax = {
        "PACK",
        "Gives a pack's models back as glTF, and its images as PNG or TIFF.\nWith --triangles, it writes one "
        "simplified, textured GLB or PLY.\nPACK may be an HTTP or HTTPS URL.",
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    const bool is_model = cli_has_extension(desc.folder, ".glb") || cli_has_extension(desc.folder, ".ply");
    if (triangles ? !is_model
                  : simplify.texture_size || simplify.asset || !isnan(box[0]) ||
                        (is_model && !cli_is_folder(desc.folder)))
        return cli_misuse(argv[0],
                          "a simplified model needs both --triangles and an output that ends in .glb or .ply");
    weir_bytes bytes;
    weir_error error;
    if (cli_open_pack(arguments.operands[0], &bytes, &error) != WEIR_OK)
        return cli_fail(&error);
    simplify.output = desc.folder;
    simplify.triangles = triangles;
    simplify.overwrite = desc.overwrite;
    simplify.threads = desc.threads;
    if (triangles)
        return extract_simplified(&bytes, &simplify, box, arguments.json);
    desc.images = images ? images - 1 : WEIR_FILE_AUTO;
    desc.progress = cli_progress("extracting");
    weir_status status = weir_pack_extract(&bytes, &desc, &error);
    cli_progress_end();
    if (status != WEIR_OK)
        return cli_fail(&error);
    cli_report report = {.json = arguments.json};
    cli_report_count(&report, "files", files);
    return cli_report_end(&report);
}
