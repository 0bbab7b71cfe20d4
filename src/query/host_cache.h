/* Copies of pages in host memory. The device's pages cannot be read back, so rays and marks work from copies that
 * are read from the pack again. A texture page's copy is its texels in weir_reader_page_form, and a geometry page's
 * is a weir_page_triangles. */
#ifndef WEIR_QUERY_HOST_CACHE_H
#define WEIR_QUERY_HOST_CACHE_H

#include "stream/extension.h"

typedef struct weir_host_cache weir_host_cache;

/* The stream's cache, which is made if need be and lasts as long as the stream. */
weir_status weir_host_cache_get(weir_stream *stream, weir_host_cache **cache, weir_error *error);

/* Finds a copy, and holds it in the cache until the next release. WEIR_NOT_READY until it has been read, and
 * WEIR_NO_MEMORY when the copies that are held leave no room for it. */
weir_status weir_host_cache_find(weir_host_cache *cache, weir_open_pack *pack, weir_form form, uint32_t page,
                                 const void **content, weir_error *error);
void weir_host_cache_release(weir_host_cache *cache);

/* Starts to read a copy, but only into room that nothing recent needs. */
void weir_host_cache_prefetch(weir_host_cache *cache, weir_open_pack *pack, weir_form form, uint32_t page);

#endif
