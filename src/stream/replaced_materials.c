/* Materials that instances are drawn with in place of their packs'. An instance points at a *set* of replacements.
 * Each names a material of an open pack, or a *copy* of one of the caller's. Sets and copies are interned, so
 * instances that look alike share one set, and their draws share batches. */
#include "stream/state.h"

/* The `number` of the replacement for the preview, which comes with the one for every material. */
#define PREVIEW_MATERIAL (WEIR_EVERY_MATERIAL - 1)

typedef struct material_copy {
    weir_interned interned;
    weir_material material;
    uint32_t order;
    char text[]; /* its name, and then its extras */
} material_copy;

/* It is a user of each of its copies. */
typedef struct replacement_set {
    weir_interned interned;
    uint32_t count;
    weir_replacement replacements[]; /* sorted by number */
} replacement_set;

/* Copies */

static weir_hash hash_material(const weir_material *material) {
    const size_t first = offsetof(weir_material, flags);
    const size_t end = offsetof(weir_material, maps) + sizeof material->maps;
    weir_hash parts[] = {weir_hash_bytes(0, (const char *)material + first, end - first),
                         weir_hash_bytes(0, &material->transmission_map, sizeof material->transmission_map),
                         weir_hash_bytes(0, material->absorption, sizeof material->absorption),
                         weir_hash_bytes(0, material->name, strlen(material->name)),
                         weir_hash_bytes(0, material->extras, strlen(material->extras))};
    return weir_hash_bytes(0, parts, sizeof parts);
}

static material_copy *new_copy(weir_stream *stream, const weir_material *material, weir_hash hash) {
    size_t name_size = strlen(material->name) + 1, extras_size = strlen(material->extras) + 1;
    material_copy *copy = weir_alloc(&stream->heap, 1, sizeof *copy + name_size + extras_size);
    if (!copy || !weir_intern_add(&stream->heap, &stream->replaced.copies, &copy->interned, hash)) {
        weir_free(&stream->heap, copy);
        return NULL;
    }
    copy->material = *material;
    copy->material.name = memcpy(copy->text, material->name, name_size);
    copy->material.extras = memcpy(copy->text + name_size, material->extras, extras_size);
    copy->order = stream->packs.material_orders++;
    return copy;
}

/* Fills in a replacement, which is then a user of the copy. */
static weir_status take_copy(weir_stream *stream, weir_material material, weir_replacement *replacement,
                             weir_error *error) {
    material.name = WEIR_OR(material.name, "");
    material.extras = WEIR_OR(material.extras, "");
    weir_hash hash = hash_material(&material);
    material_copy *copy = weir_intern_find(&stream->replaced.copies, hash);
    if (!copy)
        copy = new_copy(stream, &material, hash);
    if (!copy)
        return WEIR_OUT_OF_MEMORY(error);
    *replacement = (weir_replacement){replacement->number, copy->order, &copy->material, copy};
    return WEIR_OK;
}

/* Draw lists may point at it until the next update. */
static void release_copy(weir_stream *stream, material_copy *copy) {
    if (copy && weir_intern_release(&stream->heap, &stream->replaced.copies, &copy->interned)) {
        copy->interned.next = stream->replaced.retired;
        stream->replaced.retired = &copy->interned;
    }
}

void weir_replacements_free_retired(weir_stream *stream) {
    for (weir_interned *copy; (copy = stream->replaced.retired) != NULL;) {
        stream->replaced.retired = copy->next;
        weir_free(&stream->heap, copy);
    }
}

/* Sets */

const weir_replacement *weir_replacements_of(const weir_instance_state *instance, uint32_t *count) {
    *count = instance->replaced ? instance->replaced->count : 0;
    return *count ? instance->replaced->replacements : NULL;
}

static bool replaces_every_material(const replacement_set *set) {
    return set && set->count && set->replacements[set->count - 1].number == WEIR_EVERY_MATERIAL;
}

