/* `weir merge`: the options of weir_merge. */
#include "cli.h"

#include <weir/merge.h>

int cli_merge(int argc, char **argv) {
    weir_merge_desc desc = {.log = cli_log()};
    cli_list removed = {0};
    uint32_t compact = 0;
    cli_precision precision = {0};
    const cli_option options[] = {
        {"output", "PACK", "the pack to write; it is replaced only when the merge succeeds", CLI_TEXT, &desc.output,
         'o', .required = true},
        {"remove", "NAME", "leave out the asset of that name, as `weir info` lists it", CLI_LIST,
         .value = &removed},
        {"replace", NULL, "an asset takes the place of the one with its name in an earlier pack", CLI_FLAG,
         .value = &desc.replace},
        {"quality", "compact", "convert the packs (default: keep their pages as they are)", CLI_CHOICE,
         .value = &compact},
        CLI_PRECISION_OPTIONS(precision),
        CLI_THREADS_OPTION(desc.threads)};
    const cli_syntax syntax = {"PACK...",
                               "Joins packs without baking again, and stores shared pages once.\n"
                               "With --remove or --replace, the output may be the first input.\n"
                               "Given instead all the shards of a `weir bake --shard`, it finishes that bake.",
                               options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    int named = cli_check_pack_name(argv[0], desc.output, arguments.operands, arguments.operand_count);
    if (named != CLI_OK)
        return named;
    desc.inputs = arguments.operands;
    desc.input_count = arguments.operand_count;
    desc.removed = removed.items;
    desc.removed_count = removed.count;
    desc.quality = compact ? WEIR_QUALITY_COMPACT : WEIR_QUALITY_DEFAULT;
    desc.precision = (weir_precision){precision.position_bits, (float)precision.texture_psnr};
    desc.progress = cli_progress("merging");
    weir_pack_info info;
    weir_error error;
    cli_carry carry = {desc.inputs, desc.input_count, .output = desc.output};
    cli_carry_begin(&carry);
    weir_status status = weir_merge(&desc, &info, &error);
    cli_carry_end(&carry, status);
    return cli_end_with_pack(status, desc.output, &info, &error, arguments.json);
}
