/* The parts of the BC7 encoder. The plan predicts each way of coding a block from the block's moments, the fit
 * finds endpoints and indices for one subset, and bc7_encode.c carries out the plan and packs the bits. */
#ifndef WEIR_CODEC_BC7_ENCODER_H
#define WEIR_CODEC_BC7_ENCODER_H

#include "codec/bc7_format.h"

/* One channel of a block. Element j has texel j in its low half and texel j + 8 in its high half. */
typedef struct bc7_plane {
    wide_pair at[8];
} bc7_plane;

/* A way of coding a block. Its variant is the partition or the rotation. */
typedef enum bc7_method {
    BC7_SOLID,
    BC7_MODE6_OPAQUE,
    BC7_MODE6,
    BC7_MODE5,
    BC7_MODE4_FINE_SCALAR,
    BC7_MODE4_FINE_COLOUR,
    BC7_MODE3,
    BC7_MODE1,
    BC7_MODE7,
    BC7_MODE2,
    BC7_MODE0,
    BC7_METHODS
} bc7_method;

/* A choice is method << BC7_VARIANT_BITS | variant. The method BC7_METHODS stands for none. */
enum { BC7_VARIANT_BITS = 6, BC7_CHOICE_BITS = 10, BC7_MOST_CHOICES = 5, BC7_MOST_SHAPES = 8 };

/* How far a first guess draws in each end of the texels' extent, in index steps. Least squares finds only the
 * nearest minimum, and a second guess gains twice what a second round from the same guess does. */
typedef struct bc7_inset {
    float first, second;
} bc7_inset;

typedef struct bc7_effort {
    int shapes[2];     /* how many of the best-scoring partitions into two and three subsets get an estimate */
    float three_above; /* three subsets are searched only where no other estimate is as low as this */
    int tries;         /* how many of the best estimates are encoded, fewer than BC7_MOST_CHOICES */
    float slack;       /* and how many times the best one they may be */
    int starts;        /* first guesses that each fit is run from */
    bc7_inset insets[4];
} bc7_effort;

/* Writes the choices to try for each lane, and returns how many rows of them there are. One of a block's choices
 * is sure to keep every alpha of 0 and of 255. */
int WEIR_KERNEL(weir_bc7_plan)(const bc7_plane planes[4], const bc7_effort *effort,
                               uint32_t choices[BC7_MOST_CHOICES][WIDE_LANES]);

typedef struct bc7_subset {
    wide_int members;  /* bit i: texel i */
    wide_int is_alpha; /* a mask, for 1 or 4 channels: the last is alpha, so its 0 and 255 are to be kept */
    const bc7_plane *planes;
    int channels; /* 1, 3 or 4 */
    int bits;     /* of an endpoint channel, parity included */
    int index_bits;
    bc7_parity parity;
    bool odd; /* parity bits must be 1, which is how mode 6 reaches an alpha of 255 */
} bc7_subset;

typedef struct bc7_line {
    wide_pair codes[4]; /* for each channel, the first endpoint in the low half and the second in the high half */
    wide_pair rows[2];  /* the indices of rows 0 and 2, and of rows 1 and 3; 0 outside the subset */
    wide_int error;     /* the sum of squares, or BC7_REJECTED if an alpha of 0 or 255 was lost */
} bc7_line;

/* Above any true error of a block, and small enough to leave room for a choice in 32 bits. */
enum { BC7_REJECTED = (1 << 22) - 1 };

void WEIR_KERNEL(weir_bc7_fit)(const bc7_subset *subset, const bc7_effort *effort, bc7_line *line);

/* Turns a bit for each texel into a mask for each texel. */
WIDE_INLINE void bc7_spread_members(wide_int members, bc7_plane *mask) {
    wide_upair halves = (wide_upair)wide_pair_join(members, members >> 8);
    WIDE_UNROLL
    for (int j = 0; j < 8; j++)
        mask->at[j] = (wide_pair)(halves << (15 - j)) >> 15;
}

/* Packs a plane of values of `bits` bits as bc7_line.rows. */
WIDE_INLINE void bc7_pack_rows(const bc7_plane *plane, int bits, wide_pair rows[2]) {
    WIDE_UNROLL
    for (int r = 0; r < 2; r++) {
        wide_upair row = (wide_upair)plane->at[4 * r + 3];
        WIDE_UNROLL
        for (int x = 2; x >= 0; x--)
            row = row * (uint16_t)(1 << bits) + (wide_upair)plane->at[4 * r + x];
        rows[r] = (wide_pair)row;
    }
}

/* The texels of subset number `subset`, from an entry of weir_bc7_shapes.members. */
WIDE_INLINE wide_int bc7_subset_members(wide_int members, int subset) {
    return (subset == 0 ? ~(members | members >> 16) : members >> 16 * (subset - 1)) & 0xffff;
}

#endif
