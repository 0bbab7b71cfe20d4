/* Reads the pack's header, plans a budget for it, and opens it. */
#include "base/clock.h"
#include "pack/format.h"
#include "web/runtime/web.h"

#include <GLES3/gl3.h>
#include <stdlib.h>

web_session session;

double page_now(void) WEB_IMPORT("now");
void page_opened(bool is_image, double triangles, const double bounds[6]) WEB_IMPORT("opened");
void page_refuse_marks(const char *message) WEB_IMPORT("refuseMarks");
void page_add_asset(const char *name, const char *copyright, const char *author) WEB_IMPORT("addAsset");

void *web_allocate(size_t size) WEB_EXPORT("allocate");
void web_start(uint32_t device, double budget_bytes, bool is_exact, double screen_pixels) WEB_EXPORT("start");
void web_take_marks(const void *bytes, size_t size) WEB_EXPORT("takeMarks");

double weir_clock_seconds(void) {
    return page_now() / 1000;
}

void *web_allocate(size_t size) {
    return malloc(size);
}

/* Opening */

static struct {
    weir_read read;
    uint8_t bytes[WEIR_HEADER_BYTES];
    bool has_come;
} start;

static void header_arrived(weir_read *read, weir_status status) {
    start.has_come = status == WEIR_OK;
    /* A short file is judged by what it has, as it may be an error's page. */
    if (status == WEIR_TRUNCATED && read->error.available_bytes && read->size > read->error.available_bytes) {
        read->size = (size_t)read->error.available_bytes;
        session.bytes.read(NULL, read);
    } else if (status != WEIR_OK) {
        session.failure = read->error;
    }
}

/* `budget_bytes` is for all that WebGL is given. Unless it `is_exact`, it is the most that the pages may have. */
void web_start(uint32_t device, double budget_bytes, bool is_exact, double screen_pixels) {
    session = (web_session){.device = device,
                            .budget_bytes = (uint64_t)budget_bytes,
                            .budget_is_exact = is_exact,
                            .screen_pixels = (uint64_t)screen_pixels,
                            .bytes = fetch_open(),
                            .pacing = {.moved_at = -1e9, .coarseness = 1, .downscale = 1}};
    scene_init(&session.shown);
    start.read = (weir_read){.size = sizeof start.bytes, .to = start.bytes, .finish = header_arrived};
    session.bytes.read(NULL, &start.read);
    fetch_advance();
}

/* Slabs are a fixed share of the budget, so a small pack is better off with a small one. */
static uint64_t ample_budget(const weir_pack_info *info, bool has_blocks) {
    const uint64_t SHADOWS_AND_SPARE = 56 << 20;
    uint64_t bytes = 0;
    for (weir_format pool = 0; pool < WEIR_FORMAT_COUNT; pool++) {
        uint64_t each =
            weir_format_page_bytes(has_blocks || pool == WEIR_FORMAT_GEOMETRY ? pool : WEIR_FORMAT_RGBA8);
        bytes += info->format_pages[pool] * each * (pool == WEIR_FORMAT_GEOMETRY ? 2 : 1);
    }
    return bytes * 3 / 2 + SHADOWS_AND_SPARE;
}

static weir_status create_back_end(const weir_pack_info *info, weir_error *error) {
    const uint64_t MOST_PICTURE_BYTES = 160 << 20, LEAST_FOR_SHADOWS = 24 << 20;
    /* A device in software would decode a whole atlas of blocks at each upload. */
    bool has_blocks = session.device & DEVICE_BLOCKS && !(session.device & DEVICE_SOFTWARE);
    /* Where pixels are too small to see, so are the steps of an edge. */
    uint32_t samples = session.device & DEVICE_DENSE ? 1 : 4;
    uint64_t picture_bytes = WEIR_MIN(session.screen_pixels * picture_pixel_bytes(samples), MOST_PICTURE_BYTES);
    uint64_t page_bytes = session.budget_bytes;
    if (session.budget_is_exact) {
        picture_bytes = WEIR_MIN(picture_bytes, session.budget_bytes / 2);
        page_bytes -= picture_bytes;
    }
    /* Blocks are worth their encoders only where texels would not fit. */
    has_blocks &= web_has_all_codecs || ample_budget(info, false) > page_bytes;
    if (!web_has_all_codecs && (has_blocks || !info->compact))
        web_need_all_codecs();
    GLint most_side = 0;
    glGetIntegerv(GL_MAX_RENDERBUFFER_SIZE, &most_side);
    session.picture = (web_picture){.most_bytes = picture_bytes, .most_side = (uint32_t)most_side};
    session.samples = samples;
    session.may_have_shadows = !info->image && !info->image_set && page_bytes >= LEAST_FOR_SHADOWS;
    weir_gl_desc desc = {.get_function = webgl_function,
                         .budget_bytes = WEIR_MIN(page_bytes, ample_budget(info, has_blocks)),
                         .shadows = session.may_have_shadows,
                         .no_blocks = !has_blocks,
                         .depth_from_zero = session.device & DEVICE_DEPTH_FROM_ZERO,
                         .top_row_first = true};
    return weir_gl_create(&desc, &session.gl, error);
}

