/* Cuts every mesh and join that a view sees (geometry/cut.h), and wants the geometry pages that those cuts ask for.
 * A page's gains are summed over all of its instances first, and are wanted only if the whole cut fits its draw
 * list. */
#include "stream/state.h"

typedef struct wanted_page {
    weir_open_pack *pack;
    uint32_t page;
} wanted_page;

/* Its arrays keep their room from cut to cut. */
struct scene_cutter {
    weir_cut cut;
    const weir_instance_state *instance; /* that is being cut */
    const weir_join *join;               /* likewise */
    WEIR_ARRAY(weir_keyed) list_order;   /* of the join's open lists */
    size_t part_count;
    bool prefetches;                /* the cut is of a view as it is now */
    weir_cut_entries entries;       /* of one of its parts */
    WEIR_ARRAY(wanted_page) wanted; /* each once; its gain is in its pack's `gains` */
};

bool weir_scene_cutter_create(weir_stream *stream) {
    stream->cutter = weir_alloc(&stream->heap, 1, sizeof *stream->cutter);
    return stream->cutter != NULL;
}

void weir_scene_cutter_destroy(weir_stream *stream) {
    if (!stream->cutter)
        return;
    stream->cutter->cut.heap = &stream->heap;
    weir_cut_free(&stream->cutter->cut);
    weir_free(&stream->heap, stream->cutter->list_order.data);
    weir_free(&stream->heap, stream->cutter->entries.data);
    weir_free(&stream->heap, stream->cutter->wanted.data);
    weir_free(&stream->heap, stream->cutter);
}

static const weir_geometry_page *find_page(void *pack, uint32_t page, weir_place *place) {
    return weir_pack_find_geometry(pack, page, place);
}

static void add_gain(void *user, uint32_t page, float gain) {
    weir_open_pack *pack = user;
    weir_stream *stream = pack->stream;
    bool is_new = pack->gains[page] == 0;
    if (is_new && !WEIR_PUSH(&stream->heap, &stream->cutter->wanted, (wanted_page){pack, page}))
        stream->out_of_memory = true;
    else
        pack->gains[page] += WEIR_MAX(gain, 1e-9f);
}

static bool want_ports(void *user, uint32_t list, float gain) {
    weir_open_pack *pack = user;
    const weir_catalog *catalog = &pack->reader.catalog;
    list += pack->stream->cutter->join->first_list;
    uint32_t first = weir_first_port(catalog, list), end = weir_first_port(catalog, list + 1),
             last_page = WEIR_NONE;
    bool resident = true;
    for (const weir_port *port = catalog->ports + first; port < catalog->ports + end; port++) {
        uint32_t page = weir_page_of_target(&catalog->meshes[catalog->nodes[port->node].mesh], port->target);
        if (page == last_page)
            continue;
        /* None is of use without the rest, so each has all the gain. */
        if (page >= pack->reader.header.pinned_pages[WEIR_FORM_GEOMETRY])
            add_gain(pack, page, gain);
        resident &= find_page(pack, page, &(weir_place){0}) != NULL;
        last_page = page;
    }
    return resident;
}

/* Fills what a mesh and a preview have in common. */
static void place_mesh(weir_cut_mesh *mesh, const weir_instance_state *instance, const weir_transform *to_view,
                       const weir_lattice *lattice) {
    for (int row = 0; row < 3; row++) {
        mesh->to_view.m[row][3] = to_view->m[row][3] + vec3_dot(VEC3(to_view->m[row]), VEC3(lattice->origin));
        vec3_store(vec3_scale(VEC3(to_view->m[row]), lattice->step), mesh->to_view.m[row]);
    }
    mesh->lattice_size = lattice->size;
    mesh->visits = &instance->pack->visits;
    mesh->id = instance->id;
}

/* The preview stands for the whole scene, which is node 0, and so for an asset that is all of it. */
static bool shows_preview(const weir_instance_state *instance) {
    const weir_open_pack *pack = instance->pack;
    return pack->preview_pins &&
           (instance->node == 0 || (instance->node == 1 && pack->reader.header.info.assets == 1));
}

/* Each of its pages is a root with no links. */
static void cut_preview(weir_cut *cut, const weir_instance_state *instance, const weir_transform *to_view) {
    const weir_header *header = &instance->pack->reader.header;
    if (!shows_preview(instance))
        return;
    static const uint32_t only_material = 0;
    weir_cut_mesh mesh = {.root_groups = 1};
    place_mesh(&mesh, instance, to_view, &header->preview_lattice);
    mesh.materials = weir_instance_preview_materials(instance);
    mesh.material_numbers = &only_material;
    mesh.material_count = 1;
    for (; mesh.root_page < header->preview_pages; mesh.root_page++)
        weir_cut_add_mesh(cut, &mesh);
}

