/* Tells versions of a file apart by their size and validators (RFC 9110, section 8.8). The caches of one CDN may
 * each send other validators, or weaken them. That is safe to allow, as every page is checked against its hash. */
#include "http/client.h"
#include "pack/format.h"

static uint64_t hash_of(const char *text) {
    return text ? weir_hash_bytes(0, text, strlen(text)).low : 0;
}

/* Entity tags are compared weakly. */
file_version weir_version_of_reply(const http_request *request, uint64_t size) {
    const char *tag = weir_reply_header(request, "ETag", 0);
    uint64_t entity_tag = hash_of(tag && strncmp(tag, "W/", 2) == 0 ? tag + 2 : tag);
    return (file_version){size, entity_tag, hash_of(weir_reply_header(request, "Last-Modified", 0))};
}

static bool differ(uint64_t a, uint64_t b) {
    return a && b && a != b;
}

/* A pack that is still being uploaded changes its size and its validators, and stays the same pack. */
static bool has_grown(const http_source *source, uint64_t size) {
    weir_header header;
    return weir_header_read(source->prefix, source->prefix_received, &header, NULL) == WEIR_OK &&
           source->version.size < header.info.bytes && source->version.size <= size && size <= header.info.bytes;
}

/* Copies of one file on two servers may have two dates, so those count only without entity tags. */
weir_status weir_version_check(http_source *source, file_version stated, weir_error *error) {
    file_version *known = &source->version;
    bool changed = differ(known->size, stated.size) ||
                   (known->entity_tag && stated.entity_tag ? known->entity_tag != stated.entity_tag
                                                           : differ(known->last_modified, stated.last_modified));
    if (changed && !has_grown(source, stated.size))
        return WEIR_FAIL(error, WEIR_IO, "the pack changed on the server while it was being read");
    if (changed)
        *known = stated;
    else
        *known = (file_version){WEIR_OR(stated.size, known->size), WEIR_OR(stated.entity_tag, known->entity_tag),
                                WEIR_OR(stated.last_modified, known->last_modified)};
    return WEIR_OK;
}
