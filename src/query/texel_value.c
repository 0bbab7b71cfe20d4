/* Reads one number of a deep texture's finest level, from a copy of its page on the host. */
#include "query/host_cache.h"

#include <weir/marks.h>

weir_status weir_stream_read_value(weir_stream *stream, const weir_value_query *query, float *value,
                                   weir_error *error) {
    weir_table_ref table = weir_table_at_word(stream, query->texture);
    if (!table.pack || table.first_word != query->texture || !(query->u >= 0 && query->u <= 1) ||
        !(query->v >= 0 && query->v <= 1))
        return WEIR_FAIL(error, WEIR_INVALID, "a value needs a texture's handle, and a UV from 0 to 1");
    const weir_texture *texture = table.texture;
    const weir_texture_info *info = &texture->info;
    if (!weir_form_describe(info->format)->deep || weir_form_describe(info->format)->channels > 2)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "only a deep texture of one band has values");
    uint32_t x = WEIR_MIN((uint32_t)(query->u * info->width), info->width - 1);
    uint32_t y = WEIR_MIN((uint32_t)(query->v * info->height), info->height - 1);
    weir_tile_place place =
        weir_texture_place(texture, (weir_tile){0, x / WEIR_PAGE_CONTENT, y / WEIR_PAGE_CONTENT});

    weir_host_cache *cache;
    WEIR_TRY(weir_host_cache_get(stream, &cache, error));
    weir_host_cache_release(cache);
    const void *page;
    weir_status status;
    while ((status = weir_host_cache_find(cache, table.pack, info->format, place.page, &page, error)) ==
               WEIR_NOT_READY &&
           query->wait)
        weir_stream_wait_for_jobs(stream);
    if (status == WEIR_NOT_READY)
        return WEIR_FAIL(error, status, "the texels there are still being read");
    WEIR_TRY(status);

    weir_form form = weir_reader_page_form(weir_pack_reader(table.pack), info->format, place.page);
    size_t index =
        (size_t)(place.top + y % WEIR_PAGE_CONTENT) * WEIR_PAGE_SIDE + place.left + x % WEIR_PAGE_CONTENT;
    const uint8_t *texel = (const uint8_t *)page + index * (weir_form_describe(form)->block_bytes / 16);
    *value = weir_deep_sample(form, texel, 0) -
             (texture->coding.flags & WEIR_CODING_SIGNED ? (float)WEIR_SIGNED_BIAS : 0);
    if (!isfinite(*value) || (weir_form_describe(form)->channels == 2 && weir_deep_sample(form, texel, 1) == 0))
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "the texture has no data there");
    return WEIR_OK;
}
