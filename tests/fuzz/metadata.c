/* Fuzzes the readers of credit and georeferencing, in every format that holds them. */
#include "fuzz/fuzz.h"
#include "metadata/credited_files.h"

void fuzz_make_seeds(void) {
    for (int number = 0; number < CREDITED_FILES; number++) {
        blob file = read_file(write_credited_file(number));
        fuzz_seed(file.bytes, file.size);
    }
}

/* The name counts only for a file with no signature. */
void fuzz_input(const uint8_t *bytes, size_t size) {
    reads_copyright("fuzzed.dae", bytes, size);
}
