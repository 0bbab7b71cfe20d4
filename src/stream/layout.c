/* Plans the size and shape of slabs for a budget, and works out the least budget that a pack needs. */
#include "stream/layout.h"

/* A budget holds at least SLABS slabs where it can, so that pools can share it finely. */
enum { SMALLEST_SLAB = 256 << 10, LARGEST_SLAB = 4 << 20, SLABS = 12 };

/* In a buffer, this size wastes a hundredth on either kind of page, so nothing is gained by a larger one. */
enum { BUFFER_SLAB = 512 << 10 };

static uint32_t texel_bytes(weir_format pool) {
    return weir_form_describe(weir_pool_form(pool))->block_bytes / 16;
}

static struct weir_slab_shape plan_shape(weir_fetch fetch, uint64_t slab_bytes, weir_format pool) {
    if (pool == WEIR_FORMAT_GEOMETRY || fetch == WEIR_FETCH_BUFFER)
        return (struct weir_slab_shape){.across = 1, .down = (uint32_t)(slab_bytes / weir_format_page_bytes(pool))};
    /* Devices pad an image whose sides are not powers of two. */
    int bits = __builtin_ctzll(slab_bytes * 16 / weir_form_describe(weir_pool_form(pool))->block_bytes);
    uint32_t width = 1u << (bits + 1) / 2, height = 1u << bits / 2;
    return (struct weir_slab_shape){width, height, width / WEIR_PAGE_SIDE, height / WEIR_PAGE_SIDE};
}

static weir_layout plan_for_slab(weir_fetch fetch, uint64_t slab_bytes) {
    weir_layout layout = {.fetch = fetch, .slab_bytes = fetch == WEIR_FETCH_BUFFER ? BUFFER_SLAB : slab_bytes};
    for (int pool = 0; pool < WEIR_POOL_COUNT; pool++)
        layout.shapes[pool] = plan_shape(fetch, layout.slab_bytes, pool);
    return layout;
}

static uint32_t fixed_slabs_in_all(const weir_layout *layout) {
    uint32_t slabs = 0;
    for (int pool = 0; pool < WEIR_POOL_COUNT; pool++)
        slabs += layout->fixed_slabs[pool];
    return slabs;
}

/* A renderer may have raised `slab_bytes`, so a declared format's slab is planned from the size of RGBA8's. */
struct weir_slab_shape weir_layout_shape(const weir_layout *layout, weir_format format) {
    if ((unsigned)format < WEIR_POOL_COUNT)
        return layout->shapes[format];
    weir_form form = weir_pool_form(format);
    const struct weir_slab_shape *rgba8 = &layout->shapes[WEIR_FORMAT_RGBA8];
    bool in_buffer = layout->fetch == WEIR_FETCH_BUFFER;
    uint64_t slab_bytes = in_buffer ? BUFFER_SLAB : (uint64_t)rgba8->width * rgba8->height * 4;
    if (form == WEIR_FORM_END || !(layout->samples & WEIR_SAMPLES(format)) || fixed_slabs_in_all(layout) ||
        !slab_bytes || slab_bytes > LARGEST_SLAB || (in_buffer && weir_form_describe(form)->block_compressed))
        return (struct weir_slab_shape){0};
    return plan_shape(layout->fetch, slab_bytes, format);
}

weir_layout weir_layout_plan(weir_fetch fetch, uint64_t budget_bytes) {
    uint64_t slab_bytes = SMALLEST_SLAB;
    while (slab_bytes < LARGEST_SLAB && slab_bytes * 2 * SLABS <= budget_bytes)
        slab_bytes *= 2;
    weir_layout layout = plan_for_slab(fetch, slab_bytes);
    layout.budget_bytes = WEIR_MIN(budget_bytes, layout.slab_bytes * WEIR_TABLE_MAX_SLABS);
    return layout;
}

