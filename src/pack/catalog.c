/* A pack's catalog: the fields of its records, and what follows from them. */
#include "pack/annotations.h"
#include "texture/table.h"

static void name_field(weir_fields *fields, const char **name) {
    if (!fields->from) {
        const char *text = *name ? *name : "";
        weir_field_bytes(fields, (void *)text, strlen(text) + 1);
        return;
    }
    const char *start = (const char *)fields->from + fields->at;
    size_t length = strnlen(start, fields->size - fields->at);
    *name = weir_fields_skip(fields, length + 1) ? start : "";
}

static void version_1_node_fields(weir_fields *fields, weir_node *node) {
    name_field(fields, &node->name);
    name_field(fields, &node->extras);
    WEIR_FIELD(fields, node->descendants);
    WEIR_FIELD(fields, node->mesh);
    WEIR_FIELD(fields, node->transform.m);
}

static void node_fields(weir_fields *fields, weir_node *node) {
    version_1_node_fields(fields, node);
    WEIR_FIELD(fields, node->flags);
}

static void common_mesh_fields(weir_fields *fields, weir_mesh *mesh) {
    name_field(fields, &mesh->name);
    name_field(fields, &mesh->extras);
    weir_lattice_fields(fields, &mesh->lattice);
    WEIR_FIELD(fields, mesh->triangles);
    WEIR_FIELD(fields, mesh->page_count);
    WEIR_FIELD(fields, mesh->material_count);
    WEIR_FIELD(fields, mesh->root_page);
    WEIR_FIELD(fields, mesh->root_group);
    weir_field_hash(fields, &mesh->root_hash);
}

static void version_1_mesh_fields(weir_fields *fields, weir_mesh *mesh) {
    common_mesh_fields(fields, mesh);
    mesh->base_step = mesh->lattice.step;
    mesh->root_groups = 1;
    mesh->border.first_page = WEIR_NONE;
}

static void mesh_fields(weir_fields *fields, weir_mesh *mesh) {
    common_mesh_fields(fields, mesh);
    WEIR_FIELD(fields, mesh->base_step);
    WEIR_FIELD(fields, mesh->root_groups);
    WEIR_FIELD(fields, mesh->border.first_page);
    WEIR_FIELD(fields, mesh->border.page_count);
    WEIR_FIELD(fields, mesh->flags);
}

static void join_fields(weir_fields *fields, weir_join *join) {
    WEIR_FIELD(fields, join->node);
    WEIR_FIELD(fields, join->frame.m);
    WEIR_FIELD(fields, join->list_count);
}

static void port_fields(weir_fields *fields, weir_port *port) {
    WEIR_FIELD(fields, port->node);
    WEIR_FIELD(fields, port->target);
}

static void map_fields(weir_fields *fields, weir_material_map *map) {
    WEIR_FIELD(fields, map->texture);
    WEIR_FIELD(fields, map->uv_set);
    WEIR_FIELD(fields, map->transform);
}

static void version_1_material_fields(weir_fields *fields, weir_material *material) {
    name_field(fields, &material->name);
    name_field(fields, &material->extras);
    WEIR_FIELD(fields, material->flags);
    WEIR_FIELD(fields, material->alpha);
    WEIR_FIELD(fields, material->base_color);
    WEIR_FIELD(fields, material->emissive);
    float *factors[] = {&material->metallic,           &material->roughness,    &material->normal_scale,
                        &material->occlusion_strength, &material->alpha_cutoff, &material->transmission};
    for (size_t i = 0; i < WEIR_COUNT(factors); i++)
        WEIR_FIELD(fields, *factors[i]);
    for (size_t i = 0; i < WEIR_MAP_COUNT; i++)
        map_fields(fields, &material->maps[i]);
}

static void material_fields(weir_fields *fields, weir_material *material) {
    version_1_material_fields(fields, material);
    if (material->transmission > 0) {
        map_fields(fields, &material->transmission_map);
        WEIR_FIELD(fields, material->absorption);
    }
}

static void version_1_texture_fields(weir_fields *fields, weir_texture *texture) {
    name_field(fields, &texture->info.name);
    WEIR_FIELD(fields, texture->info.width);
    WEIR_FIELD(fields, texture->info.height);
    WEIR_FIELD(fields, texture->info.format);
    uint16_t meaning = (uint16_t)texture->info.meaning;
    WEIR_FIELD(fields, meaning);
    texture->info.meaning = meaning;
    WEIR_FIELD(fields, texture->info.magnify);
    WEIR_FIELD(fields, texture->info.minify);
    WEIR_FIELD(fields, texture->info.wrap);
    WEIR_FIELD(fields, texture->tail_page);
    WEIR_FIELD(fields, texture->tail_blocks);
    weir_field_hash(fields, &texture->tail_hash);
}

