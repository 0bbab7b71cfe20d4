/* Writes a texture's finest level as an image, at its depth. Each band that the saver asks for is one row of pages,
 * which are decoded and copied without their borders. */
#include "bake/extract/extract.h"
#include "bake/image/reader.h"
#include "bake/image/saver.h"
#include "base/srgb.h"

typedef struct extracted_texture {
    extraction *job;
    const weir_texture *texture;
    weir_deep_samples samples; /* of the file */
    bool over_range; /* the file cannot hold the source's numbers, and has 16 bits over the texture's range */
    bool in_bytes;   /* a deep texture is shown as RGBA8, over its range */
} extracted_texture;

/* BC5 stores only a normal's X and Y. Z follows from its unit length, which is 127.5 in steps of a byte. */
static void reconstruct_normal_z(uint8_t *texels) {
    for (uint8_t *texel = texels; texel < texels + WEIR_RGBA8_PAGE_BYTES; texel += 4) {
        float x = (float)texel[0] - 127.5f;
        float y = (float)texel[1] - 127.5f;
        float z_squared = 127.5f * 127.5f - x * x - y * y;
        texel[2] = (uint8_t)(int)(128 + sqrtf(WEIR_MAX(z_squared, 0)));
    }
}

/* A page that is not compressed: RGBA8, or deep. */
typedef struct plain_page {
    weir_form form;
    const uint8_t *bytes;
} plain_page;

static size_t buffer_bytes(const weir_texture *texture) {
    weir_form largest = weir_form_describe(texture->info.format)->deep ? WEIR_FORM_RGBA32F : WEIR_FORM_RGBA8;
    return weir_form_describe(largest)->page_bytes;
}

/* `buffers` are two, one after the other. */
static weir_status decode_page(const extracted_texture *from, uint32_t page, void *buffers, plain_page *decoded,
                               weir_error *error) {
    weir_reader_op op = {.form = from->texture->info.format,
                         .page = page,
                         .raw = buffers,
                         .scratch = (uint8_t *)buffers + buffer_bytes(from->texture),
                         .keeps_texels = true};
    WEIR_TRY(weir_extract_read_page(from->job, &op, error));
    weir_form form = op.decoded_form;
    *decoded = (plain_page){form, op.raw};
    if (from->in_bytes && weir_form_describe(form)->deep) {
        weir_conversion shown =
            weir_conversion_of(&from->texture->info, &from->texture->coding, form, WEIR_FORM_RGBA8, NULL);
        weir_page_convert(&shown, op.raw, op.scratch);
        *decoded = (plain_page){WEIR_FORM_RGBA8, op.scratch};
        return WEIR_OK;
    }
    if (form == WEIR_FORM_BC6H) {
        *decoded = (plain_page){WEIR_FORM_RGBA16F, op.scratch};
        weir_codec_desc codec = {WEIR_BLOCK_BC6H, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .texels = WEIR_TEXELS_RGBA16F};
        return weir_codec_decode(&codec, op.raw, op.scratch, error);
    }
    if (weir_form_describe(form)->deep)
        return WEIR_OK;
    *decoded = (plain_page){WEIR_FORM_RGBA8, op.scratch};
    weir_page_convert(&(weir_conversion){form, WEIR_FORM_RGBA8, .simd = WEIR_SIMD_BEST}, op.raw, op.scratch);
    if (op.form == WEIR_FORM_BC5)
        reconstruct_normal_z(op.scratch);
    return WEIR_OK;
}

static float show_in_16_bits(const weir_texture *texture, float value) {
    value = (value - texture->info.range[0]) / (texture->info.range[1] - texture->info.range[0]);
    value = value > 0 ? WEIR_MIN(value, 1) : 0;
    if (texture->coding.flags & WEIR_CODING_LINEAR)
        value = value > SRGB_LINEAR_KNEE ? SRGB_CURVE_ENCODE(sqrtf(sqrtf(value))) : value * SRGB_SLOPE;
    return WEIR_MIN(value, 1) * UINT16_MAX;
}

static void copy_deep_texels(const extracted_texture *from, weir_form form, const uint8_t *texel, size_t count,
                             uint32_t *to) {
    const weir_texture *texture = from->texture;
    const float *range = texture->info.range;
    size_t channels = weir_form_describe(form)->channels, colors = channels < 3 ? 1 : 3;
    size_t texel_bytes = weir_form_describe(form)->block_bytes / 16;
    bool whole_numbers = form >= WEIR_FORM_R16 && form <= WEIR_FORM_RGBA16;
    for (; count--; texel += texel_bytes, to += 4) {
        float rgba[4] = {[3] = 1};
        if (channels > colors)
            rgba[3] = weir_deep_sample(form, texel, colors) / (whole_numbers ? (float)UINT16_MAX : 1);
        for (size_t c = 0; c < colors; c++) {
            rgba[c] = weir_deep_sample(form, texel, c);
            if (texture->coding.flags & WEIR_CODING_SIGNED)
                rgba[c] -= WEIR_SIGNED_BIAS;
            if (form == WEIR_FORM_RGBA16F)
                rgba[c] = range[0] + rgba[c] * (range[1] - range[0]);
            if (from->over_range)
                rgba[c] = show_in_16_bits(texture, rgba[c]);
        }
        if (from->over_range)
            rgba[3] = rgba[3] > 0 ? WEIR_MIN(rgba[3], 1) : 0;
        memcpy(to, rgba, sizeof rgba);
    }
}

