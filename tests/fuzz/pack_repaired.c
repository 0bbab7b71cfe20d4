/* A flattened pack, sealed again so that every change reaches a decoder. The first byte chooses its use. */
#include "fuzz/fuzz.h"
#include "pack/loose.h"
#include "pack/player.h"
#include "pack/samples.h"

#include <weir/extract.h>
#include <weir/merge.h>

enum { VERIFY, PLAY_IN_ATLASES, PLAY_IN_BUFFER, PLAY_WITH_SHADOWS, MERGE, CONVERT, EXTRACT, USES };

void fuzz_make_seeds(void) {
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
        loose_pack pack = loose_parse(read_file(sample(i)));
        /* A preview is geometry like any other, and would be most of the seed. */
        blob *geometry = pack.pages[WEIR_FORM_GEOMETRY];
        for (uint32_t page = 0; page < pack.header.preview_pages; page++)
            geometry[page] = geometry[page].size > 4096 ? geometry[pack.header.preview_pages] : geometry[page];
        blob flat = loose_flatten(&pack, true);
        uint8_t *seed = keep(flat.size + 1, 1);
        memcpy(seed + 1, flat.bytes, flat.size);
        for (*seed = 0; *seed < USES; ++*seed)
            fuzz_seed(seed, flat.size + 1);
    }
}

/* What a merge writes must be sound, whatever it was given. */
static void merge(blob pack, weir_quality quality) {
    static const char *input, *output;
    input = write_file(WEIR_OR(input, scratch("input.weir")), pack.bytes, pack.size);
    output = WEIR_OR(output, scratch("merged.weir"));
    if (weir_merge(&(weir_merge_desc){(const char *[]){input, input}, 2, output, .threads = 1, .quality = quality},
                   NULL, NULL) != WEIR_OK)
        return;
    weir_bytes bytes;
    weir_pack_info info;
    weir_error error;
    assert_ok(weir_bytes_open_file(output, NULL, &bytes, &error));
    assert_ok(weir_pack_inspect(&bytes, &info, &error));
}

static void list_file(void *user, const char *name) {
    fprintf(user, "%s%c", name, 0);
}

static void extract(const weir_bytes *bytes) {
    static const char *folder;
    folder = WEIR_OR(folder, scratch("extracted"));
    char *names, path[8192];
    size_t size;
    FILE *list = open_memstream(&names, &size);
    weir_status status = weir_pack_extract(
        bytes, &(weir_extract_desc){folder, .threads = 1, .files_written = {list_file, list}}, NULL);
    fclose(list);
    for (const char *name = names; status == WEIR_OK && name < names + size; name += strlen(name) + 1) {
        snprintf(path, sizeof path, "%s/%s", folder, name);
        assert_true(!strchr(name, '/') && remove(path) == 0);
    }
    free(names);
}

void fuzz_input(const uint8_t *input, size_t size) {
    if (!size)
        return;
    blob pack = loose_seal(input + 1, size - 1);
    uint32_t use = *input % USES;
    weir_bytes bytes = use == MERGE || use == CONVERT ? (weir_bytes){0} : bytes_of(pack);
    if (use == VERIFY)
        weir_pack_verify(&bytes, &(weir_verify_desc){.threads = 1}, &(uint64_t){0}, NULL);
    else if (use == MERGE || use == CONVERT)
        merge(pack, use == MERGE ? WEIR_QUALITY_DEFAULT : WEIR_QUALITY_COMPACT);
    else if (use == EXTRACT)
        extract(&bytes);
    else
        play(&bytes,
             (player_desc){use == PLAY_IN_ATLASES ? WEIR_FETCH_ATLAS : WEIR_FETCH_BUFFER,
                           .shadows = use == PLAY_WITH_SHADOWS},
             NULL);
    free(pack.bytes);
}

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

/* Most bytes are texels and vertices, and most changes of length shift every field after them. So three changes in
 * four stay in place, near the start of one piece, and some of those write a number that bit flips seldom make. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed) {
    static const double extremes[] = {0, -1, 1e-320, 1e-160, 1e-40, 1e-9, 1e9, 3e38, 1e160, -1e308, INFINITY, NAN};
    uint64_t state = seed;
    uint32_t choice = random_below(&state, 8);
    blob part = size ? loose_piece((blob){bytes + 1, size - 1}, random_below(&state, UINT32_MAX)) : (blob){0};
    size_t reach = (size_t)64 << random_below(&state, 7);
    part.size = WEIR_MIN(part.size, reach);
    if (choice < 2 || part.size <= sizeof(double))
        return LLVMFuzzerMutate(bytes, size, most);
    double extreme = extremes[random_below(&state, WEIR_COUNT(extremes))];
    uint8_t *at = part.bytes + random_below(&state, (uint32_t)(part.size - sizeof extreme));
    if (choice == 2)
        memcpy(at, &extreme, sizeof extreme);
    else if (choice == 3)
        memcpy(at, &(float){(float)extreme}, sizeof(float));
    else
        LLVMFuzzerMutate(part.bytes, part.size, part.size);
    return size;
}
