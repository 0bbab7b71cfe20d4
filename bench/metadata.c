/* The time that an input's credit and georeferencing add to its import, by format. */
#include "bake/import/metadata.h"
#include "bench.h"

#include <vips/vips.h>

enum { SIDE = 1024, FILES_PER_RUN = 50 };

static void read_metadata(void *file) {
    weir_heap heap = {0};
    weir_scene scene = {.desc = &(weir_bake_desc){0}, .memory = {.heap = &heap}};
    for (int i = 0; i < FILES_PER_RUN; i++)
        weir_metadata_read_file(&(metadata_importer){&scene, &(weir_node){0}, "image", 0}, *(weir_mapping *)file);
    weir_scene_free(&scene);
}

int main(void) {
    static const char *const extensions[] = {".tif", ".jpg", ".png"};
    VipsImage *noise;
    if (VIPS_INIT("bench") != 0 || vips_gaussnoise(&noise, SIDE, SIDE, NULL) != 0)
        vips_error_exit(NULL);
    for (size_t i = 0; i < WEIR_COUNT(extensions); i++) {
        void *bytes;
        weir_mapping file;
        if (vips_image_write_to_buffer(noise, extensions[i], &bytes, &file.size, NULL) != 0)
            vips_error_exit(NULL);
        file.bytes = bytes;
        bench_compare((bench_case){extensions[i], "us", FILES_PER_RUN * 1e-6, .kind = BENCH_COST},
                      &(bench_contender){"Weir", read_metadata, .user = &file}, 1);
        g_free(bytes);
    }
    g_object_unref(noise);
    return 0;
}
