/* Keeps the occluders of resident pages (occlusion/patches.h), from the first view that culls by them. They are
 * made as a page loads, and lie in a ring of blocks, which grows to its share of host memory and then overwrites
 * the oldest. A page that came earlier, or whose occluders have been overwritten, hides nothing until it has been
 * read again. */
#include "occlusion/patches.h"
#include "stream/state.h"

enum {
    BLOCK_BYTES = 128 << 10,
    MOST_BLOCKS = 1024,
    /* The ring takes at most these shares of the host cap, of what all but draw lists leave of that, and of the
     * budget. It comes before the lists, which it shortens. */
    HOST_SHARE = 8,
    SPARE_SHARE = 4,
    BUDGET_SHARE = 2,
    /* A page's `occluders` is a position in the ring that counts on through its laps, or one of these. */
    NOT_MADE = 0,
    HAS_NONE
};

typedef struct spare_scratch {
    struct spare_scratch *next;
} spare_scratch;

/* A page being read for its occluders alone. */
typedef struct late_read {
    weir_reader_op op;
    weir_job job;
    weir_open_pack *pack; /* may be closed, and gone once the read has finished */
    uint32_t page_number;
    bool is_abandoned, is_made;
    atomic_bool running;       /* while set, its thread owns the operation, `is_made` and the buffers */
    weir_bounded_page bounded; /* the resident one, as the read began */
    uint32_t raw[WEIR_GEOMETRY_RAW_BYTES / 4], device[WEIR_GEOMETRY_RAW_BYTES / 4];
} late_read;

struct occluders {
    uint8_t *blocks[MOST_BLOCKS]; /* by position */
    uint64_t oldest, head, end;   /* it holds the positions up to `head`, in blocks that reach `end` */
    atomic_bool in_use;           /* loads make them */
    spare_scratch *spares;        /* guarded by the stream's lock */
    late_read *reads[OCCLUDER_READS];
    /* Read since the views or the scene last changed. A view that needs more than the ring holds must still settle.
     */
    size_t late_bytes;
};

bool weir_occluders_create(weir_stream *stream) {
    stream->occluders = weir_alloc(&stream->heap, 1, sizeof *stream->occluders);
    if (stream->occluders)
        stream->occluders->oldest = stream->occluders->head = stream->occluders->end = BLOCK_BYTES;
    return stream->occluders != NULL;
}

static uint8_t **block_at(struct occluders *store, uint64_t position) {
    return &store->blocks[position / BLOCK_BYTES % MOST_BLOCKS];
}

static uint8_t *take_oldest_block(struct occluders *store) {
    store->oldest += BLOCK_BYTES;
    return *block_at(store, store->oldest - BLOCK_BYTES);
}

static uint64_t most_ring_bytes(const weir_stream *stream) {
    uint64_t cap = stream->desc.host_bytes;
    uint64_t spare = cap - WEIR_MIN(stream->heap.used, cap) + (stream->occluders->end - stream->occluders->oldest) +
                     weir_views_list_bytes(stream);
    uint64_t bytes =
        WEIR_MIN(WEIR_MIN(cap / HOST_SHARE, spare / SPARE_SHARE), stream->desc.layout.budget_bytes / BUDGET_SHARE);
    return WEIR_CLAMP(bytes, (uint64_t)2 * BLOCK_BYTES, (uint64_t)MOST_BLOCKS * BLOCK_BYTES);
}

void weir_occluders_release(weir_stream *stream) {
    struct occluders *store = stream->occluders;
    store->in_use = false;
    while (store->oldest < store->end)
        weir_free(&stream->heap, take_oldest_block(store));
    store->head = store->end;
    weir_lock_acquire(&stream->lock);
    for (spare_scratch *spare; (spare = store->spares); weir_free(&stream->heap, spare))
        store->spares = spare->next;
    weir_lock_release(&stream->lock);
}

void weir_occluders_destroy(weir_stream *stream) {
    if (!stream->occluders)
        return;
    weir_occluders_release(stream);
    for (size_t i = 0; i < OCCLUDER_READS; i++)
        weir_free(&stream->heap, stream->occluders->reads[i]);
    weir_free(&stream->heap, stream->occluders);
}

