/* An instance's marks: a layer for each marked texture, and the public calls that write to them. A step of undo is
 * one frame of every layer's overlay. */
#include "paint/paint.h"

#include "overlay/internal.h"

static void destroy_override(weir_override *override) {
    weir_marks_destroy((instance_marks *) override);
}

void weir_mark_layer_bind(const mark_layer *layer) {
    instance_marks *marks = layer->marks;
    uint32_t base = weir_base_table(marks->pack, layer->table.texture).first_word;
    for (uint32_t i = 0; i < weir_pack_reader(marks->pack)->header.info.materials; i++) {
        weir_material_map *maps = marks->materials[i].maps;
        for (int kind = 0; kind < WEIR_MAP_COUNT; kind++)
            if (maps[kind].texture == base)
                maps[kind].texture = layer->table.first_word;
    }
}

static void follow_materials(weir_override *override, const weir_materials *under) {
    instance_marks *marks = (instance_marks *) override;
    for (uint32_t i = 0; i < weir_all_materials(&weir_pack_reader(marks->pack)->header); i++)
        marks->materials[i] = *weir_materials_find(under, i, &(uint32_t){0});
    for (const mark_layer *layer = marks->layers; layer; layer = layer->next)
        if (layer->table.first_word)
            weir_mark_layer_bind(layer);
}

void weir_marks_attach(instance_marks *marks, weir_instance_state *instance) {
    instance->override = &marks->override;
    weir_instance_note_materials(instance);
}

weir_status weir_marks_create(weir_open_pack *pack, uint32_t undo_steps, instance_marks **created,
                              weir_error *error) {
    const weir_layout *layout = &weir_stream_settings(weir_pack_stream(pack))->layout;
    if (layout->fixed_slabs[WEIR_FORMAT_GEOMETRY] && !layout->fixed_slabs[WEIR_FORMAT_RGBA8])
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "marks need the fixed layout to give RGBA8 a share");
    weir_painter *painter;
    WEIR_TRY(weir_painter_get(weir_pack_stream(pack), &painter, error));
    uint32_t count = weir_all_materials(&weir_pack_reader(pack)->header);
    instance_marks *marks = weir_alloc(&painter->overlay_heap, 1, sizeof *marks + count * sizeof(weir_material));
    if (!marks)
        return WEIR_OUT_OF_MEMORY(error);
    *marks = (instance_marks){
        .override = {.materials = marks->materials, .destroy = destroy_override, .follow = follow_materials},
        .painter = painter,
        .pack = pack,
        .next = painter->all,
        .undo_steps = undo_steps};
    weir_pack_add_override(pack, &marks->override);
    *created = painter->all = marks;
    return WEIR_OK;
}

void weir_marks_destroy(instance_marks *marks) {
    if (!marks)
        return;
    weir_painter *painter = marks->painter;
    for (mark_layer *layer; (layer = marks->layers) != NULL;) {
        marks->layers = layer->next;
        weir_marked_pages_forget(painter, layer);
        weir_table_release_fork(&layer->table);
        weir_overlay_destroy(layer->overlay);
        weir_free(&painter->overlay_heap, layer);
    }
    weir_free(&painter->overlay_heap, marks->unused_entries.data);
    instance_marks **link = &painter->all;
    while (*link != marks)
        link = &(*link)->next;
    *link = marks->next;
    marks->next = painter->destroyed;
    painter->destroyed = marks;
    weir_pack_remove_override(marks->pack);
}

static weir_status give_marks(weir_instance_state *instance, uint32_t undo_steps, weir_error *error) {
    instance_marks *marks;
    WEIR_TRY(weir_marks_create(instance->pack, undo_steps, &marks, error));
    weir_marks_attach(marks, instance);
    return WEIR_OK;
}

weir_overlay_desc weir_mark_layer_desc(const instance_marks *marks, const weir_texture *texture) {
    weir_painter *painter = marks->painter;
    const weir_texture_info *info = &texture->info;
    return (weir_overlay_desc){.shape = {.tile_size = LAYER_TILE,
                                         .tiles_across = (uint32_t)weir_divide_up(info->width, LAYER_TILE),
                                         .width = info->width,
                                         .height = info->height,
                                         .channels = 4,
                                         .wrap = {info->wrap[0], info->wrap[1]}},
                               .journal = marks->undo_steps != 0,
                               .max_bytes = painter->overlay_heap.cap,
                               .allocator = weir_heap_allocator(&painter->overlay_heap),
                               .simd = weir_stream_settings(painter->stream)->simd};
}

