/* Runs the decoder in bands of an odd height, and checks that it frees what it takes. */
#include "texture/decoding.h"

#include "support/sweep.h"
#include "texture/texels.h"

#include <weir/convert.h>

static decoded decode_with(blob file, weir_read_options reading, weir_allocator allocator) {
    enum { BAND = 7 };
    weir_heap heap = {.allocator = allocator};
    weir_decoder decoder;
    reading.image = (weir_image){.bytes = file.bytes, .size = file.size};
    reading.heap = &heap;
    reading.simd = weir_simd_resolve(reading.simd);
    decoded result = {0};
    result.status = weir_decoder_open(&reading, &decoder, &result.error);
    result.facts = decoder.facts;
    uint32_t width = decoder.facts.width, height = result.status == WEIR_OK ? decoder.facts.height : 0;
    result.image = picture_create(width, height);
    for (uint32_t y = 0; result.status == WEIR_OK && y < height; y += BAND) {
        weir_rows rows = {y, WEIR_MIN(height - y, BAND), (uint32_t *)pixel_at(result.image, 0, y), width, NULL};
        result.status = weir_decoder_read(&decoder, rows, &result.error);
    }
    result.reader = decoder.reader;
    weir_decoder_close(&decoder);
    assert_int_equal(heap.used, 0);
    return result;
}

static const weir_read_options LONE = {.upright = true, .profile = true, .color = true};

decoded decode(blob file, weir_simd simd) {
    weir_read_options reading = LONE;
    reading.simd = simd;
    return decode_with(file, reading, (weir_allocator){0});
}

decoded decode_everywhere(blob file) {
    decoded lone = decode(file, WEIR_SIMD_BEST);
    if (lone.status != WEIR_OK)
        fail_msg("%s", lone.error.message);
    const char *lines;
    weir_convert_desc desc = {write_file(scratch("image"), file.bytes, file.size), scratch("image.png"),
                              .threads = 1, .log = log_into(&lines)};
    if (lone.facts.samples.bits && lone.facts.samples.type != WEIR_SAMPLE_FLOAT)
        weir_samples_full_range(lone.facts.samples, desc.image.range);
    else if (lone.facts.samples.bits)
        desc.image = (weir_image_options){.meaning = WEIR_IMAGE_COLOR};
    weir_error error;
    assert_ok(weir_convert(&desc, NULL, &error));
    assert_int_equal(worst_difference(read_png(desc.output), lone.image), 0);
    assert_contains(lines, lone.facts.dropped);
    decoded of_model = decode_with(file, (weir_read_options){.color = true}, (weir_allocator){0});
    assert_int_equal(of_model.status, WEIR_OK);
    assert_int_equal(of_model.facts.has_alpha, lone.facts.has_alpha);
    return lone;
}

void assert_refused_as(blob file, weir_status status, const char *cause) {
    decoded result = decode(file, WEIR_SIMD_BEST);
    assert_int_equal(result.status, status);
    assert_contains(result.error.message, cause);
    assert_contains(bake_refusal(write_file(scratch("refused"), file.bytes, file.size), NULL, status), cause);
}

static weir_status decode_on(weir_allocator allocator, void *file, weir_error *error) {
    decoded result = decode_with(*(blob *)file, LONE, allocator);
    *error = result.error;
    return result.status;
}

void sweep_image(blob file) {
    decoded whole = decode(file, WEIR_SIMD_BEST);
    assert_int_equal(whole.status, WEIR_OK);
    for (size_t size = 1; size < file.size; size++) {
        /* A block of its own, so that a sanitizer sees any read past the end. */
        blob part = {memcpy(malloc(size), file.bytes, size), size};
        decoded cut = decode(part, WEIR_SIMD_BEST);
        free(part.bytes);
        if (cut.status == WEIR_OK && !cut.facts.dropped[0] && worst_difference(cut.image, whole.image))
            fail_msg("the first %zu of %zu bytes give another picture", size, file.size);
    }
    assert_in_range(sweep_allocations(decode_on, &file), 1, 100);
}