weir_materials weir_instance_preview_materials(const weir_instance_state *instance) {
    const replacement_set *set = instance->replaced;
    if (replaces_every_material(set)) {
        const weir_replacement *preview = &set->replacements[set->count - 2];
        return (weir_materials){.originals = preview->material, .first_order = preview->order};
    }
    return (weir_materials){.originals = &instance->pack->preview_material,
                            .first_order = instance->pack->first_material_order - 1};
}

void weir_replacements_release(weir_stream *stream, weir_instance_state *instance) {
    replacement_set *set = instance->replaced;
    instance->replaced = NULL;
    if (!set || !weir_intern_release(&stream->heap, &stream->replaced.sets, &set->interned))
        return;
    for (uint32_t i = 0; i < set->count; i++)
        release_copy(stream, set->replacements[i].copy);
    weir_free(&stream->heap, set);
}

/* Takes over `*set`, and leaves there the interned one like it, or NULL if it is empty. */
static bool intern_set(weir_stream *stream, replacement_set **set) {
    replacement_set *draft = *set;
    weir_hash hash = weir_hash_bytes(0, draft->replacements, draft->count * sizeof *draft->replacements);
    *set = weir_intern_find(&stream->replaced.sets, hash);
    bool is_new = draft->count && !*set;
    if (!is_new || !weir_intern_add(&stream->heap, &stream->replaced.sets, &draft->interned, hash)) {
        weir_free(&stream->heap, draft);
        return !is_new;
    }
    for (uint32_t i = 0; i < draft->count; i++)
        if (draft->replacements[i].copy)
            draft->replacements[i].copy->interned.users++;
    *set = draft;
    return true;
}

/* Gives the instance a set with the first `kept` of its replacements, and with `changes`, which are sorted, in
 * place of those of their numbers. A change with no material only removes. */
static weir_status change_set(weir_stream *stream, weir_instance_state *instance, uint32_t kept,
                              const weir_replacement *changes, uint32_t change_count, weir_error *error) {
    replacement_set *set = weir_alloc(&stream->heap, 1, sizeof *set + (kept + change_count) * sizeof *changes);
    if (!set)
        return WEIR_OUT_OF_MEMORY(error);
    const weir_replacement *before = weir_replacements_of(instance, &(uint32_t){0});
    uint32_t at = 0;
    for (const weir_replacement *change = changes; change < changes + change_count; change++) {
        for (; at < kept && before[at].number <= change->number; at++)
            if (before[at].number != change->number)
                set->replacements[set->count++] = before[at];
        if (change->material)
            set->replacements[set->count++] = *change;
    }
    while (at < kept)
        set->replacements[set->count++] = before[at++];
    if (!intern_set(stream, &set))
        return WEIR_OUT_OF_MEMORY(error);
    bool changed = set != instance->replaced;
    weir_replacements_release(stream, instance);
    instance->replaced = set;
    if (changed)
        weir_instance_note_materials(instance);
    return WEIR_OK;
}

/* Replacing */

/* Its maps must be safe to sample from the next update on. */
static weir_status check_material(const weir_stream *stream, const weir_material *material, weir_error *error) {
    if (material->alpha > WEIR_ALPHA_BLEND)
        return WEIR_FAIL(error, WEIR_INVALID, "a material's alpha must be a weir_alpha");
    for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
        const weir_material_map *map = weir_map_of(material, kind);
        if (!map->texture)
            continue;
        weir_table_ref table = weir_table_at_word(stream, map->texture);
        if (!table.pack || table.fork_user || table.first_word != map->texture || map->uv_set > 1)
            return WEIR_FAIL(error, WEIR_INVALID,
                             "a material's map needs the handle of an open pack's texture, and UV set 0 or 1");
        WEIR_TRY(weir_pack_check_ready(table.pack, error));
    }
    return WEIR_OK;
}

/* Fills in all of a replacement but its number. */
static weir_status take_material(weir_stream *stream, const weir_material *material, weir_replacement *replacement,
                                 weir_error *error) {
    const weir_open_pack *pack = weir_pack_of_material(stream, material);
    if (pack)
        WEIR_TRY(weir_pack_check_ready(pack, error));
    WEIR_TRY(check_material(stream, material, error));
    if (!pack)
        return take_copy(stream, *material, replacement, error);
    replacement->order = pack->first_material_order + weir_pack_material_number(pack, material);
    replacement->material = material;
    return WEIR_OK;
}