/* A stream starts with the smallest table, which lives on for a moment beside a larger one. */
static uint64_t reserved_bytes(uint32_t table_words) {
    uint64_t words = weir_layout_table_size((uint64_t)WEIR_FIRST_TABLE_WORD + table_words);
    return 4 * (WEIR_FEEDBACK_WORDS + words + (words > WEIR_TABLE_STEP ? WEIR_TABLE_STEP : 0));
}

/* Of the pools that have a slab, the one that is farthest below its share. */
static int poorest_pool(const uint32_t *slabs, const float *shares) {
    int poorest = 0;
    for (int pool = 1; pool < WEIR_POOL_COUNT; pool++) {
        bool poorer = slabs[pool] && (double)slabs[pool] * shares[poorest] < (double)slabs[poorest] * shares[pool];
        if (!slabs[poorest] || poorer)
            poorest = pool;
    }
    return poorest;
}

/* A slab is one row of RGBA8 pages or four of blocks. Atlases are as wide as keeps an RGBA8 one near square. */
weir_layout weir_layout_plan_fixed(uint64_t budget_bytes, const float shares[WEIR_POOL_COUNT],
                                   uint32_t table_words) {
    uint32_t width = 1024;
    while (width < 4096 && (uint64_t)width * width * 8 < budget_bytes)
        width *= 2;
    weir_layout layout = {.fetch = WEIR_FETCH_ATLAS, .slab_bytes = (uint64_t)width * WEIR_PAGE_SIDE * 4};
    layout.budget_bytes = WEIR_MIN(budget_bytes, layout.slab_bytes * WEIR_TABLE_MAX_SLABS);
    for (int pool = 0; pool < WEIR_POOL_COUNT; pool++) {
        if (pool == WEIR_FORMAT_GEOMETRY)
            continue;
        uint32_t down = 4 / texel_bytes(pool);
        layout.shapes[pool] = (struct weir_slab_shape){width, down * WEIR_PAGE_SIDE, width / WEIR_PAGE_SIDE, down};
    }
    layout.shapes[WEIR_FORMAT_GEOMETRY] = (struct weir_slab_shape){
        .across = 1, .down = (uint32_t)(layout.slab_bytes / weir_format_page_bytes(WEIR_FORMAT_GEOMETRY))};

    /* Each pool with a share gets a slab, even past the budget, for the stream to refuse. */
    uint32_t given = 0;
    for (int pool = 0; pool < WEIR_POOL_COUNT; pool++) {
        layout.fixed_slabs[pool] = shares[pool] > 0 ? 1 : 0;
        given += layout.fixed_slabs[pool];
    }
    if (!given)
        return (weir_layout){0};
    for (; (given + 1) * layout.slab_bytes + reserved_bytes(table_words) <= layout.budget_bytes; given++)
        layout.fixed_slabs[poorest_pool(layout.fixed_slabs, shares)]++;
    return layout;
}

weir_status weir_layout_check_pool(const weir_layout *layout, weir_format pool, uint32_t pins, weir_error *error) {
    if (!fixed_slabs_in_all(layout))
        return WEIR_OK;
    uint32_t slots = layout->fixed_slabs[pool] * weir_layout_slab_slots(layout, pool);
    if (slots < WEIR_MAX(pins, 1))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the fixed %s pool has %u slots, and needs at least %u",
                         weir_format_name(pool), slots, WEIR_MAX(pins, 1));
    return WEIR_OK;
}

bool weir_layout_decodes_on_residency(weir_fetch fetch, weir_decode decode) {
    return fetch == WEIR_FETCH_BUFFER || decode == WEIR_DECODE_ON_RESIDENCY;
}

bool weir_layout_has_pool(const weir_layout *layout, weir_format pool) {
    if (pool < WEIR_FORMAT_COUNT)
        return !fixed_slabs_in_all(layout) || layout->fixed_slabs[pool];
    return weir_layout_slab_slots(layout, pool) != 0;
}

