/* Wraps OpenEXR for C. No exception leaves this file. */
#include "bake/image/exr_library.h"

#include <Iex.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfRgbaFile.h>
#include <cstring>
#include <memory>
#include <vector>

namespace {

class memory_stream : public Imf::IStream {
  public:
    memory_stream(const uint8_t *start, size_t length) : Imf::IStream("EXR"), bytes(start), size(length) {
    }

    bool read(char to[], int count) override {
        if (count < 0 || at > size || static_cast<uint64_t>(count) > size - at)
            throw Iex::InputExc("The file ends early.");
        std::memcpy(to, bytes + at, static_cast<size_t>(count));
        at += static_cast<uint64_t>(count);
        return at < size;
    }

    uint64_t tellg() override {
        return at;
    }

    void seekg(uint64_t to) override {
        at = to;
    }

  private:
    const uint8_t *bytes;
    uint64_t size, at = 0;
};

/* Call it from a handler. */
weir_status current_failure(weir_error *error) {
    try {
        throw;
    } catch (const std::bad_alloc &) {
        return weir_error_set(error, WEIR_NO_MEMORY, "there is not enough memory to decode it");
    } catch (const std::exception &failure) {
        return weir_error_set(error, WEIR_DAMAGED, "the EXR image is truncated or damaged: %s", failure.what());
    }
}

} // namespace

struct weir_exr_file {
    std::unique_ptr<memory_stream> stream;
    const weir_exr_layer *layer = nullptr;
    Imath::Box2i window;
    /* One of these is set. Only the second rebuilds RGB from subsampled chroma. */
    std::unique_ptr<Imf::MultiPartInputFile> parts;
    std::unique_ptr<Imf::RgbaInputFile> chroma;
};

weir_status weir_exr_open(const uint8_t *bytes, size_t size, const weir_exr_layer *layer,
                          const int32_t data_window[4], weir_exr_file **file, weir_error *error) try {
    auto opened = std::make_unique<weir_exr_file>();
    opened->stream = std::make_unique<memory_stream>(bytes, size);
    opened->layer = layer;
    if (layer->chroma) {
        opened->chroma = std::make_unique<Imf::RgbaInputFile>(*opened->stream);
        opened->window = opened->chroma->dataWindow();
    } else {
        opened->parts = std::make_unique<Imf::MultiPartInputFile>(*opened->stream);
        opened->window = opened->parts->header(layer->part).dataWindow();
    }
    if (opened->window != Imath::Box2i({data_window[0], data_window[1]}, {data_window[2], data_window[3]}))
        return weir_error_set(error, WEIR_DAMAGED, "the EXR image's header is damaged");
    *file = opened.release();
    return WEIR_OK;
} catch (...) {
    return current_failure(error);
}

weir_status weir_exr_read(weir_exr_file *file, uint32_t first, uint32_t count, float *rgba, weir_error *error) try {
    Imath::Box2i rows = file->window;
    rows.min.y += static_cast<int>(first);
    rows.max.y = rows.min.y + static_cast<int>(count) - 1;
    size_t width = static_cast<size_t>(rows.size().x) + 1;
    if (file->chroma) {
        std::vector<Imf::Rgba> texels(width * count);
        char *origin =
            Imf::Slice::Make(Imf::HALF, texels.data(), rows, sizeof(Imf::Rgba), width * sizeof(Imf::Rgba)).base;
        file->chroma->setFrameBuffer(reinterpret_cast<Imf::Rgba *>(origin), 1, width);
        file->chroma->readPixels(rows.min.y, rows.max.y);
        for (const Imf::Rgba &texel : texels)
            for (float value : {texel.r, texel.g, texel.b, texel.a})
                *rgba++ = value;
        return WEIR_OK;
    }
    Imf::FrameBuffer slices;
    for (int c = 0; c < 4; c++) {
        /* A channel that the file lacks is filled, and no name in a file starts with a control character. */
        const char absent[] = {static_cast<char>(1 + c), 0};
        slices.insert(file->layer->channels[c] ? file->layer->channels[c] : absent,
                      Imf::Slice::Make(Imf::FLOAT, rgba + c, rows, 4 * sizeof(float), width * 4 * sizeof(float), 1,
                                       1, c == 3 ? 1 : 0));
    }
    Imf::InputPart part(*file->parts, file->layer->part);
    part.setFrameBuffer(slices);
    part.readPixels(rows.min.y, rows.max.y);
    return WEIR_OK;
} catch (...) {
    return current_failure(error);
}

void weir_exr_close(weir_exr_file *file) {
    delete file;
}