static void describe_mesh(weir_cut_mesh *mesh, const weir_instance_state *instance, const weir_mesh *stored,
                          uint32_t node, const weir_transform *to_view) {
    const weir_catalog *catalog = &instance->pack->reader.catalog;
    place_mesh(mesh, instance, to_view, &stored->lattice);
    mesh->root_page = stored->root_page;
    mesh->root_group = stored->root_group;
    mesh->root_groups = stored->root_groups;
    mesh->first_page = stored->first_page;
    mesh->page_count = stored->page_count;
    mesh->port_lists = 0;
    mesh->materials = weir_instance_materials(instance);
    mesh->material_numbers = catalog->mesh_materials + stored->first_material;
    mesh->material_count = stored->material_count;
    mesh->node = node;
    if (instance->override)
        instance->override->drawn_frame = instance->pack->stream->frame;
}

/* Turns a mesh into the pack's stand-in, stretched over its bounds. */
static void become_stand_in(weir_cut_mesh *mesh, const weir_header *header) {
    static const uint32_t size[3] = {WEIR_STAND_IN_STEPS, WEIR_STAND_IN_STEPS, WEIR_STAND_IN_STEPS};
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++)
            mesh->to_view.m[row][axis] *= WEIR_MAX(mesh->lattice_size[axis], 1u) / (double)WEIR_STAND_IN_STEPS;
    mesh->lattice_size = size;
    mesh->root_page = header->preview_pages;
    mesh->root_group = mesh->page_count = mesh->port_lists = 0;
    mesh->root_groups = 1;
}

/* Of a sphere round its lattice, at the most; 0 if that is out of view. */
static double radius_in_pixels(const weir_camera *camera, const weir_cut_mesh *mesh) {
    vec3 half = vec3_scale(VEC3(mesh->lattice_size), 0.5);
    double radius = (vec3_length(half) + 1) * transform_stretch(&mesh->to_view);
    return radius * weir_camera_scale(camera, transform_point(&mesh->to_view, half), radius);
}

/* A root that is not pinned is wanted before any refinement, and the larger on the screen the sooner. */
static void cut_from_root(weir_cut *cut, weir_open_pack *pack, weir_cut_mesh *mesh) {
    const weir_header *header = &pack->reader.header;
    if (mesh->root_page >= header->pinned_pages[WEIR_FORM_GEOMETRY]) {
        const double root_gain = 1e9;
        double pixels = radius_in_pixels(cut->camera, mesh);
        add_gain(pack, mesh->root_page, (float)(root_gain * WEIR_CLAMP(pixels, 1, 1000)));
        if (pack->stage == PACK_READY && !find_page(pack, mesh->root_page, &(weir_place){0}))
            become_stand_in(mesh, header);
    }
    weir_cut_add_mesh(cut, mesh);
}

static bool still_fits(const weir_stream *stream) {
    return stream->cutter->cut.item_count <= stream->desc.max_items;
}

static bool visit_mesh(void *user, const weir_instance_state *instance, uint32_t node,
                       const weir_transform *to_view) {
    weir_stream *stream = user;
    weir_cut *cut = &stream->cutter->cut;
    const weir_catalog *catalog = &instance->pack->reader.catalog;
    cut->user = instance->pack;
    if (node == WEIR_NONE) {
        cut_preview(cut, instance, to_view);
    } else {
        weir_cut_mesh mesh;
        describe_mesh(&mesh, instance, &catalog->meshes[catalog->nodes[node].mesh], node, to_view);
        cut_from_root(cut, instance->pack, &mesh);
    }
    return still_fits(stream);
}

/* Cuts a part from the entries that have been gathered, unless it is out of view. `to_view` is the join's node's.
 */
static void cut_part(struct scene_cutter *cutter, uint32_t node, const weir_transform *to_view) {
    const weir_catalog *catalog = &cutter->instance->pack->reader.catalog;
    weir_transform to_join = weir_node_to_ancestor(catalog->nodes, node, cutter->join->node);
    weir_transform part_to_view = transform_multiply(to_view, &to_join);
    weir_cut_mesh mesh;
    describe_mesh(&mesh, cutter->instance, &catalog->meshes[catalog->nodes[node].mesh], node, &part_to_view);
    if (radius_in_pixels(cutter->cut.camera, &mesh) > 0) {
        weir_cut_add_part(&cutter->cut, &mesh, cutter->entries.data, cutter->entries.count);
        cutter->part_count++;
    }
    cutter->entries.count = 0;
}

/* A part's ports are consecutive, though they may be in several lists, and it is cut once from all that are open.
 */
static void cut_parts(weir_stream *stream, const weir_transform *to_view) {
    struct scene_cutter *cutter = stream->cutter;
    const weir_catalog *catalog = &cutter->instance->pack->reader.catalog;
    const weir_cut_entries *lists = &cutter->cut.open_lists;
    if (!WEIR_RESERVE(&stream->heap, &cutter->list_order, 2 * lists->count)) {
        stream->out_of_memory = true;
        return;
    }
    for (uint32_t i = 0; i < lists->count; i++)
        cutter->list_order.data[i] = (weir_keyed){weir_target_number(lists->data[i].target), i};
    weir_sort(cutter->list_order.data, lists->count);
    cutter->entries.count = 0;
    uint32_t node = WEIR_NONE;
    for (uint32_t i = 0; i < lists->count && still_fits(stream); i++) {
        weir_keyed next = cutter->list_order.data[i];
        uint32_t list = cutter->join->first_list + (uint32_t)next.key;
        for (uint32_t at = weir_first_port(catalog, list); at < weir_first_port(catalog, list + 1); at++) {
            const weir_port *port = &catalog->ports[at];
            if (cutter->entries.count && port->node != node)
                cut_part(cutter, node, to_view);
            node = port->node;
            stream->out_of_memory |= !WEIR_PUSH(&stream->heap, &cutter->entries,
                                                (weir_cut_entry){port->target, lists->data[next.value].gain});
        }
    }
    if (cutter->entries.count)
        cut_part(cutter, node, to_view);
}

