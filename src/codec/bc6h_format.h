/* The modes of BC6H, which its encoder and decoder share. */
#ifndef WEIR_CODEC_BC6H_FORMAT_H
#define WEIR_CODEC_BC6H_FORMAT_H

#include "codec/bc7_format.h"

/* The first endpoint has `precision` bits a channel. The others have `bits`, and are deltas from the first unless
 * the two widths are equal. Most fields start at the same position in every mode. The arrays give the positions of
 * the scattered bits: from bit 4 up for green in endpoints 2 and 3 and for blue in endpoint 2, and all of blue
 * in 3. */
typedef struct bc6h_mode {
    uint8_t subsets, precision, bits[3];
    uint8_t green2[2], green3[2], blue2[2], blue3[6];
} bc6h_mode;

/* By the block's lowest five bits, or its lowest two where those are 0 or 1. The rest are reserved. */
static const bc6h_mode bc6h_modes[32] = {
    [0] = {2, 10, {5, 5, 5}, {2}, {40}, {3}, {50, 60, 70, 76, 4}},
    [1] = {2, 7, {6, 6, 6}, {24, 2}, {3, 4}, {14, 22}, {12, 13, 23, 32, 34, 33}},
    [2] = {2, 11, {5, 4, 4}, {0}, {0}, {0}, {50, 60, 70, 76}},
    [6] = {2, 11, {4, 5, 4}, {75}, {40}, {0}, {69, 60, 70, 76}},
    [10] = {2, 11, {4, 4, 5}, {0}, {0}, {40}, {50, 69, 70, 76, 75}},
    [14] = {2, 9, {5, 5, 5}, {24}, {40}, {14}, {50, 60, 70, 76, 34}},
    [18] = {2, 8, {6, 5, 5}, {24}, {13}, {14}, {50, 60, 23, 33, 34}},
    [22] = {2, 8, {5, 6, 5}, {24, 23}, {40, 33}, {14}, {13, 60, 70, 76, 34}},
    [26] = {2, 8, {5, 5, 6}, {24}, {40}, {14, 23}, {50, 13, 70, 76, 34, 33}},
    [30] = {2, 6, {6, 6, 6}, {24, 21}, {11, 31}, {14, 22}, {12, 13, 23, 32, 34, 33}},
    [3] = {.subsets = 1, .precision = 10, .bits = {10, 10, 10}},
    [7] = {.subsets = 1, .precision = 11, .bits = {9, 9, 9}},
    [11] = {.subsets = 1, .precision = 12, .bits = {8, 8, 8}},
    [15] = {.subsets = 1, .precision = 16, .bits = {4, 4, 4}},
};

#endif
