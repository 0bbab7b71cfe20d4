/* A plane holds the principal components of what the other leaves, so the second also corrects the first's block
 * errors. After each is compressed, the decoder is fitted again by least squares to the latents as they decode. All
 * of that works on covariances, and only the kernels touch texels. */
#include "bake/joint/planes.h"

#include "bake/joint/linear_algebra.h"
#include "base/common.h"

#include <math.h>

/* A component with less variance is only rounding, and one with little is stretched no more than this. */
static const double LEAST_VARIANCE = 0.1, MOST_STRETCH = 8;
/* A fourth component costs the other three some of BC7's bits. */
static const double LEAST_FOURTH_VARIANCE = 2;
/* Added to the latents' variances, it keeps weights small where latents are nearly alike. */
static const double RIDGE = 0.05;

static size_t texel_count(const weir_plane_fit *fit) {
    return (size_t)fit->width * fit->height;
}

static double mean(const weir_plane_fit *fit, int variable) {
    return (double)fit->moments.sums[variable] / (double)texel_count(fit);
}

static double covariance(const weir_plane_fit *fit, int a, int b) {
    int64_t count = (int64_t)texel_count(fit);
    return (double)(fit->moments.products[a][b] * count - fit->moments.sums[a] * fit->moments.sums[b]) /
           (double)(count * count);
}

static uint32_t latents_of(uint32_t plane) {
    return 15u << (WEIR_MAP_VARIABLES + 4 * plane);
}

static int list_bits(uint32_t mask, int numbers[WEIR_VARIABLES]) {
    int count = 0;
    for (; mask; mask &= mask - 1)
        numbers[count++] = __builtin_ctz(mask);
    return count;
}

static void measure(weir_plane_fit *fit, uint32_t changed) {
    const uint32_t *sources[WEIR_MIX_SOURCES];
    memcpy(sources, fit->maps, sizeof fit->maps);
    memcpy(sources + WEIR_JOINT_MAPS, fit->latents, sizeof fit->latents);
    fit->known |= changed;
    WEIR_KERNEL_PICK(weir_moments_update, fit->simd)(sources, texel_count(fit), changed, fit->known, &fit->moments);
    for (uint32_t left = changed; left; left &= left - 1)
        if (covariance(fit, __builtin_ctz(left), __builtin_ctz(left)) == 0)
            fit->known &= ~(left & -left);
}

static void fit_decoder(weir_plane_fit *fit) {
    int latents[WEIR_VARIABLES], channels[WEIR_VARIABLES];
    weir_symmetric gram;
    gram.side = list_bits(fit->known >> WEIR_MAP_VARIABLES, latents);
    for (int i = 0; i < gram.side; i++)
        for (int j = 0; j <= i; j++)
            gram.at[i][j] = covariance(fit, WEIR_MAP_VARIABLES + latents[i], WEIR_MAP_VARIABLES + latents[j]) +
                            RIDGE * (i == j);
    weir_symmetric_factor(&gram);
    memset(fit->weights, 0, sizeof fit->weights);
    memset(fit->errors, 0, sizeof fit->errors);
    for (int n = list_bits(fit->known & fit->channels, channels); n--;) {
        int channel = channels[n];
        double shared[WEIR_LATENTS], weights[WEIR_LATENTS];
        for (int i = 0; i < gram.side; i++)
            weights[i] = shared[i] = covariance(fit, channel, WEIR_MAP_VARIABLES + latents[i]);
        weir_symmetric_solve(&gram, weights);
        fit->errors[channel] = covariance(fit, channel, channel);
        for (int i = 0; i < gram.side; i++) {
            fit->weights[channel][latents[i]] = weights[i];
            fit->errors[channel] -= weights[i] * shared[i];
        }
    }
}

void weir_plane_fit_start(weir_plane_fit *fit) {
    fit->known = 0;
    measure(fit, fit->channels);
    fit_decoder(fit);
}

void weir_plane_fit_remove(weir_plane_fit *fit, uint32_t plane) {
    fit->known &= ~latents_of(plane);
    fit_decoder(fit);
}