static void texture_fields(weir_fields *fields, weir_texture *texture) {
    version_1_texture_fields(fields, texture);
    weir_texture_coding *coding = &texture->coding;
    WEIR_FIELD(fields, coding->flags);
    WEIR_FIELD(fields, coding->joint_map);
    WEIR_FIELD(fields, coding->joint_group);
    WEIR_FIELD(fields, coding->error);
    WEIR_FIELD(fields, texture->info.range);
    WEIR_FIELD(fields, coding->nodata);
    WEIR_FIELD(fields, coding->fingerprint);
    uint8_t has_tags = texture->tags != NULL;
    WEIR_FIELD(fields, has_tags);
    if (!has_tags)
        return;
    fields->failed |= WEIR_MAX(texture->info.width, texture->info.height) > WEIR_MAX_TEXTURE_SIDE;
    weir_pyramid pyramid =
        weir_pyramid_of(fields->failed ? 1 : texture->info.width, fields->failed ? 1 : texture->info.height);
    weir_field_span(fields, &texture->tags, weir_pyramid_pages(&pyramid));
}

static void run_fields(weir_fields *fields, weir_run *run) {
    WEIR_FIELD(fields, run->form);
    WEIR_FIELD(fields, run->first_page);
    WEIR_FIELD(fields, run->count);
    WEIR_FIELD(fields, run->across);
    WEIR_FIELD(fields, run->rank);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): reading writes it */
static void word_field(weir_fields *fields, uint32_t *word) {
    WEIR_FIELD(fields, *word);
}

/* No record takes eight times as much in memory as in the file, which bounds what a false count can ask for. */
static void *allocate_records(weir_fields *fields, weir_scope *scope, size_t count, size_t size) {
    fields->failed |= count * size / 8 > fields->size - fields->at;
    void *records = fields->failed ? NULL : weir_scope_alloc(scope, count, size);
    fields->failed |= !records;
    return records;
}

/* Reads or writes an array of records. Reading has a scope, and allocates the array from it. */
#define RECORDS(array, count, describe)                                                                            \
    if (scope)                                                                                                     \
        (array) = allocate_records(fields, scope, count, sizeof *(array));                                         \
    for (size_t i = 0; (array) && i < (count) && !fields->failed; i++)                                             \
    describe(fields, &(array)[i])

static void annotation_list_fields(weir_fields *fields, weir_node *node) {
    WEIR_FIELD(fields, node->annotation_bytes);
    weir_field_span(fields, &node->annotations, node->annotation_bytes);
}

static void write_annotations(weir_fields *fields, weir_node *nodes, uint32_t count) {
    for (uint32_t node = 0; node < count; node++) {
        if (nodes[node].annotation_bytes) {
            WEIR_FIELD(fields, node);
            annotation_list_fields(fields, &nodes[node]);
        }
    }
}

/* They take the rest of the catalog. */
static void read_annotations(weir_fields *fields, weir_node *nodes, uint32_t count) {
    for (uint32_t node = 0, least = 0; fields->at < fields->size && !fields->failed; least = node + 1) {
        WEIR_FIELD(fields, node);
        fields->failed |= node < least || node >= count;
        if (fields->failed)
            return;
        annotation_list_fields(fields, &nodes[node]);
        fields->failed = fields->failed || !nodes[node].annotation_bytes ||
                         !weir_annotations_are_valid(weir_node_annotations(&nodes[node]));
    }
}

static void catalog_fields(weir_fields *fields, const weir_header *header, weir_catalog *catalog,
                           weir_scope *scope) {
    WEIR_FIELD(fields, catalog->mesh_material_count);
    WEIR_FIELD(fields, catalog->run_count);
    bool is_version_1 = header->info.version == 1;
    RECORDS(catalog->nodes, header->info.nodes, (is_version_1 ? version_1_node_fields : node_fields));
    RECORDS(catalog->meshes, weir_all_meshes(header), (is_version_1 ? version_1_mesh_fields : mesh_fields));
    RECORDS(catalog->mesh_materials, catalog->mesh_material_count, word_field);
    RECORDS(catalog->materials, weir_all_materials(header),
            (is_version_1 ? version_1_material_fields : material_fields));
    RECORDS(catalog->textures, header->info.textures, (is_version_1 ? version_1_texture_fields : texture_fields));
    RECORDS(catalog->runs, catalog->run_count, run_fields);
    RECORDS(catalog->joins, header->joins, join_fields);
    RECORDS(catalog->port_list_ends, header->port_lists, word_field);
    RECORDS(catalog->ports, header->ports, port_fields);
    RECORDS(catalog->index, weir_index_parts(header), weir_extent_fields);
    if (!is_version_1)
        (scope ? read_annotations : write_annotations)(fields, catalog->nodes, header->info.nodes);
}

