/* `weir bake`: the options of weir_bake. */
#include "image_options.h"

/* As I/N. Returns false after a message. */
static bool read_shard(const char *command, const char *text, weir_bake_desc *desc) {
    enum { MAX_SHARDS = 1 << 20 };
    double numbers[2];
    bool valid = cli_read_numbers(text, "I/N", numbers) && numbers[0] >= 1 && numbers[0] <= numbers[1] &&
                 numbers[1] <= MAX_SHARDS && numbers[0] == (uint32_t)numbers[0] &&
                 numbers[1] == (uint32_t)numbers[1];
    if (!valid) {
        cli_misuse(command, "--shard takes I/N, with I from 1 to N and N up to %d, not \"%s\"", MAX_SHARDS, text);
        return false;
    }
    desc->shard = (uint32_t)numbers[0];
    desc->shard_count = (uint32_t)numbers[1];
    return true;
}

static int end_with_shard(const weir_bake_desc *desc, const weir_pack_info *info, bool json) {
    cli_progress_end();
    cli_report report = {.json = json};
    cli_report_count(&report, "shard", desc->shard);
    cli_report_count(&report, "shards", desc->shard_count);
    cli_report_bytes(&report, "bytes", info->bytes);
    return cli_report_end(&report);
}

int cli_bake(int argc, char **argv) {
    weir_bake_desc desc = {.log = cli_log(), .max_ram_is_for_process = true};
    /* Choices count from 1. Zero is the library's default for the last two. */
    uint32_t quality = 1;
    uint32_t up = 0;
    uint32_t simd = 0;
    cli_model_files files = {0};
    cli_list separate = {0};
    const char *shard = NULL;
    cli_depfile depfile = {0};
    cli_images images = {0};
    cli_precision precision = {0};
    const cli_option options[] = {
        {"output", "PACK", "the pack to write; it is replaced only when the bake succeeds", CLI_TEXT, &desc.output,
         'o', .required = true},
        {"quality", "default|high|lossless|compact",
         "high and lossless are for textures; compact is a fifth of the size or less, for the web", CLI_CHOICE,
         .value = &quality},
        CLI_PRECISION_OPTIONS(precision),
        {"up", "x|y|z", "the up axis, for framing and lighting (default: the format's)", CLI_CHOICE, .value = &up},
        {"name", "NAME", "of the asset, if there is only one (default: its file's)", CLI_TEXT, .value = &desc.name},
        {"separate", "NAME", "keep the nodes of that name apart, so that they can move, as animated ones are",
         CLI_LIST, .value = &separate},
        CLI_MODEL_FILE_OPTIONS(files),
        CLI_IMAGE_OPTIONS(images),
        {"keep-gutters", NULL, "let texels that no triangle uses into the mips", CLI_FLAG,
         .value = &desc.keep_gutters},
        {"separate-maps", NULL, "never code the maps of a material together", CLI_FLAG,
         .value = &desc.separate_maps},
        {"depfile", "FILE", "list the files that were read, for Make or Ninja", CLI_TEXT, .value = &depfile.path},
        {"shard", "I/N", "do only part I of N, from 1; `weir merge` makes the pack of all N outputs", CLI_TEXT,
         .value = &shard},
        CLI_THREADS_OPTION(desc.threads),
        {"max-ram", "SIZE", "a ceiling on resident memory; the pack is the same (default: 3/4 of what is free)",
         CLI_BYTES, .value = &desc.max_ram},
        {"simd", "baseline|avx2|avx512", "the highest instruction set to use; the pack is the same", CLI_CHOICE,
         .value = &simd}};
    const cli_syntax syntax = {
        "INPUT...",
        "Turns glTF, OBJ, PLY, FBX, DAE and STL models, and images, into one pack. An image is PNG, JPEG,\n"
        "WebP, TIFF, EXR, Radiance, BMP, TGA, DDS or KTX2, or a set of them with <UDIM> in its name.\n"
        "A folder stands for the models in it and below it, or for its images if it has no models.\n"
        "A long bake that stops resumes when it is run again, and a repeated one does only the inputs that "
        "changed.",
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    int named = cli_check_pack_name(argv[0], desc.output, arguments.operands, arguments.operand_count);
    if (named != CLI_OK)
        return named;
    if (!cli_images_finish(argv[0], &images) || (shard && !read_shard(argv[0], shard, &desc)))
        return CLI_USAGE;
    desc.images = images.options;
    desc.inputs = arguments.operands;
    desc.input_count = arguments.operand_count;
    cli_model_files_apply(&files, &desc);
    desc.separate = separate.items;
    desc.separate_count = separate.count;
    desc.quality = quality - 1;
    desc.precision = (weir_precision){precision.position_bits, (float)precision.texture_psnr};
    desc.up = up;
    desc.simd = simd;
    desc.progress = cli_progress("baking");
    weir_pack_info info;
    weir_error error;
    weir_status status = cli_depfile_start(&depfile, &desc, &error);
    cli_carry carry = {desc.inputs, shard ? 0 : desc.input_count, .output = desc.output};
    cli_carry_begin(&carry);
    if (status == WEIR_OK)
        status = weir_bake(&desc, &info, &error);
    cli_carry_end(&carry, status);
    status = cli_depfile_end(&depfile, status, &error);
    if (status == WEIR_OK && shard)
        return end_with_shard(&desc, &info, arguments.json);
    return cli_end_with_pack(status, desc.output, &info, &error, arguments.json);
}
