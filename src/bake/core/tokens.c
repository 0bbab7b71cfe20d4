/* The models adapt in the decoder's order, and rANS encodes in the reverse. So a first pass replaces each token by
 * its range. The state starts at 0, which costs nothing to store. */
#include "bake/core/tokens.h"

#include "base/fields.h"

static inline uint32_t raw_bits(uint32_t token) {
    return weir_bit_length(token & WEIR_TOKEN_VALUE) - 1;
}

/* The start of a symbol's range, times WEIR_CERTAIN, plus its frequency. */
static inline uint32_t take_range(weir_model *models, int rate, uint32_t token) {
    weir_model *model = &models[(token & WEIR_TOKEN_VALUE) / WEIR_SYMBOLS];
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

/* Which tokens are raw cannot be predicted, so each updates a model without a branch: for those, the spare one. */
static void find_ranges(const weir_tokens *tokens) {
    weir_model *models = tokens->models;
    const int rate = tokens->priors->rate;
    const uint32_t spare = tokens->priors->count * WEIR_SYMBOLS;
    weir_models_init(tokens->priors, models);
    for (uint32_t *token = tokens->first, *end = tokens->end; token < end; token++) {
        uint32_t raw = (uint32_t)((int32_t)*token >> 31);
        uint32_t range = take_range(models, rate, (*token & ~raw) | (spare & raw));
        *token = (*token & (raw | WEIR_TOKEN_SECOND_STREAM)) | (range & ~raw);
    }
}

/* A stream that is being written backwards from its end. */
typedef struct stream_writer {
    uint64_t state;
    uint32_t *words;
} stream_writer;

bool weir_tokens_compress(const weir_tokens *tokens, weir_token_observer observer, uint8_t *to, size_t *size) {
    enum { MOST_WORDS = (1 << 16) / sizeof(uint32_t) };
    if (observer.see)
        observer.see(observer.user, tokens);
    find_ranges(tokens);
    /* No token makes more than a word, so the first stream's can take the place of those that are done. */
    uint32_t second_words[MOST_WORDS], *const ends[2] = {tokens->end, second_words + MOST_WORDS};
    stream_writer writers[2] = {{0, ends[0]}, {0, ends[1]}};
    for (const uint32_t *next = tokens->end, *first = tokens->first; next > first;) {
        uint32_t token = *--next, value = token & WEIR_TOKEN_VALUE, raw = (uint32_t)((int32_t)token >> 31);
        stream_writer *writer = &writers[(token & WEIR_TOKEN_SECOND_STREAM) != 0];
        uint32_t bits = (raw_bits(token) & raw) | (WEIR_PROBABILITY_BITS & ~raw);
        uint32_t frequency = (1 & raw) | (value % WEIR_CERTAIN & ~raw);
        uint32_t start = ((value ^ 1u << bits) & raw) | (value / WEIR_CERTAIN & ~raw);
        uint64_t state = writer->state;
        assert(frequency > 0);
        if (state >> 32 >> (32 - bits) >= frequency) {
            if (writer->words == second_words)
                return false;
            *--writer->words = (uint32_t)state;
            state >>= 32;
        }
        writer->state = (state / frequency << bits) + state % frequency + start;
    }
    weir_fields fields = weir_fields_write(to, *size);
    uint16_t stream_bytes = 0;
    assert(tokens->priors->streams <= WEIR_COUNT(writers));
    for (uint32_t i = 0; i < tokens->priors->streams; i++) {
        size_t start = fields.at;
        weir_field_bytes(&fields, &writers[i].state,
                         writers[i].state ? 8 - (size_t)__builtin_clzll(writers[i].state) / 8 : 0);
        weir_field_bytes(&fields, writers[i].words, (size_t)(ends[i] - writers[i].words) * sizeof(uint32_t));
        stream_bytes = (uint16_t)(fields.at - start);
    }
    if (tokens->priors->streams > 1)
        WEIR_FIELD(&fields, stream_bytes);
    *size = fields.failed ? *size : fields.at;
    return !fields.failed;
}