weir_format weir_layout_pool(const weir_layout *layout, weir_decode decode, weir_form form) {
    const weir_form_row *row = weir_form_describe(form);
    bool decoded = weir_layout_decodes_on_residency(layout->fetch, decode);
    if (!decoded && row->declared_pool && weir_layout_has_pool(layout, row->declared_pool))
        return row->declared_pool;
    if (row->declared_decoded_pool && weir_layout_has_pool(layout, row->declared_decoded_pool))
        return row->declared_decoded_pool;
    return decoded ? row->decoded_pool : row->pool;
}

bool weir_layout_samples_joint(const weir_layout *layout, weir_decode decode) {
    return layout->samples & WEIR_SAMPLES_JOINT && !weir_layout_decodes_on_residency(layout->fetch, decode) &&
           weir_layout_has_pool(layout, WEIR_FORMAT_BC1);
}

/* A buffer's slots are in one column, so there the column tells a shader which declared format a slot has. */
uint32_t weir_layout_entry(const weir_layout *layout, weir_format pool, uint32_t level, weir_place place) {
    uint32_t across = weir_layout_shape(layout, pool).across;
    assert(across);
    uint32_t entry = weir_table_entry(level, place, across);
    if (layout->fetch == WEIR_FETCH_BUFFER)
        return pool < WEIR_FORMAT_COUNT ? entry : entry | (uint32_t)pool << 5;
    return pool == WEIR_FORMAT_BC4 || pool == WEIR_FORMAT_R8 ? entry | WEIR_ENTRY_NO_SRGB : entry;
}

weir_status weir_layout_check_decode(weir_fetch fetch, weir_decode decode, weir_error *error) {
    if (fetch == WEIR_FETCH_BUFFER && decode == WEIR_DECODE_PER_SAMPLE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "this device fetches texels from a buffer, and cannot decode per sample");
    return WEIR_OK;
}

uint32_t weir_layout_table_size(uint64_t words) {
    return (uint32_t)weir_round_up(words, WEIR_TABLE_STEP);
}

uint64_t weir_layout_need(const weir_layout *layout, weir_decode decode, const weir_pack_info *pack) {
    uint64_t pins[WEIR_FORMAT_END] = {0}, slabs = 0, unsorted[WEIR_POOL_COUNT];
    for (int pool = 0; pool < WEIR_POOL_COUNT; pool++)
        unsorted[pool] = pack->pinned_pages[pool];
    /* What the later forms leave of each pool's pins are of the form that has its name. */
    for (int form = WEIR_FORM_COUNT; form--;) {
        uint64_t *left = &unsorted[weir_form_describe(form)->pool];
        uint64_t count =
            form < WEIR_POOL_COUNT ? *left : WEIR_MIN(pack->later_form_pins[form - WEIR_POOL_COUNT], *left);
        pins[weir_layout_pool(layout, decode, form)] += count;
        *left -= count;
    }
    for (uint32_t pool = 0; pool < WEIR_FORMAT_END; pool++)
        slabs += pins[pool] ? weir_divide_up(pins[pool], weir_layout_slab_slots(layout, pool)) : 0;
    return WEIR_OR(fixed_slabs_in_all(layout), slabs) * layout->slab_bytes + reserved_bytes(pack->table_words);
}

/* Larger slabs can round worse, so a budget that is enough says nothing yet of a larger one. */
uint64_t weir_layout_minimum_budget(weir_fetch fetch, weir_decode decode, const weir_pack_info *pack) {
    uint64_t minimum = 0;
    for (uint64_t slab_bytes = SMALLEST_SLAB; slab_bytes <= LARGEST_SLAB; slab_bytes *= 2) {
        weir_layout layout = plan_for_slab(fetch, slab_bytes);
        uint64_t undeclared = weir_layout_need(&layout, decode, pack);
        layout.samples = WEIR_SAMPLES_ALL;
        uint64_t need = WEIR_MAX(undeclared, weir_layout_need(&layout, decode, pack));
        if (slab_bytes == SMALLEST_SLAB || need > slab_bytes * SLABS)
            minimum = slab_bytes == LARGEST_SLAB ? need : WEIR_MIN(need, slab_bytes * 2 * SLABS);
    }
    return minimum;
}
