/* A texture's recipe: its source image, and every setting that decides its texels at each mip level. */
#ifndef WEIR_BAKE_RECIPE_H
#define WEIR_BAKE_RECIPE_H

#include "bake/image/range.h"
#include "bake/tile/bounded_mapping.h"

/* What a material asks of a texture's mips. */
typedef struct weir_texture_use {
    float cutoff; /* if above 0, alpha is tested against this */
    const struct weir_recipe
        *normals;                  /* if set, green is roughness, and takes in the variance of this normal map */
    float normal_scale, roughness; /* the material's factors for those two */
} weir_texture_use;

typedef struct weir_recipe {
    weir_read_options reading;
    weir_image_facts facts;
    weir_meaning meaning;
    weir_wrap wrap[2];
    weir_texture_use use;
    bool exact;   /* the first level must stay as it is read */
    bool nearest; /* it is sampled without interpolation */
    /* If it is read raw; see depth.c. */
    bool linear;              /* its colour is linear light */
    bool shows_extremes;      /* it is data of one channel, such as heights */
    float range[2], exposure; /* as the caller gave them */
    /* A bit for each texel that a triangle covers, in rows of whole words; NULL if there are no gutters. */
    _Atomic uint64_t *covered;
    weir_bounded_mapping *bitmaps; /* that holds `covered` */
    uint32_t padded_levels;        /* up to which the gutters are filtered with the charts; see padding.c */
    atomic_bool tiled;             /* triangles repeat it, so it is not an atlas */
    bool used;                     /* a material has set `use` */
    uint64_t *fingerprint;         /* optional: building its levels leaves a hash of its texels here */
} weir_recipe;

static inline size_t weir_uv_coverage_row_words(const weir_recipe *recipe) {
    return weir_divide_up(recipe->facts.width, 64);
}

/* A row of `covered`, for use at once. */
static inline _Atomic uint64_t *weir_uv_coverage_row(const weir_recipe *recipe, size_t y) {
    _Atomic uint64_t *row = recipe->covered + y * weir_uv_coverage_row_words(recipe);
    weir_bounded_mapping_touch(recipe->bitmaps, (const void *)row);
    return row;
}

/* Completes a recipe that has its image, heap, SIMD level, meaning and wrap, and reads the header. With `guess`,
 * the meaning is only a default. */
weir_status weir_recipe_prepare(weir_recipe *recipe, const weir_image_options *options, bool guess,
                                weir_error *error);

/* Sets the meaning, wrap and cutoff of a standalone image. */
weir_status weir_recipe_take_options(weir_recipe *recipe, const weir_image_options *options, weir_error *error);

/* Has a prepared recipe read raw numbers, if its image is deep and should stay so. */
weir_status weir_recipe_keep_depth(weir_recipe *recipe, const weir_image_options *options, weir_error *error);
/* For such a recipe: reads its whole image for its extremes, and gives the range that it is shown over. */
weir_status weir_recipe_find_extremes(const weir_recipe *recipe, weir_extremes *extremes, weir_error *error);
void weir_recipe_choose_range(const weir_recipe *recipe, weir_extremes extremes, float range[2]);

/* padding.c. Sets `padded_levels`, from the start of the image. */
weir_status weir_recipe_find_padding(weir_recipe *recipe, weir_error *error);

static inline bool weir_recipe_has_alpha(const weir_recipe *recipe) {
    return recipe->facts.has_alpha && !recipe->reading.drop_alpha;
}

/* Starts a zeroed or used decoder on the image, which must be as it was. A failure names it. */
weir_status weir_recipe_open(const weir_recipe *recipe, weir_decoder *decoder, weir_error *error);

/* Logs what reading the image loses: further pages, bands or layers, range, precision or a colour profile. */
void weir_recipe_warn(const weir_recipe *recipe, const weir_log *log);

/* Fails if `needed` bytes and those `held` are more than `max_ram`, with a message that names the image and why it
 * needs so much. */
weir_status weir_recipe_check_memory(const weir_recipe *recipe, uint64_t needed, uint64_t held, uint64_t max_ram,
                                     weir_error *error);

#endif
