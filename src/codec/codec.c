/* The public entry points of the block codecs. They check the call, cut the picture into batches, and pick the
 * kernels. Kernels take whole blocks only, so the partial blocks at the right and bottom edges go through a buffer.
 */
#include "base/common.h"
#include "codec/block_batch.h"

/* The buffer for partial blocks. A row of a block is at most four texels of 8 bytes. */
enum { STAGED_BLOCKS = 64, STAGED_ROW_BYTES = 4 * 8 * STAGED_BLOCKS };

typedef struct codec_call {
    weir_block_batch picture; /* its columns and rows count whole blocks, and may be too many for one batch */
    uint32_t width, height;
    weir_simd simd;
    bool encoding;
} codec_call;

static bool is_bc6h(weir_block_format format) {
    return format == WEIR_BLOCK_BC6H || format == WEIR_BLOCK_BC6H_SIGNED;
}

static void encode_batch(const weir_block_batch *batch, weir_simd simd) {
    if (batch->format == WEIR_BLOCK_BC7)
        WEIR_KERNEL_PICK(weir_bc7_encode, simd)(batch);
    else if (is_bc6h(batch->format))
        WEIR_KERNEL_PICK(weir_bc6h_encode, simd)(batch);
    else if (batch->format == WEIR_BLOCK_BC1)
        WEIR_KERNEL_PICK(weir_bc1_encode, simd)(batch);
    else if (batch->format == WEIR_BLOCK_BC3)
        WEIR_KERNEL_PICK(weir_bc3_encode, simd)(batch);
    else
        WEIR_KERNEL_PICK(weir_bc4_encode, simd)(batch);
}

static void decode_batch(const weir_block_batch *batch, weir_simd simd) {
    if (is_bc6h(batch->format)) {
        WEIR_KERNEL_PICK(weir_bc6h_decode, simd)(batch);
        return;
    }
    /* The other kernels write RGBA8, which for half floats goes to the second half of each row. */
    size_t width = 4 * (size_t)batch->columns;
    weir_block_batch as_rgba8 = *batch;
    as_rgba8.texel_bytes = 4;
    as_rgba8.to += width * (batch->texel_bytes - 4);
    weir_simd run_simd = batch->columns < WEIR_MAX_RUN_BLOCKS ? WEIR_SIMD_BASELINE : simd;
    if (batch->format == WEIR_BLOCK_BC7)
        WEIR_KERNEL_PICK(weir_bc7_decode, simd)(&as_rgba8);
    else
        WEIR_KERNEL_PICK(weir_bc1_to_bc5_decode, run_simd)(&as_rgba8);
    if (batch->texel_bytes == 4)
        return;
    bool is_signed = batch->format == WEIR_BLOCK_BC4_SIGNED || batch->format == WEIR_BLOCK_BC5_SIGNED;
    for (size_t y = 0; y < 4 * (size_t)batch->rows; y++)
        WEIR_KERNEL_PICK(weir_rgba8_row_to_half, simd)(batch->to + y * batch->row_bytes, width, is_signed);
}

static void run_batch(const codec_call *call, const weir_block_batch *batch) {
    if (call->encoding)
        encode_batch(batch, call->simd);
    else
        decode_batch(batch, call->simd);
}

static size_t texel_offset(const weir_block_batch *picture, size_t column, size_t row) {
    return 4 * row * picture->row_bytes + 4 * column * picture->texel_bytes;
}

static size_t block_offset(const weir_block_batch *picture, size_t column, size_t row) {
    return row * picture->block_row_bytes + column * picture->block_bytes;
}

static void run_whole_blocks(const codec_call *call) {
    const weir_block_batch *picture = &call->picture;
    if (!picture->columns)
        return;
    /* Kernels address a batch with 32-bit offsets. */
    size_t rows_in_reach = WEIR_MIN(INT32_MAX / 4 / picture->row_bytes, WEIR_MAX_BATCH_BLOCKS / picture->columns);
    uint32_t band = (uint32_t)WEIR_MAX(rows_in_reach, 1);
    for (uint32_t row = 0; row < picture->rows; row += band) {
        for (uint32_t column = 0; column < picture->columns; column += WEIR_MAX_BATCH_BLOCKS) {
            size_t texels = texel_offset(picture, column, row), blocks = block_offset(picture, column, row);
            weir_block_batch batch = *picture;
            batch.from += call->encoding ? texels : blocks;
            batch.to += call->encoding ? blocks : texels;
            batch.columns = WEIR_MIN(picture->columns - column, WEIR_MAX_BATCH_BLOCKS);
            batch.rows = WEIR_MIN(picture->rows - row, band);
            run_batch(call, &batch);
        }
    }
}

