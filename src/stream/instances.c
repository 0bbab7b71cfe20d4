#include "stream/state.h"

static weir_status find_instance(weir_stream *stream, weir_instance handle, instance_record **instance,
                                 weir_error *error) {
    *instance = handle.index < stream->instances.count ? &stream->instances.data[handle.index] : NULL;
    if (!*instance || !(*instance)->pack || (*instance)->generation != handle.generation)
        return WEIR_FAIL(error, WEIR_INVALID, "the instance does not exist");
    stream->changed = true;
    return WEIR_OK;
}

static weir_status take_transform(const weir_transform *at, weir_transform *own, weir_error *error) {
    if (at && !transform_finite(at))
        return WEIR_FAIL(error, WEIR_INVALID, "an instance's transform must be finite");
    *own = at ? *at : transform_scale_and_move(1, (vec3){0, 0, 0});
    return WEIR_OK;
}

weir_status weir_instance_create(weir_stream *stream, const weir_instance_desc *desc, weir_instance *handle,
                                 weir_error *error) {
    instance_record created = {.id = desc->id, .node = desc->asset.node};
    WEIR_TRY(weir_find_pack(stream, desc->asset.pack, &created.pack, error));
    WEIR_TRY(take_transform(desc->at, &created.at, error));
    if (created.node &&
        (created.pack->stage < AWAITING_TABLE || created.node >= created.pack->reader.header.info.nodes))
        return WEIR_FAIL(error, WEIR_INVALID, "the pack has no node %u", created.node);
    if (!stream->spare_instance) {
        if (!WEIR_PUSH(&stream->heap, &stream->instances, (instance_record){0}))
            return WEIR_OUT_OF_MEMORY(error);
        stream->spare_instance = (uint32_t)stream->instances.count;
    }
    instance_record *instance = &stream->instances.data[stream->spare_instance - 1];
    created.generation = instance->generation + 1;
    *handle = (weir_instance){stream->spare_instance - 1, created.generation};
    stream->spare_instance = instance->node;
    *instance = created;
    stream->changed = true;
    return WEIR_OK;
}

weir_status weir_instance_move(weir_stream *stream, weir_instance handle, const weir_transform *at,
                               weir_error *error) {
    instance_record *instance;
    WEIR_TRY(find_instance(stream, handle, &instance, error));
    return take_transform(at, &instance->at, error);
}

weir_status weir_instance_hide(weir_stream *stream, weir_instance handle, bool hidden, weir_error *error) {
    instance_record *instance;
    WEIR_TRY(find_instance(stream, handle, &instance, error));
    instance->hidden = hidden;
    return WEIR_OK;
}

static void make_spare(weir_stream *stream, instance_record *instance) {
    instance->pack = NULL;
    instance->node = stream->spare_instance;
    stream->spare_instance = (uint32_t)(instance - stream->instances.data) + 1;
}

weir_status weir_instance_destroy(weir_stream *stream, weir_instance handle, weir_error *error) {
    instance_record *instance;
    WEIR_TRY(find_instance(stream, handle, &instance, error));
    make_spare(stream, instance);
    return WEIR_OK;
}

void weir_instances_forget(weir_stream *stream, const open_pack *pack) {
    WEIR_EACH (instance_record, instance, &stream->instances) {
        if (instance->pack == pack)
            make_spare(stream, instance);
    }
}

static void want_geometry(void *user, uint32_t page, float gain) {
    const page_set *set = user;
    weir_wants_add(set->pack->stream, set->source, WEIR_FORMAT_GEOMETRY, page, gain);
}

static weir_cut_mesh mesh_on_grid(const instance_record *instance, const weir_transform *to_view,
                                  const weir_grid *grid) {
    weir_transform from_grid = weir_grid_transform(grid);
    return (weir_cut_mesh){.to_view = transform_join(to_view, &from_grid),
                           .grid_size = grid->size,
                           .first_material_order = instance->pack->first_material_order,
                           .visits = &instance->pack->visits,
                           .id = instance->id};
}

