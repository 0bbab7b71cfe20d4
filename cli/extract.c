/* `weir extract`: the options of weir_pack_extract, and its report. */
#include "cli.h"

#include <weir/extract.h>

static void count_file(void *count, const char *name) {
    (void)name;
    ++*(uint64_t *)count;
}

int cli_extract(int argc, char **argv) {
    uint64_t files = 0;
    uint32_t images = 0;
    weir_extract_desc desc = {.files_written = {count_file, &files}, .log = cli_log()};
    const cli_option options[] = {
        {"output", "DIR", "the folder to write into; it is made if it is missing", CLI_TEXT, &desc.folder, 'o',
         .required = true},
        {"images", "png|tiff|bigtiff", "for images baked alone (default: tiff if georeferenced, or else png)",
         CLI_CHOICE, .value = &images},
        {"overwrite", NULL, "replace files of the same names", CLI_FLAG, .value = &desc.overwrite},
        CLI_THREADS_OPTION(desc.threads)};
    const cli_syntax syntax = {
        "PACK",
        "Gives a pack's models back as glTF, and its images as PNG or TIFF.\nPACK may be an HTTP or HTTPS URL.",
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    weir_bytes bytes;
    weir_error error;
    if (cli_open_pack(arguments.operands[0], &bytes, &error) != WEIR_OK)
        return cli_fail(&error);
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
