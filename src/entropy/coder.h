/* The entropy coder of compact pages: rANS (Duda, "Asymmetric numeral systems", 2013) over adaptive models of 16
 * symbols, each of which is two SIMD registers of cumulative frequencies. Every page starts from trained priors.
 *
 * A codec is written once, with calls that take the value to encode and return the value that was coded. A file
 * that defines WEIR_ENCODING as 1 before its includes gets the encoder, which only lists tokens for
 * bake/core/tokens.h to compress. Any other gets the decoder, which ignores the values that it is given. */
#ifndef WEIR_ENTROPY_CODER_H
#define WEIR_ENTROPY_CODER_H

#include "base/common.h"

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#else
#include <arm_neon.h>
#endif

#ifndef WEIR_ENCODING
#define WEIR_ENCODING 0
#endif

#define CODER_INLINE static inline __attribute__((always_inline))

enum {
    WEIR_SYMBOLS = 16,
    WEIR_PROBABILITY_BITS = 15,
    WEIR_CERTAIN = 1 << WEIR_PROBABILITY_BITS,
    WEIR_MOST_RAW_BITS = 26 /* that one call encodes */
};

/* The frequency of each symbol but the last, which has the rest of WEIR_CERTAIN, after a 0. */
typedef int16_t weir_prior[WEIR_SYMBOLS];

/* A codec's contexts. */
typedef struct weir_priors {
    const weir_prior *rows;
    uint32_t count;
    int rate; /* a model moves towards each symbol by 2 to the minus this */
    /* 1 or 2. A codec whose symbols do not depend on the last can deal them to two streams, which decode at once.
     */
    uint32_t streams;
} weir_priors;

typedef int16_t short8 __attribute__((vector_size(16)));

/* An array of models has one more than there are contexts, so that a 0 follows the last symbol of each. */
typedef union weir_model {
    short8 halves[2];
    uint16_t starts[WEIR_SYMBOLS];
} weir_model;

#define WEIR_LOW_SYMBOLS ((short8){0, 1, 2, 3, 4, 5, 6, 7})

CODER_INLINE short8 weir_running_sums(short8 values) {
    const short8 zeros = {0};
    values += __builtin_shufflevector(zeros, values, 7, 8, 9, 10, 11, 12, 13, 14);
    values += __builtin_shufflevector(zeros, values, 6, 7, 8, 9, 10, 11, 12, 13);
    return values + __builtin_shufflevector(zeros, values, 4, 5, 6, 7, 8, 9, 10, 11);
}

static inline void weir_models_init(const weir_priors *priors, weir_model *models) {
    for (uint32_t i = 0; i < priors->count; i++) {
        weir_model prior;
        memcpy(&prior, priors->rows[i], sizeof prior);
        models[i].halves[0] = weir_running_sums(prior.halves[0]);
        models[i].halves[1] = weir_running_sums(prior.halves[1]) + models[i].halves[0][7];
    }
    memset(&models[priors->count], 0, sizeof *models);
}

CODER_INLINE uint32_t weir_model_start(const weir_model *model, uint32_t symbol) {
    uint16_t start;
    memcpy(&start, (const char *)model + symbol * sizeof start, sizeof start);
    return start;
}

CODER_INLINE uint32_t weir_model_frequency(const weir_model *model, uint32_t symbol) {
    return (weir_model_start(model, symbol + 1) - weir_model_start(model, symbol)) % WEIR_CERTAIN;
}

/* The masks mark the symbols after the one that was seen. No frequency falls below 1. */
CODER_INLINE void weir_model_adapt(weir_model *model, short8 low_after, short8 high_after, int rate) {
    const int16_t top = WEIR_CERTAIN - WEIR_SYMBOLS;
    model->halves[0] += (WEIR_LOW_SYMBOLS + (low_after & top) - model->halves[0]) >> rate;
    model->halves[1] += (WEIR_LOW_SYMBOLS + 8 + (high_after & top) - model->halves[1]) >> rate;
}

/* A token is a context times 16 plus a symbol; or WEIR_TOKEN_RAW, and some bits below a leading 1. */
#define WEIR_TOKEN_RAW 0x80000000u
#define WEIR_TOKEN_SECOND_STREAM 0x40000000u
#define WEIR_TOKEN_VALUE (WEIR_TOKEN_SECOND_STREAM - 1)

typedef struct weir_rans_stream {
    uint64_t state;
    const uint8_t *next, *end;
} weir_rans_stream;

typedef struct weir_coder {
    /* When decoding: */
    weir_rans_stream streams[2];
    weir_model *models;
    int rate;
    /* When encoding, with room for the most that the page can have, and one more: */
    uint32_t *token;
} weir_coder;

/* The state comes first, in as many bytes as leave whole words. */
CODER_INLINE weir_rans_stream weir_rans_start(const uint8_t *bytes, size_t size) {
    size_t first = size <= 8 ? size : 5 + (size - 5) % 4;
    uint64_t state = 0;
    for (size_t i = 0; i < first; i++)
        state |= (uint64_t)bytes[i] << 8 * i;
    return (weir_rans_stream){state, bytes + first, bytes + size};
}

