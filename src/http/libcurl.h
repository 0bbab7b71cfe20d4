/* What the files that use libcurl share. client.h has their map. */
#ifndef WEIR_HTTP_LIBCURL_H
#define WEIR_HTTP_LIBCURL_H

#include "http/client.h"

#include <curl/curl.h>

/* transfer.c. Follows a redirect, or else ends the request. */
void weir_transfer_end(http_request *request, CURLcode result);

/* redirect.c */

/* The absolute URL that the reply redirects to, or NULL. Known once the reply has ended. */
const char *weir_redirect_target(const http_request *request);
/* Sends the request again, to that URL. False, with the request's failure set, if it may not go there. */
bool weir_redirect_follow(http_request *request);
/* Whether what was meant for `from` may be sent to `to`. */
bool weir_redirect_keeps_origin(CURLU *from, CURLU *to);

#endif
