/* Tries each form of joint page, and a few groupings of the maps into planes, on a ninth of the tile's blocks. The
 * one with the least error and bits together is encoded whole, refined, and kept if it passes three gates: on each
 * map's mean error, on that of any 8x8 texels, which would show as a step at the page's edge, and on that of any
 * texel. If none passes, the map that fared worst is left alone, and the rest are tried again. */
#include "bake/joint/choose.h"

#include "bake/joint/planes.h"
#include "base/common.h"

#include <math.h>

/* Errors are weighted mean squares, in 8-bit steps. A map may have that of 39 dB, or a multiple of what it has when
 * alone.
 */
static const double ERROR_PER_BIT = 0.7, MOST_ERROR = 8.2, MOST_OVER_PLAIN = 1.8;
static const double MOST_BLOCK_SHIFT = 6; /* of the mean of 8x8 texels */
/* Normals keep this share of their variance, or a grain would come and go from page to page in a highlight. */
static const double MOST_GRAIN_LOST = 0.5, FAINTEST_GRAIN = 0.6;
static const double SAMPLE_SLACK = 1.1; /* refining the whole page gains about this much */

enum { SAMPLE_STEP = 9, SAMPLE_BLOCKS = 34 * 34 / SAMPLE_STEP, SAMPLE_TEXELS = 16 * SAMPLE_BLOCKS };

typedef struct trial {
    weir_page_codec codec;
    uint32_t first_channels; /* that the first plane is made from */
    double cost;
} trial;

typedef struct chooser {
    const weir_joint_desc *desc;
    uint32_t maps; /* a bit for each that still takes part */
    double plain_errors[WEIR_JOINT_MAPS];
    double variances[WEIR_JOINT_MAPS];
    double strain[WEIR_JOINT_MAPS]; /* each one's error over what it may have, in the last fit that was judged */
    trial best;                     /* the cheapest that passed; its cost is infinite if none has */
    weir_plane_fit fit;
    uint32_t samples[WEIR_JOINT_MAPS][SAMPLE_TEXELS], sample_blocks;
    uint32_t latents[WEIR_JOINT_PLANES][WEIR_PAGE_TEXELS], decoded[WEIR_PAGE_TEXELS];
} chooser;

#define EACH_MAP(map, mask)                                                                                        \
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++) /* NOLINT(bugprone-macro-parentheses): a declaration */   \
        if ((mask) >> (map)&1)

static weir_joint_planes planes_of(weir_page_codec codec) {
    return weir_joint_planes_of(weir_page_codec_describe(codec)->tag);
}

static double bits_of(weir_form form) {
    return weir_form_describe(form)->block_bytes / 2.0;
}

static uint32_t channels_of(const chooser *choice, uint32_t maps) {
    uint32_t channels = 0;
    EACH_MAP (map, maps)
        channels |= ((1u << choice->desc->maps[map].channels) - 1) << 4 * map;
    return channels;
}

/* Blocks from all over the tile, as one column. */
static void take_samples(chooser *choice) {
    const weir_joint_desc *desc = choice->desc;
    uint32_t across = desc->width / 4, blocks = across * (desc->height / 4);
    uint32_t count = choice->sample_blocks = WEIR_MIN(blocks, (uint32_t)SAMPLE_BLOCKS);
    EACH_MAP (map, choice->maps) {
        for (size_t i = 0; i < count; i++) {
            size_t block = i * blocks / count;
            const uint32_t *from = desc->maps[map].texels + block / across * 4 * desc->width + block % across * 4;
            for (size_t row = 0; row < 4; row++)
                memcpy(choice->samples[map] + 16 * i + 4 * row, from + row * desc->width, 4 * sizeof *from);
        }
    }
}

static void measure_plain_error(chooser *choice, uint32_t map, uint8_t *blocks) {
    const weir_joint_source *source = &choice->desc->maps[map];
    weir_codec_desc codec = {weir_form_describe(source->form)->block_format, 4, 4 * choice->sample_blocks,
                             .simd = choice->desc->simd};
    weir_codec_encode(&codec, choice->samples[map], blocks, NULL);
    weir_codec_decode(&codec, blocks, choice->decoded, NULL);
    weir_comparison comparison = {choice->samples[map], choice->decoded, 16, choice->sample_blocks,
                                  .skips_clear = false};
    weir_differences differences = WEIR_KERNEL_PICK(weir_compare_texels, choice->desc->simd)(&comparison);
    choice->plain_errors[map] = source->weight * (double)weir_sum_squares(differences, source->channels) /
                                (16.0 * choice->sample_blocks * source->channels);
}

