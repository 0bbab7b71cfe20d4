/* Encodes one mip level of each texture that a simplified model uses, a row of pages at a time. Of a box, the pages
 * that no triangle touches are not read, and stay grey. */
#include "bake/extract/simplified.h"
#include "export/picture_writer.h"

enum { DEFAULT_SIDE = 8192, DEFAULT_TEXELS = 1 << 26 };

uint32_t weir_simplified_add_image(simplification *state, uint32_t texture) {
    simplified_image image = {&state->job.reader.catalog.textures[texture], .encoded.heap = &state->job.heap};
    return WEIR_PUSH(&state->job.heap, &state->images, image) ? (uint32_t)state->images.count - 1 : WEIR_NONE;
}

/* Each takes its finest level that fits the side. Returns their texels. */
static uint64_t choose_levels(simplification *state, uint32_t side) {
    uint64_t texels = 0;
    WEIR_EACH (simplified_image, image, &state->images) {
        const weir_texture_info *info = &image->texture->info;
        while (weir_level_side(WEIR_MAX(info->width, info->height), image->level) > side)
            image->level++;
        texels +=
            (uint64_t)weir_level_side(info->width, image->level) * weir_level_side(info->height, image->level);
    }
    return texels;
}

/* With a margin for a viewer's mip levels. What leaves the unit square may wrap anywhere. */
static void need_pages(simplified_image *image, box3 uvs) {
    const double MARGIN_TEXELS = 32;
    const weir_texture_info *info = &image->texture->info;
    uint32_t first[2], last[2];
    for (int axis = 0; axis < 2; axis++) {
        const double side = weir_level_side(axis ? info->height : info->width, image->level);
        const double low = vec3_axis(uvs.low, axis) * side, high = vec3_axis(uvs.high, axis) * side;
        const bool wraps = !(low >= -1 && high <= side + 1);
        first[axis] = (uint32_t)(wraps ? 0 : fmax(low - MARGIN_TEXELS, 0)) / WEIR_PAGE_CONTENT;
        last[axis] = (uint32_t)(wraps ? side - 1 : fmin(high + MARGIN_TEXELS, side - 1)) / WEIR_PAGE_CONTENT;
    }
    const size_t across = weir_level_pages(info->width, image->level);
    for (size_t y = first[1]; y <= last[1]; y++)
        memset(image->needed + y * across + first[0], true, last[0] - first[0] + 1);
}

static bool find_needed_pages(simplification *state) {
    const weir_catalog *catalog = &state->job.reader.catalog;
    weir_scope *memory = &state->job.memory;
    uint32_t *image_of = WEIR_NEW(memory, uint32_t, state->job.reader.header.info.textures + 1); /* + 1 */
    for (uint32_t i = 0; image_of && i < state->images.count; i++) {
        simplified_image *image = &state->images.data[i];
        const weir_texture_info *info = &image->texture->info;
        image_of[image->texture - catalog->textures + 1] = i + 1;
        image->needed = WEIR_NEW(memory, bool,
                                 (size_t)weir_level_pages(info->width, image->level) *
                                     weir_level_pages(info->height, image->level));
    }
    for (size_t i = 0; !memory->failed && i < state->indices.count; i += 3) {
        const weir_material *material = &catalog->materials[state->vertices.data[state->indices.data[i]].material];
        for (int kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            const weir_material_map *map = weir_map_of(material, kind);
            box3 uvs = BOX3_EMPTY;
            for (size_t c = 0; image_of[map->texture] && c < 3; c++)
                uvs = box3_add(uvs, weir_simplified_map_uv(map, &state->vertices.data[state->indices.data[i + c]]));
            if (image_of[map->texture])
                need_pages(&state->images.data[image_of[map->texture] - 1], uvs);
        }
    }
    return !memory->failed;
}