/* The ring gives way to instances and packs, though not at once, since its share moves with every load. */
void weir_occluders_use(weir_stream *stream, bool has_changed) {
    struct occluders *store = stream->occluders;
    store->in_use = true;
    if (!has_changed)
        return;
    store->late_bytes = 0;
    while (store->end - store->oldest > most_ring_bytes(stream) * 3 / 2)
        weir_free(&stream->heap, take_oldest_block(store));
}

/* The roots' pages hold several meshes, and are never sorted. */
static weir_section_set find_sortable(const weir_open_pack *pack, uint32_t page, const weir_bounded_page *bounded) {
    const weir_reader *reader = &pack->reader;
    weir_section_set sortable = {0};
    if (!bounded->is_sorted || page < weir_roots_end(&reader->header) || !bounded->page.group_count)
        return sortable;
    const weir_mesh *mesh;
    FIND_LAST(mesh, reader->catalog.meshes, weir_all_meshes(&reader->header), first_page, page);
    for (uint32_t i = 0; i < bounded->page.groups[0].section_count; i++) {
        uint32_t material = bounded->page.sections[i].material;
        sortable.has[i] =
            material < mesh->material_count &&
            reader->catalog.materials[reader->catalog.mesh_materials[mesh->first_material + material]].alpha !=
                WEIR_ALPHA_BLEND;
    }
    return sortable;
}

/* A pack's first roots get theirs before any view culls, where memory is ample. Otherwise the first cut after a
 * loading screen would be of the whole world. */
static bool is_made_early(const weir_open_pack *pack, uint32_t page) {
    enum { MOST_PAGES = 8, AMPLE_BYTES = 32 << 20 };
    const weir_header *header = &pack->reader.header;
    return page >= header->preview_pages && page - header->preview_pages < MOST_PAGES &&
           page < header->pinned_pages[WEIR_FORM_GEOMETRY] &&
           pack->stream->heap.used + AMPLE_BYTES < pack->stream->desc.host_bytes;
}

bool weir_occluders_make(const weir_open_pack *pack, uint32_t page, const weir_bounded_page *bounded, void *device,
                         void *made) {
    static_assert(WEIR_OCCLUDER_BYTES + WEIR_MOST_RUN_BYTES <= WEIR_GEOMETRY_RAW_BYTES, "they must fit");
    weir_stream *stream = pack->stream;
    struct occluders *store = stream->occluders;
    bool in_use = store->in_use;
    if (!in_use && !is_made_early(pack, page))
        return false;
    weir_lock_acquire(&stream->lock);
    spare_scratch *scratch = store->spares;
    store->spares = scratch ? scratch->next : NULL;
    weir_lock_release(&stream->lock);
    if (!scratch && !(scratch = weir_resize(&stream->heap, NULL, 1,
                                            WEIR_MAX(weir_patch_scratch_bytes(), weir_run_scratch_bytes()))))
        return false;
    weir_page_occluders *occluders = made;
    weir_section_set sortable = find_sortable(pack, page, bounded);
    weir_patches_build(&bounded->page, device, (weir_patch_scratch *)scratch, occluders);
    occluders->runs = occluders->bytes;
    occluders->bytes += (uint32_t)weir_runs_build(bounded, device, &sortable, (weir_run_scratch *)scratch,
                                                  (weir_page_runs *)((char *)made + occluders->runs));
    if (!in_use) {
        weir_free(&stream->heap, scratch);
        return true;
    }
    weir_lock_acquire(&stream->lock);
    scratch->next = store->spares;
    store->spares = scratch;
    weir_lock_release(&stream->lock);
    return true;
}

/* False when out of memory. */
static bool add_block(weir_stream *stream) {
    struct occluders *store = stream->occluders;
    uint8_t *block = NULL;
    if (store->end - store->oldest + BLOCK_BYTES <= most_ring_bytes(stream))
        block = weir_resize(&stream->heap, NULL, 1, BLOCK_BYTES + WEIR_OCCLUDER_PADDING);
    if (!block && store->oldest == store->end)
        return false;
    block = block ? block : take_oldest_block(store);
    *block_at(store, store->end) = block;
    store->head = store->end;
    store->end += BLOCK_BYTES;
    return true;
}

