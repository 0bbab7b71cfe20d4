/* Fuzzes the OFF importer. */
#include "fuzz/model.h"
#include "import/cad_samples.h"

void fuzz_make_seeds(void) {
    off_samples(fuzz_seed);
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    fuzz_model("model.off", bytes, size);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    static const char *const words[] = {"COFF", "4nOFF", "STNOFF", "#", "\r", "nan"};
    return fuzz_mutate_words(bytes, size, room, seed, words, WEIR_COUNT(words));
}