static void start_fit(chooser *choice, bool whole, weir_joint_result *result) {
    const weir_joint_desc *desc = choice->desc;
    weir_plane_fit *fit = &choice->fit;
    fit->width = whole ? desc->width : 4;
    fit->height = whole ? desc->height : 4 * choice->sample_blocks;
    fit->simd = desc->simd;
    fit->effort = whole ? desc->effort : WEIR_EFFORT_DEFAULT;
    fit->channels = channels_of(choice, choice->maps);
    EACH_MAP (map, choice->maps) {
        fit->maps[map] = whole ? desc->maps[map].texels : choice->samples[map];
        fit->importance[map] = 3 * desc->maps[map].weight / desc->maps[map].channels;
    }
    for (size_t plane = 0; plane < WEIR_JOINT_PLANES; plane++) {
        fit->latents[plane] = choice->latents[plane];
        fit->blocks[plane] = result->blocks[plane];
    }
    weir_plane_fit_start(fit);
}

static double error_of(const chooser *choice, uint32_t map) {
    const double *errors = choice->fit.errors + 4 * map;
    return choice->desc->maps[map].weight * (errors[0] + errors[1] + errors[2] + errors[3]) /
           choice->desc->maps[map].channels;
}

static double worst_error(const chooser *choice) {
    double worst = 0;
    EACH_MAP (map, choice->maps)
        worst = fmax(worst, error_of(choice, map));
    return worst;
}

static double error_allowed(const chooser *choice, uint32_t map) {
    double most = MOST_ERROR;
    if (choice->desc->maps[map].form == WEIR_FORM_BC5)
        most = WEIR_CLAMP(MOST_GRAIN_LOST * choice->variances[map], FAINTEST_GRAIN, most);
    return fmax(most, MOST_OVER_PLAIN * choice->plain_errors[map]);
}

/* Keeps the sample's fit as it stands, if it passes and is better than the best so far and than leaving the maps
 * alone. */
static void judge(chooser *choice, weir_page_codec codec, uint32_t first_channels) {
    weir_joint_planes planes = planes_of(codec);
    double bits = 0, plain_bits = 0, plain_error = 0;
    bool passes = true;
    for (uint32_t plane = 0; plane < planes.count; plane++)
        bits += bits_of(planes.forms[plane]);
    EACH_MAP (map, choice->maps) {
        choice->strain[map] = error_of(choice, map) / error_allowed(choice, map);
        passes &= choice->strain[map] <= SAMPLE_SLACK;
        plain_bits += bits_of(choice->desc->maps[map].form);
        plain_error = fmax(plain_error, choice->plain_errors[map]);
    }
    double cost = worst_error(choice) + ERROR_PER_BIT * bits;
    if (passes && bits < plain_bits && cost < plain_error + ERROR_PER_BIT * plain_bits && cost < choice->best.cost)
        choice->best = (trial){codec, first_channels, cost};
}

/* Goes up from `least_bits`, and stops where more bits could not pay even with no error at all. */
static void run_trials(chooser *choice, double least_bits, weir_joint_result *result) {
    weir_plane_fit *fit = &choice->fit;
    start_fit(choice, false, result);
    EACH_MAP (map, choice->maps)
        choice->variances[map] = error_of(choice, map);
    choice->best.cost = INFINITY;
    if (least_bits <= 4) {
        weir_plane_fit_add(fit, 0, WEIR_FORM_BC1, fit->channels);
        judge(choice, WEIR_PAGE_CODEC_JOINT_BC1, fit->channels);
    }
    uint32_t count = (uint32_t)__builtin_popcount(choice->maps);
    /* The first plane is of all the maps, and then of all but each. */
    for (uint32_t left_out = 0; left_out < 1u << WEIR_JOINT_MAPS; left_out = WEIR_MAX(2 * left_out, 1)) {
        if (choice->best.cost <= ERROR_PER_BIT * (left_out ? 12 : 8) || count == 1 || left_out & ~choice->maps)
            continue;
        uint32_t channels = channels_of(choice, choice->maps & ~left_out);
        weir_plane_fit_remove(fit, 1);
        weir_plane_fit_add(fit, 0, WEIR_FORM_BC7, channels);
        if (!left_out && least_bits <= 8)
            judge(choice, WEIR_PAGE_CODEC_JOINT_BC7, channels);
        if (choice->best.cost > ERROR_PER_BIT * 12 && least_bits <= 12) {
            weir_plane_fit_add(fit, 1, WEIR_FORM_BC1, fit->channels);
            judge(choice, WEIR_PAGE_CODEC_JOINT_BC7_BC1, channels);
            weir_plane_fit_remove(fit, 1);
        }
        if (choice->best.cost > ERROR_PER_BIT * 16 && count > 2) {
            weir_plane_fit_add(fit, 1, WEIR_FORM_BC7, fit->channels);
            judge(choice, WEIR_PAGE_CODEC_JOINT_BC7_BC7, channels);
        }
    }
}

