/* The block codecs on a page of a generated picture, at each SIMD level, beside memcpy of the texels. */
#include "bench.h"
#include "support/files.h"

#include <weir/codec.h>
#include <weir/texture.h>

enum { REPEATS = 20, TEXEL_BYTES = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4 };

typedef struct work {
    weir_codec_desc desc;
    const uint8_t *texels;
    uint8_t blocks[TEXEL_BYTES / 4], decoded[TEXEL_BYTES];
} work;

static void encode(void *user) {
    work *w = user;
    for (int i = 0; i < REPEATS; i++)
        weir_codec_encode(&w->desc, w->texels, w->blocks, NULL);
}

static void decode(void *user) {
    work *w = user;
    for (int i = 0; i < REPEATS; i++)
        weir_codec_decode(&w->desc, w->blocks, w->decoded, NULL);
}

static void copy(void *user) {
    work *volatile w = user;
    for (int i = 0; i < REPEATS; i++)
        memcpy(w->decoded, w->texels, TEXEL_BYTES);
}

int main(void) {
    static const char *const names[] = {[WEIR_BLOCK_BC7] = "BC7",
                                        [WEIR_BLOCK_BC5] = "BC5",
                                        [WEIR_BLOCK_BC1] = "BC1",
                                        [WEIR_BLOCK_BC3] = "BC3",
                                        [WEIR_BLOCK_BC4] = "BC4"};
    work *w = keep(1, sizeof *w);
    w->texels = picture_generate(WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, 1).rgba;
    for (weir_block_format format = 0; format < sizeof names / sizeof *names; format++) {
        for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= weir_simd_resolve(WEIR_SIMD_BEST); simd++) {
            w->desc = (weir_codec_desc){format, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .simd = simd};
            for (int decoding = 0; decoding < 2; decoding++) {
                bench_contender contenders[] = {{"Weir", decoding ? decode : encode, .user = w},
                                                {"memcpy", copy, .user = w}};
                const char *name =
                    text("%s %s, %s", names[format], decoding ? "decode" : "encode", weir_simd_name(simd));
                bench_compare((bench_case){name, "Mpixel/s", 1e-6 * REPEATS * TEXEL_BYTES / 4, .kind = BENCH_RATE},
                              contenders, decoding ? 2 : 1);
            }
        }
    }
    return 0;
}