/* A join that fills much of a view is needed down to its ports, and each level would be one more round trip. So
 * while a page that it wants is missing, a small one asks ahead for them all. */
static void prefetch_join(weir_stream *stream, const weir_cut_mesh *mesh, size_t first_wanted) {
    enum { MOST_PAGES = 256, PIXELS_PER_PAGE = 1024 };
    const struct scene_cutter *cutter = stream->cutter;
    weir_open_pack *pack = cutter->instance->pack;
    double pixels = radius_in_pixels(cutter->cut.camera, mesh);
    if (mesh->page_count > MOST_PAGES || pixels * pixels < mesh->page_count * PIXELS_PER_PAGE)
        return;
    bool waits = false;
    for (size_t i = first_wanted; i < cutter->wanted.count; i++) {
        uint32_t page = cutter->wanted.data[i].page;
        waits |= page - mesh->first_page < mesh->page_count && !find_page(pack, page, &(weir_place){0});
    }
    /* Its coarser levels come later. */
    for (uint32_t page = 0; waits && page < mesh->page_count; page++)
        weir_page_set_want(geometry_set(pack), mesh->first_page + page, (float)(page + 1), WEIR_WANTED_AHEAD);
}

static bool visit_join(void *user, const weir_instance_state *instance, uint32_t number,
                       const weir_transform *to_view) {
    weir_stream *stream = user;
    struct scene_cutter *cutter = stream->cutter;
    const weir_reader *reader = &instance->pack->reader;
    const weir_join *join = &reader->catalog.joins[number];
    cutter->cut.user = instance->pack;
    cutter->instance = instance;
    cutter->join = join;
    weir_transform frame_to_view = transform_multiply(to_view, &join->frame);
    weir_cut_mesh mesh;
    describe_mesh(&mesh, instance, &reader->catalog.meshes[reader->header.info.meshes + number], join->node,
                  &frame_to_view);
    mesh.port_lists = join->list_count;
    weir_draws *draws = cutter->cut.draws;
    size_t first_range = draws ? draws->ranges.count : 0;
    size_t first_wanted = cutter->wanted.count;
    cut_from_root(&cutter->cut, instance->pack, &mesh);
    /* The preview is the better picture until the join has several times its pages, counting the coarser levels. */
    if (draws && shows_preview(instance) && !cutter->cut.open_lists.count &&
        cutter->cut.open.count < (size_t)4 * reader->header.preview_pages)
        draws->ranges.count = first_range;
    if (cutter->prefetches)
        prefetch_join(stream, &mesh, first_wanted);
    if (cutter->cut.open_lists.count)
        cut_parts(stream, to_view);
    return still_fits(stream);
}

scene_cut_result weir_scene_cut(weir_stream *stream, const scene_cut_desc *desc) {
    struct scene_cutter *cutter = stream->cutter;
    cutter->cut = (weir_cut){.heap = &stream->heap,
                             .camera = desc->camera,
                             .draws = desc->draws,
                             .find = find_page,
                             .want = add_gain,
                             .want_ports = want_ports,
                             .open = cutter->cut.open,
                             .open_lists = cutter->cut.open_lists};
    cutter->part_count = 0;
    cutter->prefetches = desc->urgency == WEIR_NEEDED && stream->desc.prefetch_frames != WEIR_NO_PREFETCH;
    if (desc->draws)
        desc->draws->ranges.count = desc->draws->placements.count = 0;
    weir_scene_visitor visitor = {.camera = desc->camera,
                                  .proxy_pixels = desc->proxy_pixels,
                                  .visit = visit_mesh,
                                  .visit_join = visit_join,
                                  .user = stream};
    scene_cut_result result = {.fits = weir_scene_walk(stream, &visitor)};
    result.item_count = cutter->cut.item_count;
    result.part_count = cutter->part_count;
    stream->out_of_memory |= cutter->cut.out_of_memory;
    WEIR_EACH (const wanted_page, wanted, &cutter->wanted) {
        const page_set *set = geometry_set(wanted->pack);
        float *gain = &wanted->pack->gains[wanted->page];
        if (result.fits && desc->urgency != WEIR_NOT_WANTED) {
            if (desc->draws &&
                weir_residency_find(stream->residency, set->source, wanted->page, NULL) != WEIR_PAGE_RESIDENT)
                result.missing_pages++;
            weir_page_set_want(set, wanted->page, *gain, desc->urgency);
        }
        *gain = 0;
    }
    cutter->wanted.count = 0;
    return result;
}