static weir_status open_pack(weir_error *error) {
    const uint64_t HOST_BYTES = 64 << 20, BYTES_PER_CATALOG_BYTE = 16, BYTES_PER_PAGE = 24;
    weir_header header;
    WEIR_TRY(weir_header_read(start.bytes, start.read.size, &header, error));
    shown_scene *shown = &session.shown;
    shown->info = header.info;
    WEIR_TRY(create_back_end(&shown->info, error));
    weir_stream_desc desc = weir_gl_stream_desc(session.gl);
    desc.host_bytes =
        HOST_BYTES + header.catalog.raw * BYTES_PER_CATALOG_BYTE + shown->info.table_words * BYTES_PER_PAGE;
    desc.feedback_period = session.feedback_period = session.device & DEVICE_SOFTWARE ? 1 : 4;
    desc.prefetch_frames = 1;
    desc.jobs.threads = WEIR_NO_THREADS;
    WEIR_TRY(weir_stream_create(&desc, &shown->stream, error));
    WEIR_TRY(
        weir_shadows_create(shown->stream, &(weir_shadows_desc){.layout = desc.layout}, &session.shadows, error));
    scene_prepare(shown, session.width, session.height);
    WEIR_TRY(scene_open(shown, &session.bytes, error));
    session.is_open = session.has_changed = true;
    double bounds[6];
    memcpy(bounds, shown->info.low, sizeof shown->info.low);
    memcpy(bounds + 3, shown->info.high, sizeof shown->info.high);
    page_opened(shown->camera.is_flat, (double)shown->info.triangles, bounds);
    return WEIR_OK;
}

static void list_assets(void) {
    const shown_scene *shown = &session.shown;
    weir_node_info node;
    for (weir_asset asset = {shown->pack, 1}; weir_asset_get_info(shown->stream, asset, &node, NULL) == WEIR_OK;
         asset.node += node.descendants + 1) {
        weir_metadata metadata = {0};
        weir_asset_get_metadata(shown->stream, asset, &metadata, NULL);
        page_add_asset(node.name, metadata.copyright, metadata.author);
    }
}

static struct {
    const void *bytes;
    size_t size;
    uint32_t node; /* that was shown when they were loaded */
} marks = {.node = WEIR_NONE};

void web_take_marks(const void *bytes, size_t size) {
    marks.bytes = bytes;
    marks.size = size;
}

/* Only the larger build can paint. */
static void load_marks(void) {
    const shown_scene *shown = &session.shown;
    if (!web_has_all_codecs || !marks.bytes || marks.node == shown->node ||
        weir_pack_status(shown->stream, shown->pack, NULL) != WEIR_OK)
        return;
    weir_error error;
    marks.node = shown->node;
    if (weir_marks_load_memory(shown->stream, shown->instance, marks.bytes, marks.size, &error) != WEIR_OK)
        page_refuse_marks(error.message);
    session.has_changed = true;
}

void session_advance(void) {
    if (start.has_come && !session.is_open && session.failure.status == WEIR_OK)
        open_pack(&session.failure);
    if (!session.is_open)
        return;
    if (scene_advance(&session.shown)) {
        list_assets();
        session.has_changed |= session.shown.node != 0;
    }
    load_marks();
}

shown_scene session_whole_scene(void) {
    shown_scene whole = session.shown;
    if (session.part.width) {
        whole.pixels_per_point *= (double)session.part.height / session.height;
        whole.camera.width = session.part.width;
        whole.camera.height = session.part.height;
        memset(whole.camera.margins, 0, sizeof whole.camera.margins);
    }
    return whole;
}