typedef struct partial_block {
    size_t texel_at, block_at; /* byte offsets */
    size_t width, height;      /* in texels */
} partial_block;

/* Partial blocks are numbered down the right edge and then along the bottom. */
static partial_block find_partial_block(const codec_call *call, size_t number) {
    size_t on_right = call->width % 4 ? call->picture.rows : 0;
    size_t column = number < on_right ? call->picture.columns : number - on_right;
    size_t row = number < on_right ? number : call->picture.rows;
    return (partial_block){texel_offset(&call->picture, column, row), block_offset(&call->picture, column, row),
                           WEIR_MIN(call->width - 4 * column, 4), WEIR_MIN(call->height - 4 * row, 4)};
}

static weir_block_batch staged_batch(const weir_block_batch *picture, const uint8_t *from, uint8_t *to,
                                     size_t count) {
    weir_block_batch batch = *picture;
    batch.from = from;
    batch.to = to;
    batch.row_bytes = STAGED_ROW_BYTES;
    batch.columns = (uint32_t)count;
    batch.rows = 1;
    return batch;
}

/* Encodes `count` partial blocks as one row, each filled out by repeating its last row and column. */
static void encode_partial_blocks(const codec_call *call, size_t first, size_t count) {
    const weir_block_batch *picture = &call->picture;
    const size_t texel_bytes = picture->texel_bytes;
    uint8_t texels[4][STAGED_ROW_BYTES], blocks[16 * STAGED_BLOCKS] = {0};
    for (size_t i = 0; i < count; i++) {
        partial_block part = find_partial_block(call, first + i);
        for (size_t y = 0; y < 4; y++) {
            const uint8_t *row = picture->from + part.texel_at + WEIR_MIN(y, part.height - 1) * picture->row_bytes;
            for (size_t x = 0; x < 4; x++)
                memcpy(&texels[y][(4 * i + x) * texel_bytes], row + texel_bytes * WEIR_MIN(x, part.width - 1),
                       texel_bytes);
        }
    }
    weir_block_batch batch = staged_batch(picture, (uint8_t *)texels, blocks, count);
    encode_batch(&batch, call->simd);
    for (size_t i = 0; i < count; i++)
        memcpy(picture->to + find_partial_block(call, first + i).block_at, blocks + i * picture->block_bytes,
               picture->block_bytes);
}

static void decode_partial_blocks(const codec_call *call, size_t first, size_t count) {
    const weir_block_batch *picture = &call->picture;
    const size_t block_bytes = picture->block_bytes, texel_bytes = picture->texel_bytes;
    uint8_t texels[4][STAGED_ROW_BYTES], blocks[16 * STAGED_BLOCKS] = {0};
    for (size_t i = 0; i < count; i++)
        memcpy(blocks + i * block_bytes, picture->from + find_partial_block(call, first + i).block_at, block_bytes);
    weir_block_batch batch = staged_batch(picture, blocks, (uint8_t *)texels, count);
    decode_batch(&batch, call->simd);
    for (size_t i = 0; i < count; i++) {
        partial_block part = find_partial_block(call, first + i);
        for (size_t y = 0; y < part.height; y++)
            memcpy(picture->to + part.texel_at + y * picture->row_bytes, &texels[y][4 * i * texel_bytes],
                   part.width * texel_bytes);
    }
}

static uint32_t bytes_per_block(weir_block_format format) {
    return format == WEIR_BLOCK_BC1 || format == WEIR_BLOCK_BC4 || format == WEIR_BLOCK_BC4_SIGNED ? 8 : 16;
}

