/* Divides the budget between the back end's fixed objects and the stream's slabs, so that no texture is larger than
 * the device allows, and every slab has a texture unit. */
#include "gl/backend.h"
#include "page/formats.h"
#include "texture/table.h"

enum {
    USUAL_SLABS = 14, /* what the least device has units for */
    SMALLEST_SLAB = 256 << 10,
    LEAST_FEEDBACK_SIDE = 32,
    MOST_FEEDBACK_SIDE = 384,
    LEAST_LIST_BYTES = 64 << 10,
    MOST_LIST_BYTES = 16 << 20,
    ITEM_BYTES = sizeof(weir_item) + sizeof(weir_placement),
    ROW_BYTES = 4 * ROW_WORDS
};

/* The budget's shares. */
enum { FEEDBACK_SHARE = 16, LIST_SHARE = 64, TABLE_SHARE = 48 };

static uint32_t device_limit(const weir_gl *gl, GLenum name) {
    GLint value = 0;
    gl->api.GetIntegerv(name, &value);
    return (uint32_t)WEIR_MAX(value, 0);
}

/* A picture that is not square fills only a part of the feedback's target, and only that is read back. */
static uint64_t plan_feedback(gl_feedback *feedback, uint64_t budget_bytes) {
    const double READ_SHARE = 0.6, TARGET_PIXEL_BYTES = FEEDBACK_PIXEL_BYTES + sizeof(float);
    const double pixel_bytes = TARGET_PIXEL_BYTES + READBACKS * FEEDBACK_PIXEL_BYTES * READ_SHARE;
    double side = sqrt((double)budget_bytes / FEEDBACK_SHARE / pixel_bytes);
    feedback->side = (uint32_t)WEIR_CLAMP(side, LEAST_FEEDBACK_SIDE, MOST_FEEDBACK_SIDE);
    feedback->readback_pixels = (uint32_t)(READ_SHARE * feedback->side * feedback->side);
    return (uint64_t)ceil(pixel_bytes * feedback->side * feedback->side);
}

static uint64_t plan_fixed_objects(weir_gl *gl) {
    uint64_t budget = gl->desc.budget_bytes;
    gl->list_rows = (uint32_t)WEIR_CLAMP(budget / LIST_SHARE, LEAST_LIST_BYTES, MOST_LIST_BYTES) / ROW_BYTES;
    uint64_t shadows = gl->desc.shadows ? SHADOW_TABLE_ROWS * ROW_BYTES +
                                              sizeof(float) * WEIR_SHADOW_PASS_SIDE * WEIR_SHADOW_PASS_SIDE
                                        : ROW_BYTES;
    return plan_feedback(&gl->feedback, budget) + (uint64_t)gl->list_rows * ROW_BYTES + BLOCK_RING_BYTES + shadows;
}

/* The atlas with the most pages in so many bytes, and of those the nearest to a square. */
static struct weir_slab_shape plan_atlas(const weir_gl *gl, weir_format pool, uint64_t bytes) {
    uint32_t most = gl->most_side / WEIR_PAGE_SIDE, best_across = 1, best_down = 1;
    uint64_t pages = bytes / weir_format_page_bytes(pool);
    for (uint32_t across = 1; across <= WEIR_MIN(most, WEIR_TABLE_MAX_ACROSS); across++) {
        uint32_t down = (uint32_t)WEIR_MIN(pages / across, WEIR_MIN(most, WEIR_TABLE_MAX_DOWN));
        if (across * down > best_across * best_down ||
            (across * down == best_across * best_down && across <= down)) {
            best_across = across;
            best_down = down;
        }
    }
    return (struct weir_slab_shape){best_across * WEIR_PAGE_SIDE, best_down * WEIR_PAGE_SIDE, best_across,
                                    best_down};
}

static void plan_shapes(weir_gl *gl) {
    weir_layout *layout = &gl->layout;
    const uint32_t page_bytes = weir_format_page_bytes(WEIR_FORMAT_GEOMETRY);
    uint32_t slots =
        (uint32_t)WEIR_MIN(layout->slab_bytes / 2 / page_bytes, gl->most_side / (page_bytes / ROW_BYTES));
    layout->shapes[WEIR_FORMAT_GEOMETRY] = (struct weir_slab_shape){.across = 1, .down = slots};
    for (weir_format pool = WEIR_FORMAT_BC7; pool < WEIR_FORMAT_COUNT; pool++)
        layout->shapes[pool] = plan_atlas(gl, pool, layout->slab_bytes);
    /* The shadows take a slab to be as large as one of geometry, which leaves room to round up to a rectangle. */
    uint32_t shadow_slots = slots * page_bytes / (sizeof(float) * WEIR_SHADOW_PAGE_SIDE * WEIR_SHADOW_PAGE_SIDE);
    gl->shadows_across = (uint32_t)ceil(sqrt(shadow_slots));
    gl->shadows_down = (uint32_t)weir_divide_up(shadow_slots, gl->shadows_across);
}

weir_status weir_gl_plan(weir_gl *gl, weir_error *error) {
    const uint64_t budget = gl->desc.budget_bytes, fixed = plan_fixed_objects(gl);
    gl->most_side = device_limit(gl, GL_MAX_TEXTURE_SIZE);
    int64_t units = WEIR_MIN((int64_t)device_limit(gl, GL_MAX_TEXTURE_IMAGE_UNITS) - FRAGMENT_UNITS,
                             (int64_t)device_limit(gl, GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS) - OTHER_UNITS) -
                    gl->desc.first_unit;
    if (units < FEW_SLABS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "from unit %u on, the device has too few texture units",
                         gl->desc.first_unit);
    /* Page tables that outgrow their share take the place of a slab. */
    uint64_t tables = WEIR_MAX(budget / TABLE_SHARE, SMALLEST_SLAB - 1),
             least = fixed + tables + (uint64_t)2 * SMALLEST_SLAB;
    if (budget < least)
        return weir_error_budget(error, "the back end's own objects and two slabs", least + least / 8, budget);
    uint64_t room = budget - fixed - tables;
    weir_format main_pool = gl->has_blocks ? WEIR_FORMAT_BC7 : WEIR_FORMAT_RGBA8;
    struct weir_slab_shape largest = plan_atlas(gl, main_pool, UINT32_MAX);
    uint64_t largest_slab = (uint64_t)largest.across * largest.down * weir_format_page_bytes(main_pool);
    uint64_t wanted = WEIR_MAX(WEIR_MIN(room / SMALLEST_SLAB, USUAL_SLABS), weir_divide_up(room, largest_slab));
    gl->slab_count = (uint32_t)WEIR_MIN(wanted, (uint64_t)WEIR_MIN(units, MOST_SLABS));
    uint64_t slab_bytes = WEIR_MIN(room / gl->slab_count, largest_slab);
    gl->layout = (weir_layout){.fetch = WEIR_FETCH_ATLAS,
                               .budget_bytes = gl->slab_count * slab_bytes + WEIR_MIN(tables, slab_bytes - 1),
                               .slab_bytes = slab_bytes,
                               .cannot_move_blocks = true};
    gl->stats.budget_bytes = gl->layout.budget_bytes + fixed;
    plan_shapes(gl);
    return WEIR_OK;
}

weir_stream_desc weir_gl_stream_desc(const weir_gl *gl) {
    return (weir_stream_desc){.layout = gl->layout,
                              .decode = gl->has_blocks ? WEIR_DECODE_PER_SAMPLE : WEIR_DECODE_ON_RESIDENCY,
                              .max_items = gl->list_rows * ROW_BYTES / ITEM_BYTES};
}
