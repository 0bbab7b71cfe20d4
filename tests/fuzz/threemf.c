/* Fuzzes the 3MF importer. An input is the text of a package's parts, which is zipped here, or else an archive. */
#include "fuzz/model.h"
#include "import/cad_samples.h"

void fuzz_make_seeds(void) {
    threemf_samples(fuzz_seed);
    fuzz_seed(THREEMF_SAMPLE, strlen(THREEMF_SAMPLE));
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    static uint8_t package[1 << 16];
    static blob image;
    if (!image.bytes) {
        write_sample_images();
        image = read_file(scratch("map.png"));
    }
    if (size && *bytes == '\f')
        fuzz_model("model.3mf", package, zip_parts((const char *)bytes, size, image, package, sizeof package));
    else
        fuzz_model("model.3mf", bytes, size);
}
