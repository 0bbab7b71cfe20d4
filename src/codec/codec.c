/* Checks a call and cuts its picture into batches. Kernels see whole blocks only, so partial ones are staged. */
#include "base/common.h"
#include "codec/batch.h"

enum { STAGED_BLOCKS = 64, STAGED_ROW_BYTES = 16 * STAGED_BLOCKS };

typedef struct codec_call {
    void (*kernel)(const weir_batch *batch);
    weir_batch picture; /* its columns and rows count whole blocks, and may be too many for one batch */
    uint32_t width, height;
    bool encoding;
} codec_call;

static size_t texel_offset(const weir_batch *picture, size_t column, size_t row) {
    return 4 * row * picture->row_bytes + 16 * column;
}

static size_t block_offset(const weir_batch *picture, size_t column, size_t row) {
    return row * picture->block_row_bytes + 16 * column;
}

static void run_whole_blocks(const codec_call *call) {
    const weir_batch *picture = &call->picture;
    if (!picture->columns)
        return;
    size_t rows_in_reach = WEIR_MIN(INT32_MAX / 4 / picture->row_bytes, WEIR_BATCH_BLOCKS / picture->columns);
    uint32_t band = (uint32_t)WEIR_MAX(rows_in_reach, 1);
    for (uint32_t row = 0; row < picture->rows; row += band) {
        for (uint32_t column = 0; column < picture->columns; column += WEIR_BATCH_BLOCKS) {
            size_t texels = texel_offset(picture, column, row), blocks = block_offset(picture, column, row);
            weir_batch batch = *picture;
            batch.from += call->encoding ? texels : blocks;
            batch.to += call->encoding ? blocks : texels;
            batch.columns = WEIR_MIN(picture->columns - column, WEIR_BATCH_BLOCKS);
            batch.rows = WEIR_MIN(picture->rows - row, band);
            call->kernel(&batch);
        }
    }
}

typedef struct partial_block {
    size_t texel_at, block_at, width, height;
} partial_block;

/* Partial blocks are numbered down the right edge and then along the bottom. */
static partial_block find_partial_block(const codec_call *call, size_t number) {
    size_t on_right = call->width % 4 ? call->picture.rows : 0;
    size_t column = number < on_right ? call->picture.columns : number - on_right;
    size_t row = number < on_right ? number : call->picture.rows;
    return (partial_block){texel_offset(&call->picture, column, row), block_offset(&call->picture, column, row),
                           WEIR_MIN(call->width - 4 * column, 4), WEIR_MIN(call->height - 4 * row, 4)};
}

static void run_partial_blocks(const codec_call *call, size_t first, size_t count) {
    const weir_batch *picture = &call->picture;
    uint8_t texels[4][STAGED_ROW_BYTES], blocks[STAGED_BLOCKS][16];
    for (size_t i = 0; i < count; i++) {
        partial_block part = find_partial_block(call, first + i);
        if (!call->encoding) {
            memcpy(blocks[i], picture->from + part.block_at, 16);
            continue;
        }
        for (size_t y = 0; y < 4; y++) {
            const uint8_t *row = picture->from + part.texel_at + WEIR_MIN(y, part.height - 1) * picture->row_bytes;
            for (size_t x = 0; x < 4; x++)
                memcpy(&texels[y][16 * i + 4 * x], row + 4 * WEIR_MIN(x, part.width - 1), 4);
        }
    }
    call->kernel(&(weir_batch){.from = call->encoding ? (uint8_t *)texels : (uint8_t *)blocks,
                               .to = call->encoding ? (uint8_t *)blocks : (uint8_t *)texels,
                               .row_bytes = STAGED_ROW_BYTES,
                               .columns = (uint32_t)count,
                               .rows = 1,
                               .effort = picture->effort});
    for (size_t i = 0; i < count; i++) {
        partial_block part = find_partial_block(call, first + i);
        if (call->encoding)
            memcpy(picture->to + part.block_at, blocks[i], 16);
        else
            for (size_t y = 0; y < part.height; y++)
                memcpy(picture->to + part.texel_at + y * picture->row_bytes, &texels[y][16 * i], 4 * part.width);
    }
}

static weir_status check(const weir_codec_desc *desc, bool has_buffers, weir_error *error) {
    if (!desc)
        return WEIR_FAIL(error, WEIR_INVALID, "the codec needs a descriptor");
    if ((unsigned)desc->format > WEIR_BLOCK_BC5)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not a block format", (unsigned)desc->format);
    if ((unsigned)desc->effort > WEIR_EFFORT_HIGH)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not an effort", (unsigned)desc->effort);
    if ((unsigned)desc->simd > WEIR_SIMD_AVX512)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not a SIMD level", (unsigned)desc->simd);
    if (!desc->width || !desc->height)
        return WEIR_OK;
    if (desc->row_bytes && desc->row_bytes / 4 < desc->width)
        return WEIR_FAIL(error, WEIR_INVALID, "a row of %zu bytes cannot hold %" PRIu32 " texels", desc->row_bytes,
                         desc->width);
    if (WEIR_OR(desc->row_bytes, 4 * (uint64_t)desc->width) > (uint64_t)PTRDIFF_MAX / desc->height)
        return WEIR_FAIL(error, WEIR_INVALID, "the picture is larger than the address space");
    if (!has_buffers)
        return WEIR_FAIL(error, WEIR_INVALID, "the codec needs both the texels and the blocks");
    return WEIR_OK;
}

static weir_status run(const weir_codec_desc *desc, bool encoding, const uint8_t *from, uint8_t *to,
                       weir_error *error) {
    WEIR_TRY(check(desc, from && to, error));
    codec_call call = {.width = desc->width, .height = desc->height, .encoding = encoding};
    call.picture.from = from;
    call.picture.to = to;
    call.picture.row_bytes = WEIR_OR(desc->row_bytes, 4 * (size_t)desc->width);
    call.picture.block_row_bytes = 16 * weir_divide_up(desc->width, 4);
    call.picture.columns = desc->width / 4;
    call.picture.rows = desc->height / 4;
    call.picture.effort = desc->effort;
    weir_simd simd = weir_simd_resolve(desc->simd);
    if (desc->format == WEIR_BLOCK_BC7)
        call.kernel = encoding ? WEIR_KERNEL_PICK(weir_bc7_encode, simd) : WEIR_KERNEL_PICK(weir_bc7_decode, simd);
    else
        call.kernel = encoding ? WEIR_KERNEL_PICK(weir_bc5_encode, simd) : WEIR_KERNEL_PICK(weir_bc5_decode, simd);

    run_whole_blocks(&call);
    size_t partial = weir_codec_block_bytes(desc) / 16 - (size_t)call.picture.columns * call.picture.rows;
    for (size_t first = 0; first < partial; first += STAGED_BLOCKS)
        run_partial_blocks(&call, first, WEIR_MIN(partial - first, STAGED_BLOCKS));
    return WEIR_OK;
}

size_t weir_codec_block_bytes(const weir_codec_desc *desc) {
    uint64_t blocks = desc ? weir_divide_up(desc->width, 4) * weir_divide_up(desc->height, 4) : 0;
    return blocks > SIZE_MAX / 16 ? SIZE_MAX : 16 * blocks;
}

weir_status weir_codec_encode(const weir_codec_desc *desc, const uint8_t *rgba, uint8_t *blocks,
                              weir_error *error) {
    return run(desc, true, rgba, blocks, error);
}

weir_status weir_codec_decode(const weir_codec_desc *desc, const uint8_t *blocks, uint8_t *rgba,
                              weir_error *error) {
    return run(desc, false, blocks, rgba, error);
}
