/* Chooses a compact texture's colour transform, which is the principal components of its detail, and the step at
 * which it reaches the PSNR that was asked for. Both come from trials on a sample of its pages. */
#include "bake/compact/compact_texture.h"

#include "bake/joint/linear_algebra.h"

/* A larger level is sampled evenly, and its error then aimed a little lower for safety. */
enum { ROUGH_SAMPLES = 12, LEAST_SAMPLES = 64, PAGES_PER_SAMPLE = 12, MOST_TRIALS = 3 };
static const double EXACT_AIM = 0.993, SAMPLED_AIM = 0.99;

static const float DEFAULT_PSNR = 40;

/* Samples */

static uint32_t sample_count(const compact_texture *texture) {
    uint32_t pages = texture->pyramid.first_page[1];
    return WEIR_MIN(pages, LEAST_SAMPLES + pages / PAGES_PER_SAMPLE);
}

/* One page from each of that many equal runs. Its place there follows the golden ratio, lest they form columns. */
static uint32_t sampled_page(const compact_texture *texture, uint64_t sample) {
    uint64_t pages = texture->pyramid.first_page[1], count = sample_count(texture);
    uint64_t first = weir_divide_up(sample * pages, count), end = weir_divide_up((sample + 1) * pages, count);
    return (uint32_t)(first + ((uint32_t)(sample * 0x9e3779b9u) * (end - first) >> 32));
}

bool weir_compact_is_sample(const compact_texture *texture, uint32_t page) {
    return sampled_page(texture, (uint64_t)page * sample_count(texture) / texture->pyramid.first_page[1]) == page;
}

/* The first `count` of these spread over all the samples. */
static weir_tile spread_tile(const compact_texture *texture, size_t index, uint32_t count) {
    return weir_pyramid_tile(&texture->pyramid,
                             sampled_page(texture, (2 * index + 1) * sample_count(texture) / (2 * (size_t)count)));
}

/* The colour transform */

static void add_differences(const uint32_t *texels, size_t width, size_t height, weir_symmetric *sums) {
    enum { APART = 2, STRIDE = 3 };
    for (size_t y = 0; y < height; y += STRIDE) {
        for (size_t x = 0; x < width; x += STRIDE) {
            const uint8_t *a =
                (const uint8_t *)(texels + (y + WEIR_PAGE_BORDER) * WEIR_PAGE_SIDE + x + WEIR_PAGE_BORDER);
            const uint8_t *b = a + (APART * WEIR_PAGE_SIDE + 1) * sizeof *texels;
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++)
                    sums->at[i][j] += (a[i] - b[i]) * (a[j] - b[j]);
        }
    }
}

static weir_status choose_basis(compact_texture *texture, uint32_t count, weir_error *error) {
    compact_header *header = &texture->header;
    double vectors[WEIR_MATRIX_SIDE][WEIR_MATRIX_SIDE] = {{1, 0, 0}, {0, 1, 0}};
    if (header->channels == COMPACT_CHANNELS) {
        weir_symmetric sums = {.side = 3};
        uint32_t *texels = weir_resize(&texture->baker->heap, NULL, 1, WEIR_RGBA8_PAGE_BYTES);
        weir_status status = texels ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
        for (uint32_t i = 0; status == WEIR_OK && i < count; i++) {
            weir_tile tile = spread_tile(texture, i, count);
            status = weir_compact_read(texture, tile, texels, error);
            if (status == WEIR_OK)
                add_differences(texels, content_of_page(texture->pyramid.width, 0, tile.x),
                                content_of_page(texture->pyramid.height, 0, tile.y), &sums);
        }
        weir_free(&texture->baker->heap, texels);
        WEIR_TRY(status);
        weir_symmetric_diagonalise(&sums, vectors);
    }
    for (int channel = 0; channel < COMPACT_CHANNELS; channel++)
        for (int c = 0; c < 3; c++)
            header->basis[channel][c] = (int32_t)rint(vectors[channel][c] * BASIS_UNITS);
    return WEIR_OK;
}

/* The step */

typedef struct step_trial {
    const compact_texture *texture;
    uint32_t count, step;
    bool with_parents;
    _Atomic uint64_t squared_error, texels;
} step_trial;

static weir_status try_page(void *context, size_t index, uint32_t thread, weir_error *error) {
    (void)thread;
    step_trial *trial = context;
    const compact_texture *texture = trial->texture;
    weir_tile tile = spread_tile(texture, index, trial->count);
    trial->texels += (uint64_t)content_of_page(texture->pyramid.width, 0, tile.x) *
                     content_of_page(texture->pyramid.height, 0, tile.y);
    if (texture->is_predicted[weir_pyramid_page(&texture->pyramid, tile)])
        return WEIR_OK;
    compact_workspace *work = weir_resize(&texture->baker->heap, NULL, 1, sizeof *work);
    uint64_t squared_error = 0;
    weir_status status =
        work ? weir_compact_try(texture, tile, trial->step, trial->with_parents, work, &squared_error, error)
             : WEIR_OUT_OF_MEMORY(error);
    trial->squared_error += squared_error;
    weir_free(&texture->baker->heap, work);
    return status;
}

