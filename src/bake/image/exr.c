/* EXR, through the C interface that libvips's loader also uses. That loader would hold the whole image as floats.
 */
#include "bake/image/decoder.h"

#include <ImfCRgbaFile.h>

enum { STRIP = 32 };

typedef struct exr {
    ImfInputFile *file;
    int left, top;
    ImfRgba *strip;
} exr;

static bool recognise(const void *start, size_t size) {
    return size >= 4 && memcmp(start, "\x76\x2f\x31\x01", 4) == 0;
}

static weir_status exr_failure(weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED, "the image is truncated or damaged: %s", ImfErrorMessage());
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    if (!decoder->reading.image.path)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "an EXR image must be a file of its own");
    exr *e = WEIR_NEW(&decoder->memory, exr, 1);
    if (!e)
        return WEIR_OUT_OF_MEMORY(error);
    if (!(e->file = ImfOpenInputFile(decoder->reading.image.path)))
        return exr_failure(error);
    decoder->state = e;
    int right, bottom, channels = ImfInputChannels(e->file);
    if (!(channels & (IMF_WRITE_RGB | IMF_WRITE_Y)))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the EXR image has no R, G, B or Y channel");
    ImfHeaderDataWindow(ImfInputHeader(e->file), &e->left, &e->top, &right, &bottom);
    weir_image_facts *facts = &decoder->facts;
    facts->width = (uint32_t)right - (uint32_t)e->left + 1;
    facts->height = (uint32_t)bottom - (uint32_t)e->top + 1;
    facts->has_alpha = channels & IMF_WRITE_A;
    facts->deep = facts->hdr = true;
    memcpy(facts->format, "EXR", 4);
    return WEIR_OK;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    exr *e = decoder->state;
    uint32_t width = decoder->facts.width;
    if (!e->strip && !(e->strip = WEIR_NEW(&decoder->memory, ImfRgba, (size_t)width * STRIP)))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t done = 0; done < rows.count; done += STRIP) {
        int top = e->top + (int)(rows.first + done), count = (int)WEIR_MIN(rows.count - done, STRIP);
        /* The library takes the address that texel (0, 0) would have. */
        uintptr_t origin = (uintptr_t)e->strip - (uintptr_t)((int64_t)top * width + e->left) * sizeof *e->strip;
        if (!ImfInputSetFrameBuffer(e->file, (ImfRgba *)origin, 1, width) || /* NOLINT(performance-no-int-to-ptr) */
            !ImfInputReadPixels(e->file, top, top + count - 1))
            return exr_failure(error);
        bool color = decoder->reading.color;
        for (size_t y = 0; y < (size_t)count; y++)
            weir_narrow_halves((const uint16_t *)(e->strip + y * width), width, color, color,
                               rows.texels + (done + y) * rows.stride);
    }
    return WEIR_OK;
}

static void close_image(void *state) {
    ImfCloseInputFile(((exr *)state)->file);
}

const weir_image_format WEIR_IMAGE_EXR = {recognise, open_image, read_rows, close_image};
