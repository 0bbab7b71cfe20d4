/* Compresses the tokens that a compact codec's encoder has listed; see entropy/coder.h. */
#ifndef WEIR_BAKE_TOKENS_H
#define WEIR_BAKE_TOKENS_H

#include "entropy/coder.h"

typedef struct weir_tokens {
    const weir_priors *priors;
    uint32_t *first, *end;
    weir_model *models; /* workspace */
} weir_tokens;

/* Shown every page's tokens, on any thread. The program that trains the priors is one. */
typedef struct weir_token_observer {
    void (*see)(void *user, const weir_tokens *tokens);
    void *user;
} weir_token_observer;

/* About how many bits they would take. */
uint32_t weir_tokens_measure(const weir_tokens *tokens);

/* Overwrites the tokens. `*size` is the room at `to`, and then the size. False if they do not fit. */
bool weir_tokens_compress(const weir_tokens *tokens, weir_token_observer observer, uint8_t *to, size_t *size);

#endif
