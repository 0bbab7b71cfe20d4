/* libvips reports errors only through one text buffer for the whole process, which it appends to and which can only
 * be emptied whole. The first of Weir's users sets the host's text aside, and the last drops what Weir left and
 * puts that text back. Otherwise a bake would erase the host's errors, and could report one of them as its cause.
 */
#include "bake/image/libvips_session.h"

#include <stdatomic.h>
#include <vips/vips.h>

/* These belong to libvips's one buffer, so there is one set for the process. The lock guards them; they are atomic
 * only because ThreadSanitizer cannot see GLib's locks. */
static GMutex lock;
static atomic_uint user_count;
static _Atomic(char *) host_errors;
static atomic_bool wants_no_cache;

static void *start_libvips(void *unused) {
    (void)unused;
    return VIPS_INIT("weir") == 0 ? "started" : NULL;
}

bool weir_libvips_begin(void) {
    static GOnce once = G_ONCE_INIT;
    if (!g_once_impl(&once, start_libvips, NULL))
        return false;
    if (atomic_exchange(&wants_no_cache, false))
        vips_cache_set_max(0);
    g_mutex_lock(&lock);
    if (user_count++ == 0)
        host_errors = vips_error_buffer_copy(); /* also empties the buffer */
    g_mutex_unlock(&lock);
    return true;
}

static void restore_host_errors(void) {
    char *text = host_errors;
    size_t length = strlen(text);
    vips_error_clear();
    if (length) /* vips_error adds the last newline again */
        vips_error(NULL, "%.*s", (int)length - 1, text);
    g_free(text);
    host_errors = NULL;
}

void weir_libvips_end(void) {
    g_mutex_lock(&lock);
    if (--user_count == 0)
        restore_host_errors();
    g_mutex_unlock(&lock);
}

/* Left to the next session, since libvips must have started, and most bakes never need it. */
void weir_libvips_disable_cache(void) {
    wants_no_cache = true;
}