/* Gives more weight to the maps that are worse off. */
static void balance(chooser *choice) {
    double worst = worst_error(choice) + 0.1;
    EACH_MAP (map, choice->maps)
        choice->fit.importance[map] = 3 * choice->desc->maps[map].weight / choice->desc->maps[map].channels *
                                      fmax(sqrt((error_of(choice, map) + 0.1) / worst), 0.25);
}

static void encode_whole(chooser *choice, trial chosen, weir_joint_result *result) {
    weir_plane_fit *fit = &choice->fit;
    weir_joint_planes planes = planes_of(chosen.codec);
    start_fit(choice, true, result);
    weir_plane_fit_add(fit, 0, planes.forms[0], chosen.first_channels);
    if (planes.count > 1)
        weir_plane_fit_add(fit, 1, planes.forms[1], fit->channels);
    /* Each of two planes is made again, from what the other leaves. */
    for (uint32_t plane = 0; planes.count > 1 && plane < planes.count; plane++) {
        balance(choice);
        weir_plane_fit_add(fit, plane, planes.forms[plane], fit->channels);
    }
    result->codec = chosen.codec;
}

/* Decodes the maps as a reader will, and applies the gates. */
static bool passes_gates(chooser *choice, weir_joint_result *result) {
    const weir_joint_desc *desc = choice->desc;
    size_t count = (size_t)desc->width * desc->height;
    bool passes = true;
    memset(result->decoders, 0, sizeof result->decoders);
    EACH_MAP (map, choice->maps) {
        const weir_joint_source *source = &desc->maps[map];
        weir_joint_map *decoder = &result->decoders[map];
        *decoder = weir_plane_fit_map(&choice->fit, map);
        for (int c = 1; source->channels == 1 && c < 3; c++) {
            decoder->offsets[c] = decoder->offsets[0];
            for (size_t plane = 0; plane < WEIR_JOINT_PLANES; plane++)
                memcpy(decoder->weights[plane][c], decoder->weights[plane][0], sizeof decoder->weights[plane][0]);
        }
        weir_mix mix = weir_joint_mix(decoder, planes_of(result->codec).count);
        for (uint32_t plane = 0; plane < mix.source_count; plane++)
            mix.sources[plane] = choice->latents[plane];
        WEIR_KERNEL_PICK(weir_mix_texels, desc->simd)(&mix, count, choice->decoded);
        weir_comparison comparison = {source->texels, choice->decoded, desc->width, desc->height,
                                      .sums_blocks = true};
        weir_differences differences = WEIR_KERNEL_PICK(weir_compare_texels, desc->simd)(&comparison);
        result->squared_errors[map] = weir_sum_squares(differences, source->channels);
        double error = source->weight * (double)result->squared_errors[map] / (double)(count * source->channels);
        /* A scratch in smooth normals is a few texels, which the means do not notice. */
        double most_texel_error = source->form == WEIR_FORM_BC5 ? fmin(12 + 10 * sqrt(error), WEIR_MOST_TEXEL_ERROR)
                                                                : WEIR_MOST_TEXEL_ERROR;
        choice->strain[map] =
            fmax(fmax(error / error_allowed(choice, map), differences.largest_in_block / (64.0 * MOST_BLOCK_SHIFT)),
                 differences.largest / most_texel_error);
        passes &= choice->strain[map] <= 1;
    }
    return passes;
}

static bool find_joint_page(chooser *choice, weir_joint_result *result) {
    for (double least_bits = 0; least_bits <= 16;) {
        run_trials(choice, least_bits, result);
        if (choice->best.cost == INFINITY)
            return false;
        encode_whole(choice, choice->best, result);
        if (passes_gates(choice, result))
            return true;
        least_bits = 4.0 * (result->codec - WEIR_PAGE_CODEC_JOINT_BC1 + 2);
    }
    return false;
}

void weir_joint_choose(const weir_joint_desc *desc, weir_joint_result *result) {
    chooser choice;
    choice.desc = desc;
    choice.maps = 0;
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++)
        choice.maps |= (uint32_t)(desc->maps[map].texels != NULL) << map;
    take_samples(&choice);
    EACH_MAP (map, choice.maps)
        measure_plain_error(&choice, map, result->blocks[0]);
    while (choice.maps && !find_joint_page(&choice, result)) {
        uint32_t worst = (uint32_t)__builtin_ctz(choice.maps);
        EACH_MAP (map, choice.maps)
            worst = choice.strain[map] > choice.strain[worst] ? map : worst;
        choice.maps &= ~(1u << worst);
    }
    result->maps = choice.maps;
}
