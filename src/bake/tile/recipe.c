/* Works out a texture's recipe from the caller's options and the image's header, and reports what cannot be
 * honoured. */
#include "bake/tile/recipe.h"

#include "bake/core/ram_budget.h"

#include <stdio.h>

#include "texture/pyramid.h"

static const float DEFAULT_ALPHA_CUTOFF = 0.5f;

weir_status weir_recipe_take_options(weir_recipe *recipe, const weir_image_options *options, weir_error *error) {
    static const weir_meaning meanings[] = {
        [WEIR_IMAGE_GUESS] = WEIR_MEANING_COLOR,         [WEIR_IMAGE_COLOR] = WEIR_MEANING_COLOR,
        [WEIR_IMAGE_OPAQUE] = WEIR_MEANING_OPAQUE_COLOR, [WEIR_IMAGE_MASK] = WEIR_MEANING_COLOR,
        [WEIR_IMAGE_DATA] = WEIR_MEANING_DATA,           [WEIR_IMAGE_NORMAL] = WEIR_MEANING_NORMAL};
    for (int axis = 0; axis < 2; axis++)
        recipe->wrap[axis] = options->wrap ? options->wrap[axis] : WEIR_WRAP_CLAMP;
    if ((unsigned)options->meaning >= WEIR_COUNT(meanings) || !(options->cutoff >= 0 && options->cutoff <= 1) ||
        (unsigned)recipe->wrap[0] > WEIR_WRAP_MIRROR || (unsigned)recipe->wrap[1] > WEIR_WRAP_MIRROR)
        return WEIR_FAIL(error, WEIR_INVALID, "an image needs a known meaning and wrap, and a cutoff from 0 to 1");
    weir_image_meaning meaning = options->meaning;
    if (meaning == WEIR_IMAGE_GUESS && (options->dxt5nm || options->normal_y_down))
        meaning = WEIR_IMAGE_NORMAL;
    else if (meaning == WEIR_IMAGE_GUESS && options->cutoff > 0)
        meaning = WEIR_IMAGE_MASK;
    recipe->meaning = meanings[meaning];
    recipe->use.cutoff = 0;
    if (meaning == WEIR_IMAGE_MASK)
        recipe->use.cutoff = options->cutoff > 0 ? options->cutoff : DEFAULT_ALPHA_CUTOFF;
    return WEIR_OK;
}

/* A model's images are taken as they are stored, as glTF asks. */
weir_status weir_recipe_prepare(weir_recipe *recipe, const weir_image_options *options, bool guess,
                                weir_error *error) {
    weir_read_options *reading = &recipe->reading;
    bool standalone = reading->image.standalone;
    bool normal = recipe->meaning == WEIR_MEANING_NORMAL;
    reading->upright = standalone && !options->as_stored;
    reading->color = weir_meaning_is_color(recipe->meaning);
    reading->profile = reading->upright && reading->color && !recipe->exact;
    reading->dxt5nm = normal && options->dxt5nm;
    reading->flip_green = normal && options->normal_y_down;
    WEIR_TRY(weir_image_probe(reading, &recipe->facts, error));
    if (guess && strncmp(recipe->facts.format, "BC5", 3) == 0)
        recipe->meaning = WEIR_MEANING_NORMAL;
    if (recipe->meaning == WEIR_MEANING_COLOR && !recipe->facts.has_alpha)
        recipe->meaning = WEIR_MEANING_OPAQUE_COLOR;
    /* No material reads the alpha of data, and the encoder does better without. */
    reading->drop_alpha = recipe->meaning == WEIR_MEANING_OPAQUE_COLOR ||
                          (!reading->color && !standalone && !recipe->exact && !recipe->facts.blocks);
    return WEIR_OK;
}

weir_status weir_recipe_open(const weir_recipe *recipe, weir_decoder *decoder, weir_error *error) {
    const weir_image_facts *current = &decoder->facts, *before = &recipe->facts;
    weir_decoder_close(decoder);
    weir_status status = weir_decoder_open(&recipe->reading, decoder, error);
    if (status == WEIR_OK && (current->width != before->width || current->height != before->height ||
                              current->file_bytes != before->file_bytes || current->blocks != before->blocks))
        status = WEIR_FAIL(error, WEIR_IO, "it changed while it was in use");
    return weir_error_name(error, status, recipe->reading.image.label);
}

void weir_recipe_warn(const weir_recipe *recipe, const weir_log *log) {
    const weir_image_facts *facts = &recipe->facts;
    const char *label = recipe->reading.image.label;
    weir_image_log_dropped(facts, label, log);
    if (recipe->reading.raw) {
        uint32_t most_bits = facts->samples.type == WEIR_SAMPLE_FLOAT ? 32 : 24;
        if (facts->samples.bits > most_bits)
            weir_log_write(log, "%s: its samples are kept as 32-bit floats, which have 24 bits of precision",
                           label);
        if (!recipe->exact && !recipe->reading.image.standalone)
            weir_log_write(log, "%s: it is kept as BC6H if it passes 1, and otherwise at 8 bits a channel", label);
    } else if (recipe->reading.floats && weir_recipe_has_alpha(recipe)) {
        weir_log_write(log, "%s: its alpha is dropped, as BC6H has none", label);
    }
    if (facts->hdr && !recipe->reading.floats && !recipe->shows_extremes)
        weir_log_write(log, "%s: its HDR range is lost: values are clipped to 0..1 and kept at 8 bits", label);
    else if (facts->deep && !(recipe->reading.floats && facts->gives_floats))
        weir_log_write(log, "%s: only 8 bits of each channel are kept", label);
    if (!facts->samples.bits && (recipe->range[0] != recipe->range[1] || recipe->exposure != 0))
        weir_log_write(log, "%s: the range and exposure are for deep images, and do not change this one", label);
    if (facts->has_profile && recipe->exact && recipe->reading.upright && recipe->reading.color)
        weir_log_write(log, "%s: its colour profile is dropped, so that its texels stay exact", label);
}

weir_status weir_recipe_check_memory(const weir_recipe *recipe, uint64_t needed, uint64_t held, uint64_t max_ram,
                                     weir_error *error) {
    if (held + needed <= max_ram)
        return WEIR_OK;
    const weir_recipe *normals = recipe->use.normals;
    /* Blame the normal map if it is the one that needs the memory. */
    if (normals && normals->facts.extra_bytes > recipe->facts.extra_bytes)
        recipe = normals;
    char what[sizeof error->message] = "it";
    if (recipe->facts.extra_bytes)
        snprintf(what, sizeof what, "%s cannot be read by rows, so it", recipe->facts.extra_reason);
    return weir_error_name(error, weir_ram_check_beside(what, needed, held, max_ram, error),
                           recipe->reading.image.label);
}