/* The mean squared error at the PSNR that was asked for. */
static double allowed_error(const compact_texture *texture) {
    const double OCTAVES_PER_DECIBEL = 0.33219280948873623;
    float psnr = texture->baker->desc.precision.texture_psnr;
    return weir_scale_by_power_of_two(255.0 * 255.0, -OCTAVES_PER_DECIBEL * (psnr > 0 ? psnr : DEFAULT_PSNR));
}

/* In STEP_UNITS. Noise reaches the error at a step of its root times root 12. A smooth image would reach it with a
 * step that ruins its few details, so that is limited, and more so for normals, whose errors a highlight shows. But
 * a JPEG is coded no more finely than it was. */
static void find_step_limits(const compact_texture *texture, double limits[2]) {
    const double LEAST = 0.7, MOST_FOR_COLOR = 2.4, MOST_FOR_OTHERS = 1.5, JPEG_SHARE = 0.8;
    double uniform = sqrt(12 * allowed_error(texture)) * STEP_UNITS;
    double luma_scale = texture->header.channels == COMPACT_CHANNELS ? sqrt(3) : 1;
    double source = fmin(texture->source_step * JPEG_SHARE * luma_scale * STEP_UNITS, 4 * uniform);
    limits[0] = fmax(uniform * LEAST, source);
    limits[1] =
        fmax(uniform * (texture->header.channels == COMPACT_CHANNELS ? MOST_FOR_COLOR : MOST_FOR_OTHERS), source);
}

/* The error grows as about the step to the power of 1.5, until two trials say better. */
static weir_status search_step(step_trial *trial, uint32_t thread, double aim, double tolerance,
                               weir_error *error) {
    double limits[2], last_step = 0, last_ratio = 0;
    find_step_limits(trial->texture, limits);
    for (int i = 0; i < MOST_TRIALS && limits[0] < limits[1]; i++) {
        trial->squared_error = trial->texels = 0;
        WEIR_TRY(weir_parallel_for(trial->texture->baker->parallel, thread, trial->count, try_page, trial, error));
        double step = trial->step,
               mean = (double)trial->squared_error / (double)trial->texels / trial->texture->header.channels;
        double ratio = mean / (aim * allowed_error(trial->texture));
        double slope = i ? (ratio - last_ratio) / (step - last_step) : 1.4 * ratio / step;
        double next = step + (1 - ratio) / fmax(slope, 0.5 * ratio / step + 1e-9);
        trial->step = (uint32_t)WEIR_CLAMP(next, limits[0], limits[1]);
        if (fabs(trial->step - step) <= tolerance * step)
            break;
        last_step = step;
        last_ratio = ratio;
    }
    return WEIR_OK;
}

weir_status weir_compact_choose_roughly(compact_texture *texture, uint32_t thread, weir_error *error) {
    const weir_baked_texture *baked = texture->baked;
    weir_form form = baked->info.format;
    texture->header.channels = form == WEIR_FORM_BC7 ? COMPACT_CHANNELS : 1u + (form == WEIR_FORM_BC5);
    texture->header.has_alpha = weir_compact_has_alpha(baked);
    texture->header.is_srgb = weir_meaning_is_color(baked->info.meaning);
    double limits[2];
    find_step_limits(texture, limits);
    step_trial trial = {texture, WEIR_MIN(sample_count(texture), ROUGH_SAMPLES),
                        (uint32_t)fmax(limits[1] * 0.7, limits[0]), .with_parents = false};
    WEIR_TRY(choose_basis(texture, WEIR_MIN(sample_count(texture), 2 * ROUGH_SAMPLES), error));
    WEIR_TRY(search_step(&trial, thread, 1, 0.25, error));
    texture->rough_step = trial.step;
    return WEIR_OK;
}

weir_status weir_compact_choose_finest_step(compact_texture *texture, uint32_t thread, weir_error *error) {
    step_trial trial = {texture, sample_count(texture), texture->rough_step,
                        .with_parents = weir_level_is_residual(&texture->pyramid, 0)};
    WEIR_TRY(search_step(&trial, thread, trial.count == texture->pyramid.first_page[1] ? EXACT_AIM : SAMPLED_AIM,
                         0.03, error));
    texture->header.step = trial.step;
    return WEIR_OK;
}

bool weir_compact_correct_step(compact_texture *texture) {
    double limits[2], ratio = weir_compact_mean_error(texture, texture->squared_error) / allowed_error(texture);
    find_step_limits(texture, limits);
    uint32_t step = (uint32_t)fmax(texture->header.step / fmax(ratio * ratio, 1), limits[0]);
    if (step >= texture->header.step)
        return false;
    texture->header.step = step;
    return true;
}
