/* The block codecs on a page of a generated picture, at each SIMD level, beside memcpy of the texels. */
#include "bench.h"
#include "support/files.h"

#include <weir/codec.h>
#include <weir/texture.h>

enum { REPEATS = 20, TEXEL_BYTES = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4 };

typedef struct codec_workload {
    weir_codec_desc desc;
    const uint8_t *texels;
    uint8_t blocks[TEXEL_BYTES / 4], decoded[TEXEL_BYTES];
} codec_workload;

static void encode(void *user) {
    codec_workload *work = user;
    for (int i = 0; i < REPEATS; i++)
        weir_codec_encode(&work->desc, work->texels, work->blocks, NULL);
}

static void decode(void *user) {
    codec_workload *work = user;
    for (int i = 0; i < REPEATS; i++)
        weir_codec_decode(&work->desc, work->blocks, work->decoded, NULL);
}

static void copy(void *user) {
    codec_workload *volatile work = user;
    for (int i = 0; i < REPEATS; i++)
        memcpy(work->decoded, work->texels, TEXEL_BYTES);
}

/* The picture's bytes become halves from about 1/64 to 4. */
static void time_bc6h(codec_workload *work) {
    static const char *const efforts[] = {"default", "fast", "high"};
    uint16_t *halves = keep(TEXEL_BYTES, sizeof *halves);
    for (size_t i = 0; i < TEXEL_BYTES; i++)
        halves[i] = (uint16_t)(0x2400 + 32 * work->texels[i]);
    work->texels = (const uint8_t *)halves;
    for (weir_effort effort = 0; effort <= WEIR_EFFORT_HIGH; effort++) {
        for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= weir_simd_resolve(WEIR_SIMD_BEST); simd++) {
            work->desc = (weir_codec_desc){WEIR_BLOCK_BC6H,  WEIR_PAGE_SIDE, WEIR_PAGE_SIDE,
                                           .effort = effort, .simd = simd,   .texels = WEIR_TEXELS_RGBA16F};
            const char *name = text("BC6H encode, %s, %s", efforts[effort], weir_simd_name(simd));
            bench_compare((bench_case){name, "Mpixel/s", 1e-6 * REPEATS * TEXEL_BYTES / 4, .kind = BENCH_RATE},
                          &(bench_contender){"Weir", encode, .user = work}, 1);
        }
    }
}

int main(void) {
    static const char *const names[] = {[WEIR_BLOCK_BC7] = "BC7",
                                        [WEIR_BLOCK_BC5] = "BC5",
                                        [WEIR_BLOCK_BC1] = "BC1",
                                        [WEIR_BLOCK_BC3] = "BC3",
                                        [WEIR_BLOCK_BC4] = "BC4"};
    codec_workload *work = keep(1, sizeof *work);
    work->texels = picture_generate(WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, 1).rgba;
    for (weir_block_format format = 0; format < sizeof names / sizeof *names; format++) {
        for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= weir_simd_resolve(WEIR_SIMD_BEST); simd++) {
            work->desc = (weir_codec_desc){format, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .simd = simd};
            for (int decoding = 0; decoding < 2; decoding++) {
                bench_contender contenders[] = {{"Weir", decoding ? decode : encode, .user = work},
                                                {"memcpy", copy, .user = work}};
                const char *name =
                    text("%s %s, %s", names[format], decoding ? "decode" : "encode", weir_simd_name(simd));
                bench_compare((bench_case){name, "Mpixel/s", 1e-6 * REPEATS * TEXEL_BYTES / 4, .kind = BENCH_RATE},
                              contenders, decoding ? 2 : 1);
            }
        }
    }
    time_bc6h(work);
    return 0;
}