weir_status weir_mark_layer_add(instance_marks *marks, const weir_texture *texture, weir_overlay *overlay,
                                weir_error *error) {
    mark_layer *layer = weir_alloc(&marks->painter->overlay_heap, 1, sizeof *layer);
    if (!layer) {
        weir_overlay_destroy(overlay);
        return WEIR_OUT_OF_MEMORY(error);
    }
    *layer = (mark_layer){.marks = marks,
                          .table = {.pack = marks->pack, .texture = texture, .fork_user = layer},
                          .overlay = overlay,
                          .next = marks->layers};
    marks->layers = layer;
    return WEIR_OK;
}

mark_layer *weir_mark_layer_find(const instance_marks *marks, const weir_texture *texture) {
    mark_layer *layer = marks ? marks->layers : NULL;
    while (layer && layer->table.texture != texture)
        layer = layer->next;
    return layer;
}

weir_status weir_marks_find_instance(weir_stream *stream, weir_instance handle, weir_instance_state **instance,
                                     weir_error *error) {
    WEIR_TRY(weir_instance_find(stream, handle, instance, error));
    return weir_pack_check_ready((*instance)->pack, error);
}

weir_status weir_marks_start(weir_stream *stream, weir_instance instance, const weir_marks_desc *desc,
                             weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    if (marks_of(state))
        return WEIR_FAIL(error, WEIR_INVALID, "the instance's marks have been started already");
    return give_marks(state, desc ? desc->undo_steps : 0, error);
}

weir_status weir_marks_clear(weir_stream *stream, weir_instance instance, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_instance_find(stream, instance, &state, error));
    weir_marks_destroy(marks_of(state));
    state->override = NULL;
    return WEIR_OK;
}

/* NULL unless it is the handle of one of the pack's textures. */
static const weir_texture *texture_of(const weir_open_pack *pack, uint32_t handle) {
    weir_table_ref table = weir_table_at_word(weir_pack_stream(pack), handle);
    return table.pack == pack && !table.fork_user && table.first_word == handle ? table.texture : NULL;
}

static weir_status not_a_texture(uint32_t handle, weir_error *error) {
    return WEIR_FAIL(error, WEIR_INVALID, "%u is not the handle of a texture in the instance's pack", handle);
}

weir_status weir_paint_complete(const weir_instance_state *instance, weir_paint *paint, weir_error *error) {
    weir_brush *brush = &paint->brush;
    enum { RED_GREEN_BLUE = 7 };
    brush->channels = WEIR_OR(brush->channels, RED_GREEN_BLUE);
    if (paint->map >= WEIR_MAP_COUNT || !(brush->softness >= 0 && brush->softness <= 1))
        return WEIR_FAIL(error, WEIR_INVALID, "a paint needs a weir_map_kind, and a softness from 0 to 1");
    return paint->texture && !texture_of(instance->pack, paint->texture) ? not_a_texture(paint->texture, error)
                                                                         : WEIR_OK;
}

weir_status weir_marks_begin_write(weir_instance_state *instance, weir_error *error) {
    return instance->override ? WEIR_OK : give_marks(instance, 0, error);
}

weir_status weir_marks_writable(instance_marks *marks, uint32_t handle, weir_overlay **overlay, weir_error *error) {
    const weir_texture *texture = texture_of(marks->pack, handle);
    if (!texture)
        return not_a_texture(handle, error);
    mark_layer *layer = weir_mark_layer_find(marks, texture);
    if (!layer) {
        weir_overlay_desc desc = weir_mark_layer_desc(marks, texture);
        WEIR_TRY(weir_overlay_create(&desc, overlay, error));
        WEIR_TRY(weir_mark_layer_add(marks, texture, *overlay, error));
        layer = marks->layers;
    }
    *overlay = layer->overlay;
    if (!layer->writing) {
        WEIR_TRY(weir_overlay_set_frame(*overlay, marks->in_step ? marks->step : marks->step + 1, error));
        weir_overlay_begin_writes(*overlay);
    }
    layer->writing = true;
    return WEIR_OK;
}

