/* Writes a texture's finest level as an image. Each band that the saver asks for is one row of pages, which are
 * decoded and copied without their borders. */
#include "bake/extract/extract.h"
#include "bake/image/saver.h"

enum {
    TEXEL_BYTES = 4,
    PAGE_ROW_BYTES = WEIR_PAGE_SIDE * TEXEL_BYTES,
    DECODED_PAGE_BYTES = WEIR_PAGE_SIDE * PAGE_ROW_BYTES
};

typedef struct extracted_texture {
    extraction *job;
    const weir_texture *texture;
} extracted_texture;

typedef struct page_buffers {
    _Alignas(16) uint8_t raw[DECODED_PAGE_BYTES], scratch[DECODED_PAGE_BYTES];
} page_buffers;

/* BC5 stores only a normal's X and Y. Z follows from its unit length, which is 127.5 in steps of a byte. */
static void reconstruct_normal_z(uint8_t *texels) {
    for (uint8_t *texel = texels; texel < texels + DECODED_PAGE_BYTES; texel += TEXEL_BYTES) {
        float x = (float)texel[0] - 127.5f;
        float y = (float)texel[1] - 127.5f;
        float z_squared = 127.5f * 127.5f - x * x - y * y;
        texel[2] = (uint8_t)(int)(128 + sqrtf(WEIR_MAX(z_squared, 0)));
    }
}

/* Points `texels` at the whole page as RGBA8, in one of the buffers. */
static weir_status decode_page(const extracted_texture *from, uint32_t page, page_buffers *buffers,
                               const uint8_t **texels, weir_error *error) {
    weir_reader_op op = {
        .form = from->texture->info.format, .page = page, .raw = buffers->raw, .scratch = buffers->scratch};
    WEIR_TRY(weir_extract_read_page(from->job, &op, error));
    if (op.form == WEIR_FORM_RGBA8) {
        *texels = op.raw;
        return WEIR_OK;
    }
    WEIR_TRY(weir_form_to_rgba8(op.form, WEIR_SIMD_BEST, op.raw, op.scratch, error));
    if (op.form == WEIR_FORM_BC5)
        reconstruct_normal_z(op.scratch);
    *texels = op.scratch;
    return WEIR_OK;
}

/* Points `content` at the tile's first texel. A small texture's finest level is in its mip tail. */
static weir_status read_tile(const extracted_texture *from, weir_tile tile, page_buffers *buffers,
                             const uint8_t **content, weir_error *error) {
    enum { BLOCK_SIDE = 4 };
    const weir_texture *texture = from->texture;
    size_t left = WEIR_PAGE_BORDER, top = WEIR_PAGE_BORDER;
    uint32_t page;
    if (texture->pyramid.paged_levels) {
        page = texture->first_page + weir_pyramid_page(&texture->pyramid, tile);
    } else {
        page = texture->tail_page;
        left += BLOCK_SIDE * texture->tail_blocks[0][0];
        top += BLOCK_SIDE * texture->tail_blocks[0][1];
    }
    const uint8_t *texels;
    WEIR_TRY(decode_page(from, page, buffers, &texels, error));
    *content = texels + top * PAGE_ROW_BYTES + left * TEXEL_BYTES;
    return WEIR_OK;
}

static weir_status fill_rows(void *user, weir_rows rows, uint32_t thread, weir_error *error) {
    (void)thread;
    const extracted_texture *from = user;
    uint32_t width = from->texture->info.width;
    page_buffers buffers;
    for (uint32_t x = 0; x < width; x += WEIR_PAGE_CONTENT) {
        weir_tile tile = {.level = 0, .x = x / WEIR_PAGE_CONTENT, .y = rows.first / WEIR_PAGE_CONTENT};
        const uint8_t *content;
        WEIR_TRY(read_tile(from, tile, &buffers, &content, error));
        size_t columns = WEIR_MIN(width - x, WEIR_PAGE_CONTENT);
        for (size_t y = 0; y < rows.count; y++)
            memcpy(rows.texels + y * rows.stride + x, content + y * PAGE_ROW_BYTES, columns * TEXEL_BYTES);
    }
    return WEIR_OK;
}

weir_status weir_extract_texture(extraction *job, uint32_t thread, size_t number, weir_error *error) {
    extracted_texture from = {job, &job->reader.catalog.textures[number]};
    const weir_texture_info *info = &from.texture->info;
    extract_file *file = &job->files[number];
    WEIR_TRY(weir_extract_open(file, error));
    weir_save_desc saving = {.heap = &job->heap,
                             .parallel = job->parallel,
                             .file = file->output.file,
                             .name = file->path,
                             .width = info->width,
                             .height = info->height,
                             .alpha = info->meaning == WEIR_MEANING_COLOR,
                             .kind = file->kind,
                             .fill = fill_rows,
                             .user = &from};
    if (file->asset)
        saving.annotations = weir_node_annotations(file->asset);
    WEIR_TRY(weir_image_save(&saving, thread, error));
    return weir_extract_close(job, file, error);
}
