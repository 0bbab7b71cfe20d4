/* The models adapt in the decoder's order, and rANS encodes in the reverse. So a first pass replaces each symbol by
 * its range. The state starts at 0, which costs nothing to store. */
#include "bake/core/tokens.h"

static inline uint32_t raw_bits(uint32_t token) {
    return (token & ~WEIR_TOKEN_RAW) >> WEIR_MOST_RAW_BITS;
}

/* The start of a symbol's range, times WEIR_CERTAIN, plus its frequency. */
static inline uint32_t take_range(weir_model *models, int rate, uint32_t token) {
    weir_model *model = &models[token / WEIR_SYMBOLS];
    uint32_t symbol = token % WEIR_SYMBOLS;
    uint32_t range = weir_model_start(model, symbol) * WEIR_CERTAIN + weir_model_frequency(model, symbol);
    weir_model_adapt(model, WEIR_LOW_SYMBOLS > (int16_t)symbol, WEIR_LOW_SYMBOLS + 8 > (int16_t)symbol, rate);
    return range;
}

uint32_t weir_tokens_measure(const weir_tokens *tokens) {
    enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };
    weir_models_init(tokens->priors, tokens->models);
    uint64_t sum = 0;
    for (const uint32_t *token = tokens->first; token < tokens->end; token++) {
        if (*token & WEIR_TOKEN_RAW) {
            sum += (uint64_t)raw_bits(*token) << FLOAT_FRACTION_BITS;
            continue;
        }
        /* A float's bits are nearly its logarithm. */
        float frequency = (float)(take_range(tokens->models, tokens->priors->rate, *token) % WEIR_CERTAIN);
        uint32_t logarithm;
        memcpy(&logarithm, &frequency, sizeof logarithm);
        sum += ((uint32_t)(FLOAT_BIAS + WEIR_PROBABILITY_BITS) << FLOAT_FRACTION_BITS) - logarithm;
    }
    return (uint32_t)(sum >> FLOAT_FRACTION_BITS);
}

bool weir_tokens_compress(const weir_tokens *tokens, weir_token_observer observer, uint8_t *to, size_t *size) {
    if (observer.see)
        observer.see(observer.user, tokens);
    weir_model *models = tokens->models;
    const int rate = tokens->priors->rate;
    weir_models_init(tokens->priors, models);
    for (uint32_t *token = tokens->first, *end = tokens->end; token < end; token++)
        if (!(*token & WEIR_TOKEN_RAW))
            *token = take_range(models, rate, *token);

    /* No token makes more than a word, so the words can take the place of those that are done. */
    uint32_t *words = tokens->end;
    uint64_t state = 0;
    for (const uint32_t *next = tokens->end, *first = tokens->first; next > first;) {
        uint32_t token = *--next;
        bool is_raw = token & WEIR_TOKEN_RAW;
        uint32_t bits = is_raw ? raw_bits(token) : WEIR_PROBABILITY_BITS;
        uint32_t frequency = is_raw ? 1 : token % WEIR_CERTAIN;
        if (state >> 32 >> (32 - bits) >= frequency) {
            *--words = (uint32_t)state;
            state >>= 32;
        }
        if (is_raw)
            state = state << bits | token % (1u << WEIR_MOST_RAW_BITS);
        else
            state = (state / frequency << WEIR_PROBABILITY_BITS) + state % frequency + token / WEIR_CERTAIN;
    }
    size_t first_bytes = state ? 8 - (size_t)__builtin_clzll(state) / 8 : 0;
    size_t word_bytes = (size_t)(tokens->end - words) * sizeof *words;
    if (first_bytes + word_bytes > *size)
        return false;
    memcpy(to, &state, first_bytes);
    memcpy(to + first_bytes, words, word_bytes);
    *size = first_bytes + word_bytes;
    return true;
}