static weir_status check_arguments(const weir_codec_desc *desc, bool encoding, bool has_buffers,
                                   weir_error *error) {
    if (!desc)
        return WEIR_FAIL(error, WEIR_INVALID, "the codec needs a descriptor");
    if ((unsigned)desc->format > WEIR_BLOCK_BC6H_SIGNED)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not a block format", (unsigned)desc->format);
    if ((unsigned)desc->effort > WEIR_EFFORT_HIGH)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not an effort", (unsigned)desc->effort);
    if ((unsigned)desc->simd > WEIR_SIMD_AVX512)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not a SIMD level", (unsigned)desc->simd);
    if ((unsigned)desc->texels > WEIR_TEXELS_RGBA16F)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not a kind of texel", (unsigned)desc->texels);
    bool has_encoder = desc->texels == WEIR_TEXELS_RGBA8 ? desc->format <= WEIR_BLOCK_BC4 : is_bc6h(desc->format);
    if (encoding && !has_encoder)
        return WEIR_FAIL(
            error, WEIR_UNSUPPORTED,
            "only unsigned BC1, BC3, BC4, BC5 and BC7 are encoded from RGBA8, and BC6H from half floats");
    if (!desc->width || !desc->height)
        return WEIR_OK;
    uint64_t tight = (uint64_t)desc->width * weir_texel_bytes(desc->texels);
    if (desc->row_bytes && desc->row_bytes < tight)
        return WEIR_FAIL(error, WEIR_INVALID, "a row of %zu bytes cannot hold %" PRIu32 " texels", desc->row_bytes,
                         desc->width);
    if (WEIR_OR(desc->row_bytes, tight) > (uint64_t)PTRDIFF_MAX / desc->height)
        return WEIR_FAIL(error, WEIR_INVALID, "the picture is larger than the address space");
    if (!has_buffers)
        return WEIR_FAIL(error, WEIR_INVALID, "the codec needs both the texels and the blocks");
    return WEIR_OK;
}

static weir_status run_codec(const weir_codec_desc *desc, bool encoding, const uint8_t *from, uint8_t *to,
                             weir_error *error) {
    WEIR_TRY(check_arguments(desc, encoding, from && to, error));
    codec_call call = {.width = desc->width, .height = desc->height, .encoding = encoding};
    call.picture.from = from;
    call.picture.to = to;
    call.picture.format = desc->format;
    call.picture.block_bytes = bytes_per_block(desc->format);
    call.picture.texel_bytes = weir_texel_bytes(desc->texels);
    call.picture.row_bytes = WEIR_OR(desc->row_bytes, (size_t)desc->width * call.picture.texel_bytes);
    call.picture.block_row_bytes = call.picture.block_bytes * weir_divide_up(desc->width, 4);
    call.picture.columns = desc->width / 4;
    call.picture.rows = desc->height / 4;
    call.picture.effort = desc->effort;
    call.simd = weir_simd_resolve(desc->simd);

    run_whole_blocks(&call);
    size_t partial =
        weir_codec_block_bytes(desc) / call.picture.block_bytes - (size_t)call.picture.columns * call.picture.rows;
    for (size_t first = 0; first < partial; first += STAGED_BLOCKS) {
        size_t count = WEIR_MIN(partial - first, STAGED_BLOCKS);
        if (encoding)
            encode_partial_blocks(&call, first, count);
        else
            decode_partial_blocks(&call, first, count);
    }
    return WEIR_OK;
}

size_t weir_codec_block_bytes(const weir_codec_desc *desc) {
    if (!desc)
        return 0;
    uint64_t blocks = weir_divide_up(desc->width, 4) * weir_divide_up(desc->height, 4);
    size_t each = bytes_per_block(desc->format);
    return blocks > SIZE_MAX / each ? SIZE_MAX : each * blocks;
}

weir_status weir_codec_encode(const weir_codec_desc *desc, const void *texels, uint8_t *blocks, weir_error *error) {
    return run_codec(desc, true, texels, blocks, error);
}

weir_status weir_codec_decode(const weir_codec_desc *desc, const uint8_t *blocks, void *texels, weir_error *error) {
    return run_codec(desc, false, blocks, texels, error);
}
