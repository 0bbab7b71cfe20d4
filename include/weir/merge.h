/* Joining packs without baking again, in the `weir_bake` library. */
#ifndef WEIR_MERGE_H
#define WEIR_MERGE_H

#include <weir/bake.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_merge_desc {
    /* Paths of packs, whose assets keep their order, names and coordinates. Or else of all the shards of one bake,
     * in any order, which give the pack that the whole bake would have. */
    const char *const *inputs;
    size_t input_count;
    const char *output; /* it may be the first input only with `removed` or `replace` */
    uint32_t threads;   /* default: one per core; it never changes the pack's bytes */
    weir_allocator allocator;
    /* Warned of assets that share a name, and of each input whose up axis differs from the first's, which the
     * result takes. */
    weir_log log;
    weir_progress progress;
    /* The names of assets to leave out, with all that only they use. Every asset of such a name goes. It is an
     * error if a name matches none, or if no asset is left. */
    const char *const *removed;
    size_t removed_count;
    /* An asset takes the place of the one with its name in an earlier input. It is an error if either input has
     * that name twice. */
    bool replace;
    /* WEIR_QUALITY_COMPACT converts the inputs that are not yet so, or all of them if a precision is given. That
     * takes about as long as a bake. Default: pages are kept as they are. */
    weir_quality quality;
    weir_precision precision;
} weir_merge_desc;

/* Blocks until the pack is written. Every page that is kept is checked, and stored once however many inputs have
 * it. On failure, whatever was at `output` is untouched. `info` is optional. */
WEIR_API weir_status weir_merge(const weir_merge_desc *desc, weir_pack_info *info, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