/* The preview stands for the whole scene, and so for an asset that is all of it. */
static void cut_preview(weir_cut *cut, const instance_record *instance, const weir_transform *to_view) {
    const weir_reader *reader = &instance->pack->reader;
    if (instance->node > 1 || (instance->node == 1 && reader->header.info.assets != 1))
        return;
    static const uint32_t only_material = 0;
    weir_cut_mesh mesh = mesh_on_grid(instance, to_view, &reader->header.preview_grid);
    mesh.materials = &instance->pack->preview_material;
    mesh.material_numbers = &only_material;
    mesh.material_count = 1;
    mesh.first_material_order--;
    for (; mesh.root_page < reader->header.preview_pages; mesh.root_page++)
        weir_cut_add_mesh(cut, &mesh);
}

static void cut_mesh(weir_cut *cut, const instance_record *instance, uint32_t node, const weir_transform *to_view) {
    const weir_catalog *catalog = &instance->pack->reader.catalog;
    const weir_mesh *stored = &catalog->meshes[catalog->nodes[node].mesh];
    weir_cut_mesh mesh = mesh_on_grid(instance, to_view, &stored->grid);
    mesh.root_page = stored->root_page;
    mesh.root_group = stored->root_group;
    mesh.first_page = stored->first_page;
    mesh.page_count = stored->page_count;
    mesh.materials = catalog->materials;
    mesh.material_numbers = catalog->mesh_materials + stored->first_material;
    mesh.material_count = stored->material_count;
    mesh.node = node;
    weir_cut_add_mesh(cut, &mesh);
}

static bool in_view(const weir_camera *camera, box3 bounds, const weir_transform *to_view) {
    if (box3_empty(bounds))
        return false;
    double radius = vec3_length(box3_size(bounds)) / 2 * transform_stretch(to_view);
    return weir_camera_scale(camera, transform_point(to_view, box3_centre(bounds)), radius) > 0;
}

static void cut_nodes(weir_cut *cut, const instance_record *instance, const weir_transform *top) {
    const weir_node *nodes = instance->pack->reader.catalog.nodes;
    struct {
        weir_transform to_view;
        uint32_t end;
    } above[WEIR_MAX_NODE_DEPTH];
    size_t depth = 0;
    uint32_t index = instance->node;
    do {
        const weir_node *node = &nodes[index];
        weir_transform to_view = depth ? transform_join(&above[depth - 1].to_view, &node->transform) : *top;
        bool visible = in_view(cut->camera, node->bounds, &to_view);
        if (visible && node->mesh != WEIR_NONE)
            cut_mesh(cut, instance, index, &to_view);
        if (visible && node->descendants) {
            above[depth].to_view = to_view;
            above[depth++].end = index + 1 + node->descendants;
        }
        index += visible ? 1 : 1 + node->descendants;
        while (depth && above[depth - 1].end == index)
            depth--;
    } while (depth);
}

void weir_instances_cut(weir_stream *stream, const weir_camera *camera, weir_draws *draws) {
    weir_cut *cut = &stream->cut;
    cut->heap = &stream->heap;
    cut->camera = camera;
    cut->draws = draws;
    cut->find = weir_pages_find_geometry;
    cut->want = want_geometry;
    cut->out_of_memory = false;
    WEIR_EACH (const instance_record, instance, &stream->instances) {
        open_pack *pack = instance->pack;
        if (!pack || instance->hidden || !pack->sets[WEIR_FORMAT_GEOMETRY].source.generation)
            continue;
        weir_transform to_view = instance->at;
        for (int axis = 0; axis < 3; axis++)
            to_view.m[axis][3] -= vec3_axis(camera->eye, axis);
        cut->user = &pack->sets[WEIR_FORMAT_GEOMETRY];
        (pack->stage == PACK_READY ? cut_nodes : cut_preview)(cut, instance, &to_view);
    }
    stream->out_of_memory |= cut->out_of_memory;
}
