/* Follows redirects (RFC 9110, section 15.4). libcurl could, but it would send all of the caller's headers except
 * Authorization and Cookie to whatever host a reply names, and any header may be a secret. */
#include "http/libcurl.h"

enum { MOST_REDIRECTS = 8 };

const char *weir_redirect_target(const http_request *request) {
    char *target = NULL;
    curl_easy_getinfo(request->transfer, CURLINFO_REDIRECT_URL, &target);
    return target;
}

static bool part_is(CURLU *url, CURLUPart part, const char *expected) {
    char *value = NULL;
    bool equal = curl_url_get(url, part, &value, CURLU_DEFAULT_PORT) == CURLUE_OK && curl_strequal(value, expected);
    curl_free(value);
    return equal;
}

/* The one part that both may lack is the IPv6 zone. */
static bool parts_match(CURLU *a, CURLU *b, CURLUPart part) {
    char *in_a = NULL;
    char *in_b = NULL;
    CURLUcode found_a = curl_url_get(a, part, &in_a, CURLU_DEFAULT_PORT);
    CURLUcode found_b = curl_url_get(b, part, &in_b, CURLU_DEFAULT_PORT);
    bool both_lack = found_a == CURLUE_NO_ZONEID && found_b == CURLUE_NO_ZONEID;
    bool equal = found_a == CURLUE_OK && found_b == CURLUE_OK && curl_strequal(in_a, in_b);
    curl_free(in_a);
    curl_free(in_b);
    return both_lack || equal;
}

/* An origin is a scheme, a host and a port (RFC 6454). A host's move from plain HTTP to HTTPS, both on their usual
 * ports, reaches the same owner more safely, so it counts as the same. */
bool weir_redirect_keeps_origin(CURLU *from, CURLU *to) {
    /* One link-local IPv6 address names different machines in different zones. */
    bool same_host = parts_match(from, to, CURLUPART_HOST) && parts_match(from, to, CURLUPART_ZONEID);
    bool same_service = parts_match(from, to, CURLUPART_SCHEME) && parts_match(from, to, CURLUPART_PORT);
    bool upgraded = part_is(from, CURLUPART_SCHEME, "http") && part_is(from, CURLUPART_PORT, "80") &&
                    part_is(to, CURLUPART_SCHEME, "https") && part_is(to, CURLUPART_PORT, "443");
    return same_host && (same_service || upgraded);
}

static void copy_credentials(CURLU *from, CURLU *to) {
    static const CURLUPart parts[] = {CURLUPART_USER, CURLUPART_PASSWORD};
    for (size_t i = 0; i < WEIR_COUNT(parts); i++) {
        char *value = NULL;
        if (curl_url_get(from, parts[i], &value, 0) == CURLUE_OK)
            curl_url_set(to, parts[i], value, 0);
        curl_free(value);
    }
}

/* A request may move up to HTTPS, but never down from it, nor to another protocol such as file:. */
static bool is_allowed_scheme(CURLU *from, CURLU *to) {
    return part_is(to, CURLUPART_SCHEME, "https") ||
           (part_is(from, CURLUPART_SCHEME, "http") && part_is(to, CURLUPART_SCHEME, "http"));
}

/* False when out of memory. */
static bool resend(const http_request *request, CURLU *to) {
    const weir_http *http = request->source->http;
    struct curl_slist *headers = request->left_origin ? http->foreign_headers : http->origin_headers;
    curl_multi_remove_handle(http->multi, request->transfer);
    char *url = NULL;
    bool sent = curl_url_get(to, CURLUPART_URL, &url, 0) == CURLUE_OK &&
                curl_easy_setopt(request->transfer, CURLOPT_URL, url) == CURLE_OK &&
                curl_easy_setopt(request->transfer, CURLOPT_HTTPHEADER, headers) == CURLE_OK &&
                curl_multi_add_handle(http->multi, request->transfer) == CURLM_OK;
    curl_free(url);
    return sent;
}

/* Points the request at its redirect's target. `from` and `to` are scratch. Returns NULL, or why it cannot. */
static const char *retarget(http_request *request, CURLU *from, CURLU *to) {
    if (++request->redirects > MOST_REDIRECTS)
        return "there were too many redirects";
    char *current = NULL;
    curl_easy_getinfo(request->transfer, CURLINFO_EFFECTIVE_URL, &current);
    if (curl_url_set(from, CURLUPART_URL, current, 0) != CURLUE_OK ||
        curl_url_set(to, CURLUPART_URL, weir_redirect_target(request), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
        return "it was redirected to an address that is not a well-formed URL";
    if (!is_allowed_scheme(from, to))
        return "it was redirected to a protocol that is not allowed";
    /* This holds even after a redirect back: another server must not choose what is asked of the first with the
     * caller's credentials. */
    if (!weir_redirect_keeps_origin(from, to))
        request->left_origin = true;
    if (!request->left_origin)
        copy_credentials(from, to);
    return resend(request, to) ? NULL : "out of memory";
}

bool weir_redirect_follow(http_request *request) {
    CURLU *from = curl_url();
    CURLU *to = curl_url();
    const char *refusal = from && to ? retarget(request, from, to) : "out of memory";
    curl_url_cleanup(from);
    curl_url_cleanup(to);
    if (refusal)
        weir_error_set(&request->failure, WEIR_IO, "the request failed: %s", refusal);
    return !refusal;
}