/* What is left of each listed channel once the known latents have had their say, weighted by its importance. */
static void measure_residuals(const weir_plane_fit *fit, const int *channels, weir_symmetric *residuals) {
    int latents[WEIR_VARIABLES], count = list_bits(fit->known >> WEIR_MAP_VARIABLES, latents);
    /* The covariance of each residual with each latent. */
    double shared[WEIR_MAP_VARIABLES][WEIR_LATENTS];
    for (int i = 0; i < residuals->side; i++) {
        for (int k = 0; k < count; k++) {
            shared[i][k] = covariance(fit, channels[i], WEIR_MAP_VARIABLES + latents[k]);
            for (int l = 0; l < count; l++)
                shared[i][k] -= fit->weights[channels[i]][latents[l]] *
                                covariance(fit, WEIR_MAP_VARIABLES + latents[l], WEIR_MAP_VARIABLES + latents[k]);
        }
    }
    for (int i = 0; i < residuals->side; i++) {
        for (int j = 0; j <= i; j++) {
            double value = covariance(fit, channels[i], channels[j]);
            for (int k = 0; k < count; k++)
                value -= fit->weights[channels[i]][latents[k]] *
                             covariance(fit, channels[j], WEIR_MAP_VARIABLES + latents[k]) +
                         fit->weights[channels[j]][latents[k]] * shared[i][k];
            residuals->at[i][j] = residuals->at[j][i] =
                value * sqrt(fit->importance[channels[i] / 4] * fit->importance[channels[j] / 4]);
        }
    }
}

/* Each latent as a combination of variables. Returns how many have any variance. */
static int find_components(const weir_plane_fit *fit, uint32_t mask, int most, double axes[4][WEIR_VARIABLES]) {
    int channels[WEIR_VARIABLES] = {0}, count = 0;
    weir_symmetric residuals;
    residuals.side = list_bits(mask & fit->channels & fit->known, channels);
    measure_residuals(fit, channels, &residuals);
    double vectors[WEIR_MATRIX_SIDE][WEIR_MATRIX_SIDE];
    weir_symmetric_diagonalise(&residuals, vectors);
    for (; count < WEIR_MIN(most, residuals.side) &&
           residuals.at[count][count] > (count < 3 ? LEAST_VARIANCE : LEAST_FOURTH_VARIANCE);
         count++) {
        for (int i = 0; i < residuals.side; i++) {
            double share = vectors[count][i] * sqrt(fit->importance[channels[i] / 4]);
            axes[count][channels[i]] = share;
            for (int latent = 0; latent < WEIR_LATENTS; latent++)
                if (fit->known >> (WEIR_MAP_VARIABLES + latent) & 1)
                    axes[count][WEIR_MAP_VARIABLES + latent] -= share * fit->weights[channels[i]][latent];
        }
    }
    return count;
}

/* The first component goes to green, for which BC1 has a bit more. */
static int channel_of_component(int component) {
    return component < 2 ? 1 - component : component;
}

static weir_mix make_mix(const weir_plane_fit *fit, double axes[4][WEIR_VARIABLES], const double stretches[4]) {
    weir_mix mix = {0};
    for (int source = 0; source < WEIR_MIX_SOURCES; source++) {
        bool used = false;
        for (int i = 0; i < 16; i++) {
            double weight = axes[i / 4][4 * source + i % 4] * stretches[i / 4] * (1 << WEIR_MIX_BITS);
            int16_t *rounded = &mix.weights[mix.source_count][channel_of_component(i / 4)][i % 4];
            *rounded = (int16_t)floor(WEIR_CLAMP(weight, -INT16_MAX, INT16_MAX) + 0.5);
            used |= *rounded != 0;
        }
        if (used)
            mix.sources[mix.source_count++] =
                source < WEIR_JOINT_MAPS ? fit->maps[source] : fit->latents[source - WEIR_JOINT_MAPS];
    }
    return mix;
}

/* The encoders weigh all channels alike, so latents are stretched nearly alike. None reaches 0 or 255, which BC7
 * would spend bits to keep in alpha. */
