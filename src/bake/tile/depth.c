/* Which images stay deeper than 8 bits, and over what range of their numbers they are shown. */
#include "bake/tile/recipe.h"

#include "texture/pyramid.h"

/* A model's whole numbers are compressed like its other maps. Its floats may be light that passes 1. */
static bool stays_deep(const weir_recipe *recipe) {
    if (recipe->exact)
        return true;
    if (recipe->use.cutoff > 0 || recipe->meaning == WEIR_MEANING_NORMAL)
        return false;
    return recipe->reading.image.standalone || recipe->facts.samples.type == WEIR_SAMPLE_FLOAT;
}

weir_status weir_recipe_keep_depth(weir_recipe *recipe, const weir_image_options *options, weir_error *error) {
    weir_read_options *reading = &recipe->reading;
    const weir_image_facts *facts = &recipe->facts;
    if (reading->image.standalone) {
        WEIR_TRY(weir_range_check(options->range, options->exposure, error));
        memcpy(recipe->range, options->range, sizeof recipe->range);
        recipe->exposure = options->exposure;
    }
    if (!facts->samples.bits || !stays_deep(recipe))
        return WEIR_OK;
    bool may_be_data = options->meaning == WEIR_IMAGE_GUESS || options->meaning == WEIR_IMAGE_DATA;
    recipe->shows_extremes =
        reading->image.standalone && facts->grey && may_be_data && !(facts->has_profile && reading->color);
    recipe->linear = reading->color && facts->samples.type == WEIR_SAMPLE_FLOAT && !recipe->shows_extremes;
    reading->floats = reading->raw = true;
    return weir_image_probe(reading, &recipe->facts, error);
}

weir_status weir_recipe_find_extremes(const weir_recipe *recipe, weir_extremes *extremes, weir_error *error) {
    weir_decoder decoder = {0};
    weir_status status = weir_recipe_open(recipe, &decoder, error);
    if (status == WEIR_OK)
        status = weir_error_name(error, weir_extremes_read(&decoder, extremes, error), recipe->reading.image.label);
    weir_decoder_close(&decoder);
    return status;
}

/* `range` starts as the full one. */
static void narrow_range(const weir_recipe *recipe, weir_extremes extremes, float range[2]) {
    enum { LEAST_BITS = 8, LEAST_SPARE_BITS = 2 };
    const weir_image_facts *facts = &recipe->facts;
    bool is_float = facts->samples.type == WEIR_SAMPLE_FLOAT;
    bool is_signed_data = !recipe->reading.color && extremes.low < 0;
    if (extremes.low < extremes.high &&
        (recipe->shows_extremes || is_signed_data || (is_float && extremes.high > 1))) {
        range[0] = extremes.low;
        range[1] = extremes.high;
    } else if (is_float) {
        range[0] = fminf(extremes.low, 0);
        range[1] = fmaxf(extremes.high, 1);
    } else {
        /* A picture that leaves its top bits unused has fewer. One that is only dark still reaches the last but
         * one. */
        int bits = LEAST_BITS;
        while (ldexpf(1, bits) <= extremes.high)
            bits++;
        range[0] = extremes.low < 0 ? range[0] : 0;
        if (bits + LEAST_SPARE_BITS <= (int)facts->samples.bits && extremes.low >= 0)
            range[1] = ldexpf(1, bits) - 1;
    }
}

void weir_recipe_choose_range(const weir_recipe *recipe, weir_extremes extremes, float range[2]) {
    bool has_exposure = recipe->linear || (recipe->facts.has_profile && recipe->reading.color);
    weir_samples_full_range(recipe->facts.samples, range);
    if (recipe->range[0] != recipe->range[1])
        memcpy(range, recipe->range, sizeof recipe->range);
    else if (recipe->reading.image.standalone && !has_exposure && recipe->meaning != WEIR_MEANING_NORMAL &&
             extremes.low <= extremes.high)
        narrow_range(recipe, extremes, range);
    weir_range_expose(range, recipe->exposure, recipe->linear || !recipe->reading.color);
    /* A range that rounding has closed, or an exposure has burst, still makes a valid pack. */
    if (!isfinite(range[1]) || range[0] == range[1])
        range[1] = nextafterf(range[0], range[0] > 0 ? 0 : 1);
}
