/* Cuts a join: its own hierarchy, then the parts that its lists of ports lead to, and last what it draws for the
 * rest. With occlusion the parts go from near to far, so that a list behind them is never opened. */
#include "stream/cuts.h"

/* The join being cut. */
typedef struct placed_join {
    scene_cut *cut;
    const weir_catalog *catalog;
    const weir_join *join;
    const weir_transform *to_view; /* of its node */
    bool has_open_list;
} placed_join;

typedef struct port_range {
    const weir_port *first, *end;
} port_range;

static port_range ports_of(const placed_join *placed, const weir_wanted_list *list) {
    const weir_catalog *catalog = placed->catalog;
    uint32_t number = placed->join->first_list + list->number;
    return (port_range){catalog->ports + weir_first_port(catalog, number),
                        catalog->ports + weir_first_port(catalog, number + 1)};
}

bool weir_join_lists_bound(weir_open_pack *pack) {
    const weir_catalog *catalog = &pack->reader.catalog;
    const weir_join *end = catalog->joins + pack->reader.header.joins;
    uint32_t lists = end > catalog->joins ? end[-1].first_list + end[-1].list_count : 0;
    pack->list_bounds = WEIR_NEW(&pack->reader.memory, box3, lists);
    if (pack->reader.memory.failed)
        return false;
    for (const weir_join *join = catalog->joins; join < end; join++) {
        for (uint32_t list = join->first_list; list < join->first_list + join->list_count; list++) {
            box3 bounds = BOX3_EMPTY;
            for (uint32_t i = weir_first_port(catalog, list); i < weir_first_port(catalog, list + 1); i++) {
                uint32_t node = catalog->ports[i].node;
                weir_transform to_join = weir_node_to_ancestor(catalog->nodes, node, join->node);
                bounds = box3_join(bounds, box3_transform(catalog->nodes[node].bounds, &to_join));
            }
            pack->list_bounds[list] = bounds;
        }
    }
    return true;
}

/* The wanted lists in order of number. */
static const weir_wanted_list *list_at(const scene_cut *cut, size_t position) {
    return &cut->join_cut.lists.data[cut->list_order.data[position].value];
}

/* Says whether their pages are all resident. None is of use without the rest, so each has all the gain. */
static bool want_ports(const placed_join *placed, const weir_wanted_list *list) {
    const weir_catalog *catalog = placed->catalog;
    const weir_header *header = &placed->cut->instance->pack->reader.header;
    port_range ports = ports_of(placed, list);
    uint32_t last_page = WEIR_NONE;
    bool resident = true;
    for (const weir_port *port = ports.first; port < ports.end; port++)
        weir_prefetch(&catalog->nodes[port->node], sizeof *catalog->nodes);
    for (const weir_port *port = ports.first; port < ports.end; port++) {
        uint32_t page = weir_page_of_target(&catalog->meshes[catalog->nodes[port->node].mesh], port->target);
        if (page == last_page)
            continue;
        if (page >= header->pinned_pages[WEIR_FORM_GEOMETRY])
            weir_cut_pages_want(placed->cut, page, list->gain, list->sphere);
        resident &= weir_cut_pages_find(placed->cut, page, &(weir_place){0}) != NULL;
        last_page = page;
    }
    return resident;
}

/* From the entries that have been gathered. */
static void cut_part(const placed_join *placed, uint32_t node) {
    scene_cut *cut = placed->cut;
    const weir_catalog *catalog = placed->catalog;
    weir_transform to_join = weir_node_to_ancestor(catalog->nodes, node, placed->join->node);
    weir_transform to_view = transform_multiply(placed->to_view, &to_join);
    weir_cut_mesh mesh;
    weir_scene_cut_describe(cut, &catalog->meshes[catalog->nodes[node].mesh], node, &to_view, &mesh);
    if (weir_cut_place(&cut->mesh_cut, &mesh, &cut->join_cut)) {
        weir_cut_refine(&cut->mesh_cut, cut->entries.data, cut->entries.count);
        weir_cut_draw(&cut->mesh_cut);
    }
    cut->entries.count = 0;
}

/* A part's ports are consecutive, though they may be in several lists, and it is cut once from all that are open.
 * So the wanted lists fall into runs, of which no two share a part. Returns the end of the run at `first`. */
static size_t end_of_run(const placed_join *placed, size_t first) {
    uint32_t node = WEIR_NONE;
    size_t end = first;
    for (; end < placed->cut->join_cut.lists.count; end++) {
        port_range ports = ports_of(placed, list_at(placed->cut, end));
        if (ports.first == ports.end)
            continue;
        if (node != WEIR_NONE && ports.first->node != node)
            break;
        node = ports.end[-1].node;
    }
    return end;
}

/* The box round a list's parts, in world axes with the eye at zero. */
static weir_box box_of(const placed_join *placed, const weir_wanted_list *list) {
    const double rounding = 1e-6;
    box3 box = box3_transform(placed->cut->instance->pack->list_bounds[placed->join->first_list + list->number],
                              placed->to_view);
    float4 centre = float4_of(box3_centre(box));
    return (weir_box){centre,
                      float4_of(vec3_scale(box3_size(box), 0.5 + rounding)) + float4_abs(centre) * (float)rounding};
}

/* False if its simplified form must do. A list whose parts are all hidden opens without them. Where they are
 * tiles, its sphere is far smaller than their box. */