/* Two streams are followed by the size of the second, in two bytes. */
CODER_INLINE weir_coder weir_decoder_start(const uint8_t *bytes, size_t size, const weir_priors *priors,
                                           weir_model *models) {
    size_t second = 0;
    if (priors->streams > 1 && size >= 2) {
        size -= 2;
        second = WEIR_MIN((size_t)(bytes[size] | bytes[size + 1] << 8), size);
    }
    weir_models_init(priors, models);
    return (weir_coder){{weir_rans_start(bytes, size - second), weir_rans_start(bytes + size - second, second)},
                        models,
                        priors->rate,
                        NULL};
}

/* Whether the bytes held just what has been decoded. */
CODER_INLINE bool weir_decoder_is_spent(const weir_coder *coder) {
    const weir_rans_stream *streams = coder->streams;
    return !streams[0].state && streams[0].next == streams[0].end && !streams[1].state &&
           streams[1].next == streams[1].end;
}

CODER_INLINE void weir_rans_refill(weir_rans_stream *stream) {
    if (__builtin_expect(stream->state >> 32 == 0, false) && stream->next != stream->end) {
        uint32_t word;
        memcpy(&word, stream->next, sizeof word);
        stream->next += sizeof word;
        stream->state = stream->state << 32 | word;
    }
}

CODER_INLINE uint32_t weir_symbol_before(short8 low_after, short8 high_after) {
#ifdef __SSE2__
    int after = _mm_movemask_epi8(_mm_packs_epi16((__m128i)low_after, (__m128i)high_after));
    return (uint32_t)__builtin_ctz(((unsigned)after >> 1) | 1u << (WEIR_SYMBOLS - 1));
#elif defined(__wasm_simd128__)
    uint32_t after = wasm_i8x16_bitmask(wasm_i8x16_narrow_i16x8((v128_t)low_after, (v128_t)high_after));
    return (uint32_t)(WEIR_SYMBOLS - 1 - __builtin_popcount(after));
#else
    return (uint32_t)(WEIR_SYMBOLS - 1 + vaddvq_s16(low_after + high_after));
#endif
}

CODER_INLINE uint32_t code_symbol_in(weir_coder *coder, int stream, uint32_t context, uint32_t symbol) {
    if (WEIR_ENCODING) {
        assert(symbol < WEIR_SYMBOLS);
        *coder->token++ = (stream ? WEIR_TOKEN_SECOND_STREAM : 0) | (context * WEIR_SYMBOLS + symbol);
        return symbol;
    }
    weir_rans_stream *from = &coder->streams[stream];
    weir_model *model = &coder->models[context];
    uint32_t slot = from->state % WEIR_CERTAIN;
    short8 low_after = model->halves[0] > (int16_t)slot, high_after = model->halves[1] > (int16_t)slot;
    symbol = weir_symbol_before(low_after, high_after);
    from->state = weir_model_frequency(model, symbol) * (from->state >> WEIR_PROBABILITY_BITS) +
                  (slot - weir_model_start(model, symbol));
    weir_model_adapt(model, low_after, high_after, coder->rate);
    weir_rans_refill(from);
    return symbol;
}

/* Bits that are all equally likely. Decoding takes up to 31. */
CODER_INLINE uint32_t code_bits_in(weir_coder *coder, int stream, uint32_t count, uint32_t value) {
    if (WEIR_ENCODING) {
        assert(count <= WEIR_MOST_RAW_BITS);
        value &= (1u << count) - 1;
        *coder->token = WEIR_TOKEN_RAW | (stream ? WEIR_TOKEN_SECOND_STREAM : 0) | 1u << count | value;
        coder->token += count != 0;
        return value;
    }
    weir_rans_stream *from = &coder->streams[stream];
    value = (uint32_t)from->state & ((1u << count) - 1);
    from->state >>= count;
    weir_rans_refill(from);
    return value;
}

CODER_INLINE uint32_t code_symbol(weir_coder *coder, uint32_t context, uint32_t symbol) {
    return code_symbol_in(coder, 0, context, symbol);
}

CODER_INLINE uint32_t code_bits(weir_coder *coder, uint32_t count, uint32_t value) {
    return code_bits_in(coder, 0, count, value);
}

/* For a value below 2^31. */
CODER_INLINE uint32_t weir_bit_length(uint32_t value) {
    return 31 - (uint32_t)__builtin_clz(2 * value + 1);
}

/* The length of the magnitude as a symbol, and then the sign and the bits below the highest. It takes three tokens
 * at most. A magnitude is below 2^26 when encoding, and 2^30 when decoding. */
CODER_INLINE int32_t code_signed(weir_coder *coder, uint32_t context, int32_t value) {
    enum { LONG = WEIR_SYMBOLS - 1 };
    uint32_t magnitude = (uint32_t)(value < 0 ? -value : value), wanted = weir_bit_length(magnitude);
    uint32_t length = code_symbol(coder, context, WEIR_MIN(wanted, LONG));
    if (__builtin_expect(length == LONG, false))
        length += code_bits(coder, 4, wanted - LONG);
    uint32_t bits = code_bits(coder, length, 2 * magnitude + (value < 0));
    int32_t sign = -(int32_t)(bits & 1);
    return ((int32_t)((1u << length | bits) >> 1) ^ sign) - sign;
}

#endif
