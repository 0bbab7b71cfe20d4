/* Reads the pack's header, plans a budget for it, and opens it. Also what the page may ask of the camera. */
#include "base/clock.h"
#include "stream/state.h"
#include "web/runtime/web.h"

#include <GLES3/gl3.h>
#include <stdlib.h>

web_session session;

/* As ../src/runtime.ts has them. */
typedef enum pick_result { PICK_MISSED, PICK_HIT, PICK_WAITING } pick_result;

double page_now(void) WEB_IMPORT("now");
void page_opened(bool is_image, double triangles, const double bounds[6]) WEB_IMPORT("opened");
void page_add_asset(const char *name, const char *copyright, const char *author) WEB_IMPORT("addAsset");

void *web_allocate(size_t size) WEB_EXPORT("allocate");
void web_start(uint32_t device, double budget_bytes, bool is_exact, double screen_pixels) WEB_EXPORT("start");
void web_resize(uint32_t width, uint32_t height) WEB_EXPORT("resize");
void web_light(bool unlit, bool shadows) WEB_EXPORT("light");
void web_drag(drag_kind kind, double dx, double dy) WEB_EXPORT("drag");
void web_zoom(double x, double y, double factor) WEB_EXPORT("zoom");
void web_home(void) WEB_EXPORT("home");
double *web_numbers(void) WEB_EXPORT("numbers");
bool web_get_camera(void) WEB_EXPORT("getCamera");
void web_set_camera(void) WEB_EXPORT("setCamera");
pick_result web_pick(double x, double y) WEB_EXPORT("pick");
pick_result web_focus(double x, double y) WEB_EXPORT("focus");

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
    session.may_have_shadows = !info->image && page_bytes >= LEAST_FOR_SHADOWS;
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
    page_opened(shown->info.image, (double)shown->info.triangles, bounds);
    return WEIR_OK;
}

static void list_assets(void) {
    const weir_open_pack *pack = session.shown.stream->packs.handles.data[session.shown.pack.index].pack;
    const weir_node *nodes = pack->reader.catalog.nodes;
    for (uint32_t node = 1; node < session.shown.info.nodes; node += nodes[node].descendants + 1) {
        weir_metadata metadata = {0};
        weir_asset_get_metadata(session.shown.stream, (weir_asset){session.shown.pack, node}, &metadata, NULL);
        page_add_asset(nodes[node].name, metadata.copyright, metadata.author);
    }
}

void session_advance(void) {
    static bool has_listed;
    if (start.has_come && !session.is_open && session.failure.status == WEIR_OK)
        open_pack(&session.failure);
    if (session.is_open && !has_listed &&
        weir_pack_status(session.shown.stream, session.shown.pack, NULL) == WEIR_OK) {
        has_listed = true;
        list_assets();
    }
}

/* What the page asks. It calls those after the next two only once the pack has opened. */

static void note_motion(void) {
    session.pacing.moved_at = weir_clock_seconds();
    session.has_changed = true;
}

void web_resize(uint32_t width, uint32_t height) {
    session.width = width;
    session.height = height;
    if (session.is_open)
        camera_resize(&session.shown.camera, &session.shown.info, width, height);
    session.has_changed = true;
}

void web_light(bool unlit, bool shadows) {
    session.shown.lighting.unlit = unlit;
    session.shown.lighting.shadows = shadows;
    session.has_changed = true;
}

void web_drag(drag_kind kind, double dx, double dy) {
    scene_drag(&session.shown, kind, dx, dy);
    note_motion();
}

void web_zoom(double x, double y, double factor) {
    scene_zoom(&session.shown, x, y, factor);
    note_motion();
}

void web_home(void) {
    camera_fit(&session.shown.camera, &session.shown.info);
    session.has_changed = true;
}

/* Where points pass between the page and the calls below. */
double *web_numbers(void) {
    static double numbers[6];
    return numbers;
}

/* Returns whether it still shows the whole pack. */
bool web_get_camera(void) {
    camera_get(&session.shown.camera, web_numbers());
    return session.shown.camera.fitted;
}

/* A script that sets it in every frame is moving it. */
void web_set_camera(void) {
    const double MOVING_SECONDS = 0.1;
    static double set_at = -1;
    camera_set(&session.shown.camera, web_numbers());
    if (weir_clock_seconds() < set_at + MOVING_SECONDS)
        note_motion();
    set_at = weir_clock_seconds();
    session.has_changed = true;
}

static pick_result result_of(weir_status status) {
    return status == WEIR_OK ? PICK_HIT : status == WEIR_NOT_READY ? PICK_WAITING : PICK_MISSED;
}

pick_result web_pick(double x, double y) {
    return result_of(scene_pick(&session.shown, x, y, false, web_numbers()));
}

pick_result web_focus(double x, double y) {
    weir_status status = scene_focus(&session.shown, x, y, false);
    session.has_changed |= status == WEIR_OK;
    return result_of(status);
}
