/* Fuzzes Weir's scans of an FBX or DAE, which mend it for Assimp. An input goes to both. */
#include "bake/assimp/source.h"
#include "fuzz/model.h"
#include "import/fbx_files.h"

static void seed_from(const char *path) {
    blob file = read_file(path);
    fuzz_seed(file.bytes, file.size);
}

void fuzz_make_seeds(void) {
    seed_from(write_fbx("a.fbx", (fbx_file){.vertices = ON_MAP,
                                            .model = "P: 'Lcl Translation','','','A',500000.123,5400000.123,0"}));
    seed_from(write_binary_fbx(7400));
    seed_from(write_binary_fbx(7500));
    seed_from(write_text("a.dae", collada("<init_from>map.png</init_from>", "",
                                          "<translate>0 5400000.1 0</translate>" COLLADA_TRIANGLE)));
    seed_from(write_text(
        "a.dae",
        "<COLLADA><geometry><mesh><source id='p'><float_array id='a' count='21'>0 5400000.1 0 4 5400000.1 0 4 "
        "5400004.1 0 0 5400004.1 0 "
        "1 5400001.1 0 1 5400002.1 0 2 5400001.1 0</float_array><technique_common><accessor source='#a' count='7' "
        "stride='3'/>"
        "</technique_common></source><vertices id='v'><input semantic='POSITION' source='#p'/></vertices><polygons "
        "count='1'>"
        "<input semantic='VERTEX' source='#v' offset='0'/><ph><p>0 1 2 3</p><h>4 5 6</h></ph></polygons>"
        "<polylist><vcount> 3</vcount><p>0 1 2</p></polylist></mesh></geometry><color> 1 0 0 1</color></COLLADA>"));
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    for (source_format format = SOURCE_FBX; format <= SOURCE_COLLADA; format++) {
        weir_heap heap = {0};
        model_source source = {.format = format, .file = {bytes, size}, .memory = {.heap = &heap}};
        weir_error error;
        if (format == SOURCE_FBX)
            weir_fbx_prepare(&source, &error);
        else
            weir_collada_prepare(&source, &error);
        void *blocks[] = {source.edits.data, source.numbers.data, source.positions.data, source.translations.data};
        for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
            weir_free(&heap, blocks[i]);
        weir_scope_free(&source.memory);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    static const char *const words[] = {"{",    "}",        "Vertices:", "a:",       "<ph>",
                                        "</h>", "<matrix>", "<!--",      "<![CDATA["};
    return fuzz_mutate_words(bytes, size, room, seed, words, WEIR_COUNT(words));
}