static void project(const weir_plane_fit *fit, double axes[4][WEIR_VARIABLES], int count, bool is_bc1,
                    uint32_t *to) {
    const double SPAN = 252, ONE = 1 << WEIR_MIX_BITS;
    double stretches[4] = {1, 1, 1, 1}, spans[4], widest = SPAN / MOST_STRETCH;
    int32_t low[4], high[4];
    weir_mix mix = make_mix(fit, axes, stretches);
    WEIR_KERNEL_PICK(weir_mix_range, fit->simd)(&mix, texel_count(fit), low, high);
    for (int i = 0; i < 4; i++) {
        spans[i] = fmax((high[channel_of_component(i)] - low[channel_of_component(i)]) / ONE, SPAN / MOST_STRETCH);
        widest = fmax(widest, spans[i]);
    }
    for (int i = 0; i < 4; i++)
        stretches[i] = SPAN / widest * (is_bc1 ? 1 : sqrt(sqrt(widest / spans[i])));
    weir_mix stretched = make_mix(fit, axes, stretches);
    for (int i = 0; i < 4; i++) {
        /* Its mean is known exactly, whatever rounding did to the weights. */
        int c = channel_of_component(i);
        double plain_mean = 0, stretched_mean = 0;
        for (uint32_t left = fit->known; left; left &= left - 1) {
            int v = __builtin_ctz(left);
            plain_mean += floor(axes[i][v] * ONE + 0.5) * mean(fit, v);
            stretched_mean +=
                floor(WEIR_CLAMP(axes[i][v] * stretches[i] * ONE, -INT16_MAX, INT16_MAX) + 0.5) * mean(fit, v);
        }
        double centre = stretched_mean + (((double)low[c] + high[c]) / 2 - plain_mean) * stretches[i];
        stretched.offsets[c] = (int32_t)(i < count ? 127.5 * ONE - centre : 255 * ONE);
    }
    WEIR_KERNEL_PICK(weir_mix_texels, fit->simd)(&stretched, texel_count(fit), to);
}

void weir_plane_fit_add(weir_plane_fit *fit, uint32_t plane, weir_form form, uint32_t channels) {
    fit->known &= ~latents_of(plane);
    double axes[4][WEIR_VARIABLES] = {0};
    int count = find_components(fit, channels, form == WEIR_FORM_BC1 ? 3 : 4, axes);
    project(fit, axes, count, form == WEIR_FORM_BC1, fit->latents[plane]);
    weir_codec_desc codec = {weir_form_describe(form)->block_format, fit->width, fit->height, .effort = fit->effort,
                             .simd = fit->simd};
    weir_codec_encode(&codec, fit->latents[plane], fit->blocks[plane], NULL);
    weir_codec_decode(&codec, fit->blocks[plane], fit->latents[plane], NULL);
    uint32_t used = 0;
    for (int i = 0; i < count; i++)
        used |= 1u << (WEIR_MAP_VARIABLES + 4 * plane + (uint32_t)channel_of_component(i));
    measure(fit, used);
    fit_decoder(fit);
}

weir_joint_map weir_plane_fit_map(const weir_plane_fit *fit, uint32_t map) {
    const double(*weights)[WEIR_LATENTS] = fit->weights + 4 * map;
    double largest = 0;
    for (int i = 0; i < 4 * WEIR_LATENTS; i++)
        largest = fmax(largest, fabs(weights[i / WEIR_LATENTS][i % WEIR_LATENTS]));
    weir_joint_map rounded = {.shift = WEIR_JOINT_MOST_SHIFT};
    while (rounded.shift && largest * (1 << (WEIR_JOINT_WEIGHT_BITS + rounded.shift)) > INT8_MAX)
        rounded.shift--;
    double one = 1 << (WEIR_JOINT_WEIGHT_BITS + rounded.shift);
    for (int c = 0; c < 4; c++) {
        int channel = 4 * (int)map + c;
        double offset = fit->channels >> channel & 1 ? mean(fit, channel) : fit->maps[map][0] >> 8 * c & 255;
        for (int latent = 0; latent < WEIR_LATENTS; latent++) {
            double weight = floor(WEIR_CLAMP(weights[c][latent] * one, -INT8_MAX, INT8_MAX) + 0.5);
            rounded.weights[latent / 4][c][latent % 4] = (int8_t)weight;
            if (weight != 0)
                offset -= weight / one * (mean(fit, WEIR_MAP_VARIABLES + latent) - 128);
        }
        rounded.offsets[c] = (int16_t)floor(offset * (1 << WEIR_JOINT_OFFSET_BITS) + 0.5);
    }
    return rounded;
}