/* A preview has no UVs. */
static weir_material as_preview(const weir_material *material) {
    weir_material preview = *material;
    preview.flags |= WEIR_MATERIAL_PREVIEW;
    memset(preview.maps, 0, sizeof preview.maps);
    preview.transmission_map.texture = 0;
    return preview;
}

static weir_status replace_all(weir_stream *stream, weir_instance_state *instance, const weir_material *material,
                               weir_error *error) {
    weir_replacement changes[] = {{.number = PREVIEW_MATERIAL}, {.number = WEIR_EVERY_MATERIAL}};
    weir_status status = material ? take_material(stream, material, &changes[1], error) : WEIR_OK;
    if (material && status == WEIR_OK)
        status = take_copy(stream, as_preview(material), &changes[0], error);
    if (status == WEIR_OK)
        status = change_set(stream, instance, 0, changes, WEIR_COUNT(changes), error);
    release_copy(stream, changes[0].copy);
    release_copy(stream, changes[1].copy);
    return status;
}

static weir_status replace_one(weir_stream *stream, weir_instance_state *instance, const weir_material *original,
                               const weir_material *material, weir_error *error) {
    weir_replacement change = {.number = weir_pack_material_number(instance->pack, original)};
    if (change.number == WEIR_NONE)
        return WEIR_FAIL(error, WEIR_INVALID, "the material to replace is not one of the instance's pack");
    /* To be an exception to the replacement for every material, it stands for itself. */
    if (!material && replaces_every_material(instance->replaced))
        material = original;
    if (material)
        WEIR_TRY(take_material(stream, material, &change, error));
    uint32_t kept = instance->replaced ? instance->replaced->count : 0;
    weir_status status = change_set(stream, instance, kept, &change, 1, error);
    release_copy(stream, change.copy);
    return status;
}

weir_status weir_instance_replace_material(weir_stream *stream, weir_instance handle, const weir_material *original,
                                           const weir_material *replacement, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    return original ? replace_one(stream, instance, original, replacement, error)
                    : replace_all(stream, instance, replacement, error);
}

/* Closing a pack */

static bool needs_pack(const weir_material *material, const weir_open_pack *pack) {
    bool needs = weir_pack_material_number(pack, material) != WEIR_NONE;
    for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
        const weir_material_map *map = weir_map_of(material, kind);
        needs |= map->texture && weir_table_at_word(pack->stream, map->texture).pack == pack;
    }
    return needs;
}

/* In place, as closing cannot fail. Its hash is then stale, but is never sought again: that covers the order of
 * what was removed, and no later material has the same. */
static bool purge_set(replacement_set *set, const weir_open_pack *pack) {
    uint32_t before = set->count;
    bool loses_preview = replaces_every_material(set) && needs_pack(set->replacements[before - 1].material, pack);
    set->count = 0;
    for (const weir_replacement *next = set->replacements; next < set->replacements + before; next++) {
        if (next->number == PREVIEW_MATERIAL ? loses_preview : needs_pack(next->material, pack))
            release_copy(pack->stream, next->copy);
        else
            set->replacements[set->count++] = *next;
    }
    return set->count != before;
}

void weir_replacements_forget_pack(const weir_open_pack *pack) {
    weir_stream *stream = pack->stream;
    const weir_intern_table *sets = &stream->replaced.sets;
    bool purged = false;
    for (size_t i = 0; i < sets->bucket_count; i++)
        for (weir_interned *set = sets->buckets[i]; set; set = set->next)
            purged |= purge_set((replacement_set *)set, pack);
    for (weir_instance_state *instance = NULL; purged && (instance = weir_instances_next(stream, instance));) {
        if (!instance->replaced)
            continue;
        if (!instance->replaced->count)
            weir_replacements_release(stream, instance);
        weir_instance_note_materials(instance);
    }
}