typedef struct image_encoder {
    extraction *job;
    const simplified_image *image;
    uint32_t thread, width, height;
    uint32_t top, count; /* of the rows in hand */
    uint32_t *rows;
} image_encoder;

static weir_status read_tile(void *user, size_t x, uint32_t thread, weir_error *error) {
    (void)thread;
    const image_encoder *encoder = user;
    const simplified_image *image = encoder->image;
    const weir_tile tile = {image->level, (uint32_t)x, encoder->top / WEIR_PAGE_CONTENT};
    if (image->needed && !image->needed[tile.y * weir_divide_up(encoder->width, WEIR_PAGE_CONTENT) + x])
        return WEIR_OK;
    return weir_extract_tile(encoder->job, image->texture, tile, encoder->rows, encoder->width, error);
}

static weir_status next_rows(void *user, uint32_t top, const uint8_t **rgba, uint32_t *count, weir_error *error) {
    image_encoder *encoder = user;
    encoder->top = top;
    *count = WEIR_MIN(encoder->height - top, WEIR_PAGE_CONTENT);
    *rgba = (const uint8_t *)encoder->rows;
    for (size_t i = 0; encoder->image->needed && i < (size_t)*count * encoder->width; i++)
        encoder->rows[i] = 0xff808080;
    return weir_parallel_for(encoder->job->parallel, encoder->thread,
                             weir_divide_up(encoder->width, WEIR_PAGE_CONTENT), read_tile, encoder, error);
}

/* A JPEG has no alpha, and would blur a palette. */
static bool suits_jpeg(const weir_texture *texture, uint32_t width, uint32_t height) {
    const weir_texture_info *info = &texture->info;
    return info->meaning != WEIR_MEANING_COLOR && !(texture->coding.flags & WEIR_CODING_ALPHA) &&
           info->magnify != WEIR_MAGNIFY_NEAREST && WEIR_MIN(width, height) > WEIR_PAGE_CONTENT &&
           WEIR_MAX(width, height) <= WEIR_JPEG_MOST_SIDE;
}

static weir_status encode_image(void *user, size_t number, uint32_t thread, weir_error *error) {
    simplification *state = user;
    simplified_image *image = &state->images.data[number];
    const weir_texture_info *info = &image->texture->info;
    image_encoder encoder = {&state->job, image, thread, weir_level_side(info->width, image->level),
                             .height = weir_level_side(info->height, image->level)};
    encoder.rows =
        weir_resize(&state->job.heap, NULL, (size_t)encoder.width * WEIR_PAGE_CONTENT, sizeof *encoder.rows);
    image->is_jpeg = suits_jpeg(image->texture, encoder.width, encoder.height);
    const bool is_color = weir_meaning_is_color(info->meaning);
    weir_picture_desc picture = {encoder.width,          encoder.height,
                                 image->is_jpeg,         .halves_color = is_color && !image->level,
                                 .is_data = !is_color,   .sink = weir_extract_sink(&image->encoded),
                                 .next_rows = next_rows, .user = &encoder};
    weir_status status = encoder.rows ? weir_picture_write(&picture, error) : WEIR_OUT_OF_MEMORY(error);
    weir_free(&state->job.heap, encoder.rows);
    return status;
}

weir_status weir_simplified_encode_images(simplification *state, weir_error *error) {
    uint32_t side = WEIR_OR(state->desc->texture_size, DEFAULT_SIDE);
    uint64_t texels = choose_levels(state, side);
    while (!state->desc->texture_size && texels > DEFAULT_TEXELS && side > 1)
        texels = choose_levels(state, side /= 2);
    weir_parallel_expect(state->job.parallel, texels / WEIR_PAGE_CONTENT / WEIR_PAGE_CONTENT + state->images.count);
    if (state->desc->has_box && !find_needed_pages(state))
        return WEIR_OUT_OF_MEMORY(error);
    return weir_parallel_for(state->job.parallel, 0, state->images.count, encode_image, state, error);
}