static bool open_list(const placed_join *placed, const weir_wanted_list *list, bool *is_hidden) {
    scene_cut *cut = placed->cut;
    if (cut->join_cut.is_culled_in_parts) {
        weir_box box = box_of(placed, list);
        *is_hidden = weir_occlusion_hides(cut->view.occlusion, box.centre, box.half_size);
        if (!*is_hidden && list->sphere[3] < float4_length(box.half_size) / 2 &&
            weir_occlusion_hides_sphere(cut->view.occlusion, list->sphere))
            return false;
    }
    return (*is_hidden || want_ports(placed, list)) && weir_cut_open_list(&cut->join_cut, list->number);
}

static void cut_run(placed_join *placed, size_t first, size_t end) {
    scene_cut *cut = placed->cut;
    uint32_t node = WEIR_NONE;
    for (size_t i = first; i < end; i++) {
        const weir_wanted_list *list = list_at(cut, i);
        bool is_hidden = false;
        if (!open_list(placed, list, &is_hidden) || is_hidden)
            continue;
        placed->has_open_list = true;
        port_range ports = ports_of(placed, list);
        for (const weir_port *port = ports.first; port < ports.end; port++) {
            if (cut->entries.count && port->node != node)
                cut_part(placed, node);
            node = port->node;
            cut->view.out_of_memory |=
                !WEIR_PUSH(cut->view.heap, &cut->entries, (weir_cut_entry){port->target, list->gain});
        }
    }
    if (cut->entries.count)
        cut_part(placed, node);
}

/* Rises with the distance to the nearest point of a run's boxes, which puts a building before what is inside it. */
static uint64_t key_of_run(const placed_join *placed, size_t first, size_t end) {
    const weir_camera *camera = placed->cut->view.camera;
    float4 forward = float4_of(camera->forward);
    float nearest = HUGE_VALF;
    for (size_t i = first; i < end; i++) {
        weir_box box = box_of(placed, list_at(placed->cut, i));
        nearest =
            fminf(nearest, camera->view.ortho_height > 0
                               ? float4_sum(box.centre * forward - box.half_size * float4_abs(forward))
                               : float4_length(float4_max(float4_abs(box.centre) - box.half_size, (float4){0})));
    }
    return weir_float_bits(nearest > 0 ? nearest : 0) >> 13;
}

static void cut_parts(placed_join *placed) {
    scene_cut *cut = placed->cut;
    size_t count = cut->join_cut.lists.count, runs = 0;
    if (!WEIR_RESERVE(cut->view.heap, &cut->list_order, 2 * count) ||
        !WEIR_RESERVE(cut->view.heap, &cut->run_order, 2 * count)) {
        cut->view.out_of_memory = true;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        cut->list_order.data[i] = (weir_keyed){cut->join_cut.lists.data[i].number, i};
    weir_sort(cut->list_order.data, count);
    for (size_t first = 0, end; first < count; first = end) {
        end = end_of_run(placed, first);
        cut->run_order.data[runs++] =
            (weir_keyed){cut->view.occlusion ? key_of_run(placed, first, end) : 0, (uint32_t)first};
    }
    weir_sort(cut->run_order.data, runs);
    for (size_t i = 0; i < runs && weir_scene_cut_fits(cut); i++)
        cut_run(placed, cut->run_order.data[i].value, end_of_run(placed, cut->run_order.data[i].value));
}

/* A join that fills much of a view is needed down to its ports, and each level would be one more round trip. So
 * while a page that it wants is missing, a small one asks ahead for them all. */
static void prefetch_join(scene_cut *cut, size_t first_met) {
    enum { MOST_PAGES = 256, PIXELS_PER_PAGE = 1024 };
    const weir_cut_mesh *mesh = cut->join_cut.mesh;
    bool waits = false;
    for (const met_page *met = cut->pages.data + first_met; met < cut->pages.data + cut->pages.count; met++)
        waits |= met->page - mesh->first_page < mesh->page_count && !met->resident;
    if (!waits || mesh->page_count > MOST_PAGES ||
        pow(weir_radius_in_pixels(&cut->join_cut), 2) < mesh->page_count * PIXELS_PER_PAGE)
        return;
    cut->view.out_of_memory |= !WEIR_PUSH(cut->view.heap, &cut->joins_ahead,
                                          (page_range){cut->instance->pack, mesh->first_page, mesh->page_count});
}

void weir_scene_cut_join(scene_cut *cut, uint32_t number, const weir_transform *to_view) {
    const weir_reader *reader = &cut->instance->pack->reader;
    placed_join placed = {cut, &reader->catalog, &reader->catalog.joins[number], to_view, false};
    weir_transform frame_to_view = transform_multiply(to_view, &placed.join->frame);
    weir_cut_mesh mesh;
    weir_scene_cut_describe(cut, &reader->catalog.meshes[reader->header.info.meshes + number], placed.join->node,
                            &frame_to_view, &mesh);
    mesh.port_lists = placed.join->list_count;
    size_t first_met = cut->pages.count;
    if (!weir_scene_cut_from_root(cut, &cut->join_cut, &mesh))
        return;
    if (cut->urgency == WEIR_NEEDED && cut->stream->desc.prefetch_frames != WEIR_NO_PREFETCH &&
        !cut->camera.view.no_look_ahead && cut->pages.count > first_met)
        prefetch_join(cut, first_met);
    if (cut->join_cut.lists.count)
        cut_parts(&placed);
    /* The preview is the better picture until the join has several times its pages, counting the coarser levels. */
    if (!weir_shows_preview(cut->instance) || placed.has_open_list ||
        cut->join_cut.open.count >= (size_t)4 * reader->header.preview_pages)
        weir_cut_draw(&cut->join_cut);
}
