/* Trains the priors of a compact codec, and prints them as the body of its table:
 *
 *     weir-train-priors geometry|texture SCRATCH.weir INPUT... >src/geometry/compact_priors.inc
 *
 * It bakes each input, and counts the symbols of each context. A prior matters only until its model has adapted, so
 * a page counts for no more than so many symbols in any context. No input counts for more than so many pages.
 * docs/compact.md lists the inputs that the built-in priors come from. New priors change the format. */
#include "bake/bake.h"
#include "base/thread.h"
#include "geometry/compact_group.h"

#include <stdio.h>

enum { MOST_CONTEXTS = 1024, SYMBOLS_PER_PAGE = 256, PAGES_PER_INPUT = 40 };

/* In any context, every symbol keeps at least this frequency. */
enum { LEAST_FREQUENCY = 8, COMMON_FREQUENCY = 512 };

typedef struct tally {
    weir_lock lock;
    bool wants_geometry;
    uint32_t contexts, pages;
    /* In 65,536ths, so that the order of the pages is no matter. */
    uint64_t input[MOST_CONTEXTS][WEIR_SYMBOLS];
    uint32_t page[MOST_CONTEXTS][WEIR_SYMBOLS];
    double all[MOST_CONTEXTS][WEIR_SYMBOLS];
} tally;

static void count_page(void *user, const weir_tokens *tokens) {
    tally *counts = user;
    if ((tokens->priors->rows == weir_geometry_priors) != counts->wants_geometry)
        return;
    weir_lock_acquire(&counts->lock);
    counts->contexts = tokens->priors->count;
    counts->pages++;
    memset(counts->page, 0, sizeof counts->page);
    for (const uint32_t *token = tokens->first; token < tokens->end; token++)
        if (!(*token & WEIR_TOKEN_RAW))
            counts->page[(*token & WEIR_TOKEN_VALUE) / WEIR_SYMBOLS][*token % WEIR_SYMBOLS]++;
    for (uint32_t context = 0; context < counts->contexts; context++) {
        uint64_t total = 0;
        for (int symbol = 0; symbol < WEIR_SYMBOLS; symbol++)
            total += counts->page[context][symbol];
        for (int symbol = 0; symbol < WEIR_SYMBOLS; symbol++)
            counts->input[context][symbol] += ((uint64_t)counts->page[context][symbol] << 16) * SYMBOLS_PER_PAGE /
                                              WEIR_MAX(total, SYMBOLS_PER_PAGE);
    }
    weir_lock_release(&counts->lock);
}

static void end_input(tally *counts) {
    double weight = (double)PAGES_PER_INPUT / WEIR_MAX(counts->pages, PAGES_PER_INPUT) / (1 << 16);
    for (uint32_t context = 0; context < counts->contexts; context++)
        for (int symbol = 0; symbol < WEIR_SYMBOLS; symbol++)
            counts->all[context][symbol] += (double)counts->input[context][symbol] * weight;
    memset(counts->input, 0, sizeof counts->input);
    counts->pages = 0;
}

/* Frequencies keep few significant bits, so that the table compresses. The commonest makes up the difference. */
static void print_prior(const double seen[WEIR_SYMBOLS]) {
    const double UNSEEN = 0.05;
    double total = UNSEEN * WEIR_SYMBOLS;
    for (int symbol = 0; symbol < WEIR_SYMBOLS; symbol++)
        total += seen[symbol];
    int frequencies[WEIR_SYMBOLS], commonest = 0, left = WEIR_CERTAIN;
    for (int symbol = 0; symbol < WEIR_SYMBOLS; symbol++) {
        double share = fmax((seen[symbol] + UNSEEN) / total * WEIR_CERTAIN, LEAST_FREQUENCY);
        double step = ldexp(1, ilogb(share) - (share > COMMON_FREQUENCY ? 2 : 0));
        left -= frequencies[symbol] = (int)(round(share / step) * step);
        commonest = seen[symbol] > seen[commonest] ? symbol : commonest;
    }
    frequencies[commonest] += left;
    printf("{0");
    for (int symbol = 0; symbol + 1 < WEIR_SYMBOLS; symbol++)
        printf(",%d", frequencies[symbol]);
    puts("},");
}

int main(int argc, char **argv) {
    static tally counts;
    counts.wants_geometry = argc > 1 && strcmp(argv[1], "geometry") == 0;
    if (argc < 4 || (!counts.wants_geometry && strcmp(argv[1], "texture") != 0)) {
        fputs("usage: weir-train-priors geometry|texture SCRATCH.weir INPUT...\n", stderr);
        return 2;
    }
    weir_lock_init(&counts.lock);
    for (int i = 3; i < argc; i++) {
        const char *input = argv[i];
        weir_bake_desc desc = {
            .inputs = &input, .input_count = 1, .output = argv[2], .quality = WEIR_QUALITY_COMPACT};
        weir_error error;
        if (weir_bake_observed(&desc, (weir_token_observer){count_page, &counts}, NULL, &error) != WEIR_OK) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        end_input(&counts);
    }
    puts("/* Written by weir-train-priors. Each line is a context's weir_prior. */");
    for (uint32_t context = 0; context < counts.contexts; context++)
        print_prior(counts.all[context]);
    return counts.contexts && fflush(stdout) == 0 ? 0 : 1;
}
