/* `weir convert`: the options of weir_convert, and its report. */
#include "image_options.h"

#include <weir/convert.h>

/* By the number of the --format choice. The first is the default. */
static const struct {
    const char *name;
    weir_block_format format;
} DDS_FORMATS[] = {{"bc7", WEIR_BLOCK_BC7},
                   {"bc1", WEIR_BLOCK_BC1},
                   {"bc3", WEIR_BLOCK_BC3},
                   {"bc4", WEIR_BLOCK_BC4},
                   {"bc5", WEIR_BLOCK_BC5},
                   {"bc6h", WEIR_BLOCK_BC6H},
                   {"bc6h-signed", WEIR_BLOCK_BC6H_SIGNED},
                   {"bc7", WEIR_BLOCK_BC7}};

static int report_conversion(const weir_convert_info *info, const char *format, bool json) {
    cli_report report = {.json = json};
    cli_report_count(&report, "width", info->width);
    cli_report_count(&report, "height", info->height);
    cli_report_text(&report, "format", format);
    cli_report_count(&report, "source_mips", info->source_levels);
    cli_report_count(&report, "source_surfaces", info->source_surfaces);
    return cli_report_end(&report);
}

int cli_convert(int argc, char **argv) {
    weir_convert_desc desc = {.log = cli_log()};
    uint32_t format = 0;
    uint32_t quality = 1;
    cli_images images = {0};
    const cli_option options[] = {
        {"output", "OUT.png|OUT.dds", "the file to write; a DDS gets every mip", CLI_TEXT, &desc.output, 'o',
         .required = true},
        {"format", "bc1|bc3|bc4|bc5|bc6h|bc6h-signed|bc7", "of a DDS (default: bc7)", CLI_CHOICE, .value = &format},
        {"quality", "default|fast|high", "of the encoder", CLI_CHOICE, .value = &quality},
        {"mip", "N", "the level to read, from 0", CLI_INDEX, .value = &desc.level},
        {"layer", "N", "the layer of an array", CLI_INDEX, .value = &desc.layer},
        {"face", "N", "the face of a cube: +X, -X, +Y, -Y, +Z, -Z", CLI_INDEX, .value = &desc.face},
        {"slice", "N", "the slice of a volume", CLI_INDEX, .value = &desc.slice},
        CLI_IMAGE_OPTIONS(images),
        CLI_THREADS_OPTION(desc.threads),
        {"max-ram", "SIZE", "refuse an image that needs more (default: 3/4 of what is free)", CLI_BYTES,
         .value = &desc.max_ram}};
    const cli_syntax syntax = {"IMAGE",
                               "Turns a DDS or KTX2 file, or any image that `bake` reads, into a PNG or a DDS.",
                               options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (!cli_images_finish(argv[0], &images))
        return CLI_USAGE;
    desc.dds = cli_has_extension(desc.output, ".dds");
    if (!desc.dds && !cli_has_extension(desc.output, ".png"))
        return cli_misuse(argv[0], "the output must end in .png or .dds, and \"%s\" does not", desc.output);
    if (!desc.dds && format)
        return cli_misuse(argv[0], "--format is for a DDS output");
    desc.input = arguments.operands[0];
    desc.format = DDS_FORMATS[format].format;
    desc.effort = quality - 1;
    desc.image = images.options;
    desc.progress = cli_progress("converting");
    weir_convert_info info;
    weir_error error;
    weir_status status = weir_convert(&desc, &info, &error);
    cli_progress_end();
    if (status != WEIR_OK)
        return cli_fail(&error);
    return report_conversion(&info, desc.dds ? DDS_FORMATS[format].name : info.source_format, arguments.json);
}
