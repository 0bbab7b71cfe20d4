/* Fuzzes the DXF importer. */
#include "fuzz/model.h"
#include "import/cad_samples.h"

void fuzz_make_seeds(void) {
    dxf_samples(fuzz_seed);
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    fuzz_model("model.dxf", bytes, size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    static const char *const words[] = {"3DFACE", "INSERT", "BLOCK", "ENDBLK", "POLYLINE",
                                        "VERTEX", "MESH",   "SOLID", "SEQEND", "70",
                                        "71",     "90",     "93",    "64",     "16"};
    return fuzz_mutate_words(bytes, size, room, seed, words, WEIR_COUNT(words));
}