weir_status weir_marks_end_write(instance_marks *marks, weir_status status) {
    bool written = false;
    for (mark_layer *layer = marks->layers; layer; layer = layer->next) {
        if (layer->writing)
            weir_overlay_end_writes(layer->overlay, status == WEIR_OK);
        written |= layer->writing && status == WEIR_OK;
        layer->writing = false;
    }
    if (written && !marks->in_step) {
        /* A new step begins, and the oldest may be forgotten. */
        marks->in_step = true;
        marks->step++;
        marks->remembered = WEIR_MIN(marks->remembered + 1, marks->undo_steps);
        for (mark_layer *layer = marks->layers; layer; layer = layer->next) {
            weir_overlay_set_frame(layer->overlay, marks->step, NULL);
            weir_overlay_forget(layer->overlay, marks->step + 1 - marks->remembered);
        }
    }
    return status;
}

weir_status weir_marks_overlay(weir_stream *stream, weir_instance instance, uint32_t texture,
                               weir_overlay **overlay, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    WEIR_TRY(weir_marks_begin_write(state, error));
    return weir_marks_end_write(marks_of(state), weir_marks_writable(marks_of(state), texture, overlay, error));
}

uint32_t weir_marks_texture(const weir_stream *stream, weir_instance instance, uint32_t texture) {
    weir_instance_state *state;
    if (weir_instance_find(stream, instance, &state, NULL) != WEIR_OK)
        return 0;
    const mark_layer *layer = weir_mark_layer_find(marks_of(state), texture_of(state->pack, texture));
    return layer && layer->table.first_word ? layer->table.first_word : texture;
}

typedef struct disc_mark {
    weir_paint paint;
    double u, v, radius;
    uint64_t touched;
} disc_mark;

/* Several materials may share a texture, which is marked once. */
static weir_status write_disc(instance_marks *marks, uint32_t texture, disc_mark *disc, weir_error *error) {
    const mark_layer *layer = weir_mark_layer_find(marks, texture_of(marks->pack, texture));
    if (!texture || (layer && layer->writing))
        return WEIR_OK;
    weir_overlay *overlay;
    uint64_t count;
    WEIR_TRY(weir_marks_writable(marks, texture, &overlay, error));
    WEIR_TRY(weir_overlay_disc(overlay, &disc->paint.brush, disc->u, disc->v, disc->radius, &count, error));
    disc->touched += count;
    return WEIR_OK;
}

static weir_status write_discs(const weir_instance_state *instance, disc_mark *disc, weir_error *error) {
    if (disc->paint.texture)
        return write_disc(marks_of(instance), disc->paint.texture, disc, error);
    const weir_catalog *catalog = &weir_pack_reader(instance->pack)->catalog;
    const weir_node *top = &catalog->nodes[instance->node];
    for (const weir_node *node = top; node <= top + top->descendants; node++) {
        const weir_mesh *mesh = node->mesh == WEIR_NONE ? NULL : &catalog->meshes[node->mesh];
        for (uint32_t i = 0; mesh && i < mesh->material_count; i++) {
            const weir_material *material = &catalog->materials[catalog->mesh_materials[mesh->first_material + i]];
            WEIR_TRY(write_disc(marks_of(instance), material->maps[disc->paint.map].texture, disc, error));
        }
    }
    return WEIR_OK;
}

weir_status weir_mark_disc(weir_stream *stream, weir_instance instance, const weir_paint *paint, double u, double v,
                           double radius, uint64_t *touched, weir_error *error) {
    weir_instance_state *state;
    disc_mark disc = {*paint, u, v, radius, 0};
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    WEIR_TRY(weir_paint_complete(state, &disc.paint, error));
    WEIR_TRY(weir_marks_begin_write(state, error));
    WEIR_TRY(weir_marks_end_write(marks_of(state), write_discs(state, &disc, error)));
    if (touched)
        *touched = disc.touched;
    return WEIR_OK;
}

weir_status weir_marks_end_step(weir_stream *stream, weir_instance instance, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_instance_find(stream, instance, &state, error));
    if (marks_of(state))
        marks_of(state)->in_step = false;
    return WEIR_OK;
}

weir_status weir_marks_undo(weir_stream *stream, weir_instance instance, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_instance_find(stream, instance, &state, error));
    instance_marks *marks = marks_of(state);
    if (!marks || !marks->remembered)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "there is no mark to undo");
    /* A layer whose frame is earlier has nothing of this step, and refuses. */
    for (mark_layer *layer = marks->layers; layer; layer = layer->next)
        weir_overlay_rewind(layer->overlay, marks->step, NULL);
    marks->step--;
    marks->remembered--;
    marks->in_step = false;
    return WEIR_OK;
}
