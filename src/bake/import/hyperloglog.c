/* HyperLogLog (Flajolet, Fusy, Gandouet and Meunier 2007). A key's hash picks a register, which keeps the longest
 * run of leading zeros that it has seen. The standard error is 1.04 over the root of the registers, or 0.8%. */
#include "bake/import/hyperloglog.h"

#include <math.h>

void weir_hyperloglog_add(weir_hyperloglog *sketch, uint32_t tag, const void *bytes, size_t size) {
    weir_hash hash = weir_hash_bytes(tag, bytes, size);
    uint8_t *kept = &sketch->ranks[hash.low >> (64 - WEIR_HYPERLOGLOG_BITS)];
    uint8_t rank = (uint8_t)(__builtin_clzll(hash.high | 2) + 1);
    *kept = WEIR_MAX(*kept, rank);
    sketch->added++;
}

void weir_hyperloglog_join(weir_hyperloglog *restrict sketch, const weir_hyperloglog *restrict added) {
    for (size_t i = 0; i < WEIR_HYPERLOGLOG_REGISTERS; i++)
        sketch->ranks[i] = WEIR_MAX(sketch->ranks[i], added->ranks[i]);
    sketch->added += added->added;
}

static double estimate(const weir_hyperloglog *sketch) {
    const double registers = WEIR_HYPERLOGLOG_REGISTERS, bias = 0.7213;
    double sum = 0, empty = 0;
    for (size_t i = 0; i < WEIR_HYPERLOGLOG_REGISTERS; i++) {
        sum += 1 / (double)((uint64_t)1 << sketch->ranks[i]);
        empty += sketch->ranks[i] == 0;
    }
    double harmonic = bias * registers * registers / sum;
    /* For few keys, the share of empty registers is the better measure (linear counting). */
    return harmonic <= 2.5 * registers && empty > 0 ? registers * log(registers / empty) : harmonic;
}

uint64_t weir_hyperloglog_bound(const weir_hyperloglog *sketch) {
    /* Covers chance collisions among a few keys. So few are not worth a pass over the registers either. */
    enum { SLACK = 256 };
    if (sketch->added <= SLACK)
        return sketch->added;
    return (uint64_t)fmin(estimate(sketch) * (17.0 / 16) + SLACK, (double)sketch->added);
}