uint64_t weir_occluders_keep(weir_stream *stream, const void *made) {
    struct occluders *store = stream->occluders;
    const weir_page_occluders *occluders = made;
    if (!occluders)
        return NOT_MADE;
    if (store->head + occluders->bytes > store->end && !add_block(stream))
        return HAS_NONE;
    uint64_t position = store->head;
    memcpy(*block_at(store, position) + position % BLOCK_BYTES, occluders, occluders->bytes);
    store->head += occluders->bytes;
    return position;
}

const weir_page_occluders *weir_occluders_find(const weir_stream *stream, uint64_t position, bool *lacking) {
    struct occluders *store = stream->occluders;
    if (position >= store->oldest)
        return (const weir_page_occluders *)(*block_at(store, position) + position % BLOCK_BYTES);
    *lacking = position != HAS_NONE;
    return NULL;
}

/* Reading a page again */

static void page_arrived(weir_reader_op *op, weir_status status) {
    late_read *read = (late_read *)op;
    weir_open_pack *pack = read->pack;
    read->is_made = status == WEIR_OK &&
                    weir_reader_decode_geometry(op, &read->bounded.page, read->device, &(uint32_t){0}) == WEIR_OK &&
                    weir_occluders_make(pack, read->page_number, &read->bounded, read->device, read->raw);
    read->running = false;
    weir_pack_job_finished(pack);
}

static void read_page(void *argument) {
    late_read *read = argument;
    weir_reader_read_page(&read->pack->reader, &read->op);
}

void weir_occluders_read(weir_open_pack *pack, uint32_t page, const weir_bounded_page *resident) {
    weir_stream *stream = pack->stream;
    struct occluders *store = stream->occluders;
    late_read **vacancy = NULL;
    for (late_read **read = store->reads; read < store->reads + OCCLUDER_READS; read++) {
        if (!*read)
            vacancy = read;
        else if ((*read)->pack == pack && (*read)->page_number == page)
            return;
    }
    if (!vacancy || !store->in_use || store->late_bytes > most_ring_bytes(stream) ||
        !(*vacancy = weir_alloc(&stream->heap, 1, sizeof(late_read))))
        return;
    late_read *read = *vacancy;
    read->op = (weir_reader_op){.done = page_arrived,
                                .form = WEIR_FORM_GEOMETRY,
                                .page = page,
                                .raw = (uint8_t *)read->raw,
                                .scratch = (uint8_t *)read->device};
    read->job = (weir_job){.run = read_page, .argument = read};
    read->pack = pack;
    read->page_number = page;
    read->bounded = *resident;
    read->running = true;
    stream->unsettled = true;
    weir_pack_submit(pack, &read->job);
}

void weir_occluders_forget_pack(const weir_open_pack *pack) {
    for (late_read **read = pack->stream->occluders->reads; read < pack->stream->occluders->reads + OCCLUDER_READS;
         read++)
        if (*read && (*read)->pack == pack)
            (*read)->is_abandoned = true;
}

/* A page that cannot be read again is drawn as before, and hides nothing. */
void weir_occluders_advance(weir_stream *stream) {
    struct occluders *store = stream->occluders;
    for (late_read **slot = store->reads; slot < store->reads + OCCLUDER_READS; slot++) {
        late_read *read = *slot;
        stream->unsettled |= read != NULL;
        if (!read || read->running)
            continue;
        weir_bounded_page *page =
            read->is_abandoned ? NULL : weir_pack_find_bounded(read->pack, read->page_number, &(weir_place){0});
        uint64_t head = store->head;
        if (page && page->is_sorted == read->bounded.is_sorted)
            page->occluders = read->is_made ? weir_occluders_keep(stream, read->raw) : HAS_NONE;
        store->late_bytes += (size_t)(store->head - head);
        weir_free(&stream->heap, read);
        *slot = NULL;
    }
}