static weir_status copy_tile(const extracted_texture *from, weir_tile tile, weir_rows rows, uint8_t *buffers,
                             weir_error *error) {
    const weir_tile_place place = weir_texture_place(from->texture, tile);
    const size_t x = (size_t)tile.x * WEIR_PAGE_CONTENT;
    plain_page page;
    WEIR_TRY(decode_page(from, place.page, buffers, &page, error));
    size_t columns = WEIR_MIN(weir_level_side(from->texture->info.width, tile.level) - x, WEIR_PAGE_CONTENT);
    size_t texel_bytes = weir_form_describe(page.form)->block_bytes / 16;
    for (size_t y = 0; y < rows.count; y++) {
        const uint8_t *row = page.bytes + ((place.top + y) * WEIR_PAGE_SIDE + place.left) * texel_bytes;
        if (page.form == WEIR_FORM_RGBA8)
            memcpy(rows.texels + y * rows.stride + x, row, columns * texel_bytes);
        else
            copy_deep_texels(from, page.form, row, columns, rows.texels + y * rows.stride + 4 * x);
    }
    return WEIR_OK;
}

weir_status weir_extract_tile(extraction *job, const weir_texture *texture, weir_tile tile, uint32_t *rows,
                              size_t width, weir_error *error) {
    uint32_t count =
        WEIR_MIN(weir_level_side(texture->info.height, tile.level) - tile.y * WEIR_PAGE_CONTENT, WEIR_PAGE_CONTENT);
    uint8_t *buffers = weir_resize(&job->heap, NULL, 2, buffer_bytes(texture));
    weir_status status =
        buffers ? copy_tile(&(extracted_texture){job, texture, .in_bytes = true}, tile,
                            (weir_rows){.count = count, .texels = rows, .stride = width}, buffers, error)
                : WEIR_OUT_OF_MEMORY(error);
    weir_free(&job->heap, buffers);
    return status;
}

static weir_status fill_rows(void *user, weir_rows rows, uint32_t thread, weir_error *error) {
    (void)thread;
    const extracted_texture *from = user;
    uint8_t *buffers = weir_resize(&from->job->heap, NULL, 2, buffer_bytes(from->texture));
    weir_status status = buffers ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    for (uint32_t x = 0; status == WEIR_OK && x < weir_level_pages(from->texture->info.width, 0); x++)
        status = copy_tile(from, (weir_tile){0, x, rows.first / WEIR_PAGE_CONTENT}, rows, buffers, error);
    weir_free(&from->job->heap, buffers);
    return status;
}

static weir_deep_samples samples_of(const weir_texture *texture) {
    weir_form form = texture->info.format;
    weir_deep_samples samples = {32, WEIR_SAMPLE_FLOAT, texture->coding.flags & WEIR_CODING_NODATA,
                                 texture->coding.nodata};
    if (!weir_form_describe(form)->deep)
        return (weir_deep_samples){0};
    if (form >= WEIR_FORM_R16 && form <= WEIR_FORM_RGBA16) {
        samples.bits = 16;
        samples.type = texture->coding.flags & WEIR_CODING_SIGNED ? WEIR_SAMPLE_SIGNED : WEIR_SAMPLE_UNSIGNED;
    }
    return samples;
}

bool weir_extract_needs_tiff(const weir_texture *texture) {
    return samples_of(texture).type != WEIR_SAMPLE_UNSIGNED;
}

static weir_status write_image(extraction *job, uint32_t thread, const weir_texture *texture, extract_file *file,
                               weir_error *error) {
    extracted_texture from = {job, texture, samples_of(texture),
                              .over_range = file->kind == WEIR_FILE_PNG && weir_extract_needs_tiff(texture)};
    if (file->kind == WEIR_FILE_PNG && from.samples.bits)
        from.samples = (weir_deep_samples){.bits = 16, .type = WEIR_SAMPLE_UNSIGNED};
    const weir_texture_info *info = &texture->info;
    uint32_t channels = weir_form_describe(info->format)->channels;
    bool has_alpha =
        texture->coding.flags & WEIR_CODING_ALPHA || (info->meaning == WEIR_MEANING_COLOR && !from.samples.bits);
    WEIR_TRY(weir_extract_open(file, error));
    weir_save_desc saving = {.heap = &job->heap,
                             .parallel = job->parallel,
                             .file = file->output.file,
                             .name = file->path,
                             .width = info->width,
                             .height = info->height,
                             .alpha = has_alpha && !from.samples.has_nodata,
                             .grey = info->format == WEIR_FORM_BC4 || channels == 1 || channels == 2,
                             .samples = from.samples,
                             .kind = file->kind,
                             .fill = fill_rows,
                             .user = &from};
    if (file->asset)
        saving.annotations = weir_node_annotations(file->asset);
    WEIR_TRY(weir_image_save(&saving, thread, error));
    return weir_extract_close(job, file, error);
}

weir_status weir_extract_texture(extraction *job, uint32_t thread, size_t number, weir_error *error) {
    extract_file *file = &job->files[number];
    WEIR_TRY(write_image(job, thread, &job->reader.catalog.textures[number], file, error));
    return file->deeper ? write_image(job, thread, &job->reader.catalog.textures[number], file->deeper, error)
                        : WEIR_OK;
}
