/* Compact packs: their size, and how fast one core decodes their pages.
 * Usage: bench_compact [MODEL...]. Without a model it takes the corpus's. */
#include "base/file.h"
#include "bench.h"
#include "delivery/sample.h"

#include <math.h>

enum { PHOTOS = 4, ROUNDS = 15 };

static const weir_bake_desc COMPACT = {.quality = WEIR_QUALITY_COMPACT};

/* Reads, checks and decodes every page of each finest level. Their parents are cached after the first round. */
static double time_photos(opened_pack *const packs[PHOTOS], bool keeps_texels) {
    double best = HUGE_VAL, pages = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = bench_now();
        pages = 0;
        for (int i = 0; i < PHOTOS; i++) {
            opened_pack *pack = packs[i];
            const weir_texture *texture = pack->reader.catalog.textures;
            for (uint32_t page = 0; page < texture->pyramid.first_page[1]; page++, pages++) {
                pack->op = (weir_reader_op){.form = WEIR_FORM_BC7,
                                            .page = texture->first_page + page,
                                            .raw = pack->raw,
                                            .scratch = pack->scratch,
                                            .keeps_texels = keeps_texels};
                weir_error error;
                assert_ok(weir_reader_await(&pack->reader, weir_reader_read_page, &pack->op, &error));
            }
        }
        best = fmin(best, bench_now() - start);
    }
    return pages / best;
}

static void measure_textures(void) {
    static const int numbers[PHOTOS] = {1, 3, 13, 23};
    opened_pack *packs[PHOTOS];
    for (int i = 0; i < PHOTOS; i++) {
        char path[1024];
        corpus_path(path, text("photos/kodim%02d.png", numbers[i]));
        packs[i] = pack_open(bake(path, &COMPACT));
    }
    for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= weir_simd_resolve(WEIR_SIMD_BEST); simd++) {
        for (int i = 0; i < PHOTOS; i++)
            packs[i]->unpacker.simd = simd;
        for (int keeps_texels = 1; keeps_texels >= 0; keeps_texels--)
            bench_row(text("pages to %s, %s", keeps_texels ? "texels" : "BC7", weir_simd_name(simd)), "pages/s",
                      BENCH_RATE, time_photos(packs, keeps_texels), NULL, 0);
    }
    for (int i = 0; i < PHOTOS; i++)
        pack_close(packs[i]);
}

/* Each page counts with its best time. */
static void measure_geometry(const char *model) {
    opened_pack *pack = pack_open(bake(model, &COMPACT));
    weir_geometry_page *groups = keep(1, sizeof *groups);
    double seconds = 0, triangles = 0;
    for (uint32_t page = 0; page < pack->reader.header.form_pages[WEIR_FORM_GEOMETRY]; page++) {
        weir_extent extent = pack_read(pack, WEIR_FORM_GEOMETRY, page);
        double best = HUGE_VAL;
        for (int round = 0; round < ROUNDS; round++) {
            double start = bench_now();
            weir_error error;
            assert_ok(weir_unpack_geometry(&pack->unpacker, pack->raw, extent.raw, groups, pack->scratch,
                                           &(uint32_t){0}, &error));
            best = fmin(best, bench_now() - start);
        }
        seconds += best;
        for (uint32_t group = 0; group < groups->group_count; group++)
            triangles += groups->groups[group].triangles;
    }
    const weir_pack_info *info = &pack->reader.header.info;
    bench_row(text("%s, %.2f bytes a triangle", weir_base_name(model),
                   (double)info->geometry_bytes / (double)info->triangles),
              "Mtriangle/s", BENCH_RATE, triangles * 1e-6 / seconds, NULL, 0);
    pack_close(pack);
}

int main(int argc, char **argv) {
    static const char *const MODELS[] = {"three_graces/three_graces_draco.glb", "venus/venus.gltf",
                                         "flight_helmet/FlightHelmet.gltf", "car_concept/car_concept.glb"};
    for (int i = 1; i < argc; i++)
        measure_geometry(argv[i]);
    for (size_t i = 0; argc == 1 && i < WEIR_COUNT(MODELS); i++) {
        char path[1024];
        corpus_path(path, text("models/%s", MODELS[i]));
        measure_geometry(path);
    }
    measure_textures();
    return 0;
}