size_t weir_catalog_write(const weir_header *header, weir_catalog *catalog, uint8_t *bytes, size_t size) {
    weir_fields fields = weir_fields_write(bytes, size);
    catalog_fields(&fields, header, catalog, NULL);
    return fields.at;
}

weir_transform weir_node_to_ancestor(const weir_node *nodes, uint32_t node, uint32_t ancestor) {
    if (node == ancestor)
        return transform_scale_and_move(1, (vec3){0, 0, 0});
    weir_transform product = nodes[node].transform;
    while ((node = nodes[node].parent) != ancestor)
        product = transform_multiply(&nodes[node].transform, &product);
    return product;
}

void weir_nodes_find_parents(weir_node *nodes, uint32_t count) {
    nodes[0].parent = WEIR_NONE;
    for (uint32_t i = 0; i < count; i++) {
        nodes[i].join = WEIR_NONE;
        for (uint32_t child = i + 1; child <= i + nodes[i].descendants; child += 1 + nodes[child].descendants)
            nodes[child].parent = i;
    }
}

/* Children come after their parent, so a backward pass has each node's bounds ready before they are needed. */
static void derive_bounds(weir_catalog *catalog, uint32_t count) {
    for (uint32_t i = count; i--;) {
        weir_node *node = &catalog->nodes[i];
        node->bounds = BOX3_EMPTY;
        if (node->mesh != WEIR_NONE) {
            const weir_lattice *lattice = &catalog->meshes[node->mesh].lattice;
            node->bounds = (box3){VEC3(lattice->origin),
                                  vec3_add_scaled(VEC3(lattice->origin), VEC3(lattice->size), lattice->step)};
        }
        for (const weir_node *child = node + 1; child <= node + node->descendants; child += 1 + child->descendants)
            node->bounds = box3_join(node->bounds, box3_transform(child->bounds, &child->transform));
    }
}

bool weir_catalog_derive(weir_catalog *catalog, weir_header *header) {
    weir_pack_info *info = &header->info;
    uint64_t pages[WEIR_FORM_COUNT], materials = 0, words = 0;
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        pages[form] = header->pinned_pages[form];
    pages[WEIR_FORM_GEOMETRY] += header->unpinned_root_pages;
    for (weir_mesh *mesh = catalog->meshes; mesh < catalog->meshes + weir_all_meshes(header); mesh++) {
        mesh->first_port_page = WEIR_NONE;
        mesh->first_page = (uint32_t)pages[WEIR_FORM_GEOMETRY];
        mesh->first_material = (uint32_t)materials;
        pages[WEIR_FORM_GEOMETRY] += mesh->page_count;
        materials += mesh->material_count;
    }
    for (weir_texture *texture = catalog->textures; texture < catalog->textures + info->textures; texture++)
        texture->pyramid = weir_pyramid_of(texture->info.width, texture->info.height);
    if (!weir_texture_pages_derive(catalog, header))
        return false;
    for (weir_texture *texture = catalog->textures; texture < catalog->textures + info->textures; texture++) {
        texture->first_page = (uint32_t)pages[texture->info.format];
        texture->first_word = (uint32_t)words;
        pages[texture->info.format] += weir_pyramid_pages(&texture->pyramid);
        words += weir_table_size(&texture->pyramid);
    }
    bool within = materials == catalog->mesh_material_count && words < WEIR_TABLE_MAX_WORDS;
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        within &= pages[form] <= WEIR_MAX_PAGES;
        header->form_pages[form] = (uint32_t)pages[form];
    }
    info->table_words = (uint32_t)words;
    if (!within || weir_catalog_check_tree(catalog->nodes, info->nodes, NULL) != WEIR_OK)
        return false;
    weir_nodes_find_parents(catalog->nodes, info->nodes);
    derive_bounds(catalog, info->nodes);
    return true;
}

weir_status weir_catalog_read(const weir_header *header, const uint8_t *bytes, size_t size, weir_scope *scope,
                              weir_catalog *catalog, weir_error *error) {
    weir_fields fields = weir_fields_read(bytes, size);
    *catalog = (weir_catalog){0};
    catalog_fields(&fields, header, catalog, scope);
    if (scope->failed)
        return WEIR_OUT_OF_MEMORY(error);
    if (fields.failed || fields.at != size)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the catalog is damaged: its length is unsound");
    WEIR_TRY(weir_catalog_check(header, catalog, scope->heap, error));
    return weir_bundles_order(catalog, scope) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
