/* weir-assimp FILE BYTES SECONDS: reads a model with Assimp, within that memory and processor time, and writes it
 * to standard output for src/bake/import/assimp.c. Only the baker runs it. It frees nothing, as it then ends. */
#include "bake/assimp/importer.h"
#include "bake/assimp/sender.h"
#include "base/process.h"

#include <stdlib.h>
#include <strings.h>

/* Each is one chunk, whose header has its size. */
static weir_status check_3ds(model_source *source, weir_error *error) {
    const uint8_t *bytes = source->file.bytes;
    if (source->file.size >= 2 && memcmp(bytes, "MM", 2) != 0 && memcmp(bytes, "\x3d\xc2", 2) != 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a 3DS model: it lacks the signature");
    if (source->file.size < 6 ||
        (bytes[2] | bytes[3] << 8 | bytes[4] << 16 | (uint32_t)bytes[5] << 24) > source->file.size)
        source->fault = "it is shorter than its header says";
    return WEIR_OK;
}

static weir_status check_lwo(model_source *source, weir_error *error) {
    const uint8_t *bytes = source->file.bytes;
    if (memcmp(bytes, "FORM", WEIR_MIN(source->file.size, 4)) != 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not an LWO: it lacks the signature");
    if (source->file.size < 12 ||
        ((uint32_t)bytes[4] << 24 | bytes[5] << 16 | bytes[6] << 8 | bytes[7]) > source->file.size - 8)
        source->fault = "it is shorter than its header says";
    return WEIR_OK;
}

static weir_status prepare(model_source *source, const char *path, weir_error *error) {
    static const struct {
        const char *extension;
        weir_status (*prepare)(model_source *source, weir_error *error);
    } formats[] = {[SOURCE_FBX] = {".fbx", weir_fbx_prepare},
                   [SOURCE_COLLADA] = {".dae", weir_collada_prepare},
                   [SOURCE_3DS] = {".3ds", check_3ds},
                   [SOURCE_LWO] = {".lwo", check_lwo}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < WEIR_COUNT(formats); i++) {
        source->format = (source_format)i;
        if (strcasecmp(extension, formats[i].extension) == 0)
            return formats[i].prepare(source, error);
    }
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not an FBX, DAE, 3DS or LWO model");
}

static weir_status convert(const char *path, FILE *output, weir_error *error) {
    weir_heap heap = {0};
    model_source source = {.memory = {.heap = &heap}};
    scene_sender sender = {.output = output, .source = &source};
    WEIR_TRY(weir_file_map(path, &source.file, error));
    weir_mapping original = source.file;
    WEIR_TRY(prepare(&source, path, error));
    if (source.fault)
        return WEIR_FAIL(error, WEIR_DAMAGED, "it is truncated or damaged: %s", source.fault);
    if (source.file.bytes != original.bytes)
        weir_file_unmap(&original);
    weir_error cause;
    weir_status status =
        weir_assimp_read(weir_base_name(path), source.file.bytes, source.file.size, &sender.scene, &cause);
    if (status != WEIR_OK)
        return WEIR_FAIL(error, status, "Assimp, which reads this format, refuses it: %.400s", cause.message);
    return weir_send_scene(&sender, error);
}

int main(int argc, char **argv) {
    static char buffer[64 << 10];
    if (argc != 4) {
        fputs("This is a part of Weir's baker. To bake a model, run: weir bake FILE\n", stderr);
        return 2;
    }
    FILE *output = weir_process_confine(strtoull(argv[2], NULL, 10), (uint32_t)strtoul(argv[3], NULL, 10));
    if (!output)
        return 1;
    setvbuf(output, buffer, _IOFBF, sizeof buffer);
    send_record(output, ASSIMP_PROTOCOL, "", 0);
    fflush(output);
    weir_error error = {0};
    if (convert(argv[1], output, &error) != WEIR_OK)
        send_record(output, ASSIMP_FAILURE, &error, sizeof error);
    _Exit(fclose(output) != 0);
}
