/* A fragment's block is its header, its vertices' records, and its indices, in 16 bits where those are enough. */
#include "bake/out_of_core/fragments.h"

#include "bake/core/vertex_table.h"
#include "bake/import/importer.h"
#include "base/sort.h"

typedef struct fragment_header {
    uint32_t order, record_parts, vertex_count, triangle_count;
} fragment_header;

static bool has_short_indices(const fragment_header *header) {
    return header->vertex_count <= UINT16_MAX + 1;
}

static size_t indices_offset(const fragment_header *header) {
    return sizeof *header + header->vertex_count * weir_record_bytes(header->record_parts);
}

static size_t fragment_bytes(const fragment_header *header) {
    size_t index_bytes = has_short_indices(header) ? sizeof(uint16_t) : sizeof(uint32_t);
    return weir_round_up(indices_offset(header) + 3 * index_bytes * header->triangle_count, 8);
}

void weir_fragment_add(bin_writer *writer, size_t bin, uint32_t order, const weir_source_mesh *mesh) {
    fragment_header header = {order, weir_record_parts(mesh), (uint32_t)mesh->vertex_count,
                              (uint32_t)mesh->triangle_count};
    size_t size = fragment_bytes(&header);
    uint8_t *block = weir_bins_add(writer, bin, size);
    if (!block)
        return;
    memset(block + size - 8, 0, 8); /* the padding */
    memcpy(block, &header, sizeof header);
    weir_records_pack(header.record_parts, mesh, block + sizeof header);
    if (!has_short_indices(&header)) {
        memcpy(block + indices_offset(&header), mesh->indices, 3 * mesh->triangle_count * sizeof *mesh->indices);
        return;
    }
    uint16_t *indices = (uint16_t *)(block + indices_offset(&header));
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        indices[i] = (uint16_t)mesh->indices[i];
}

/* The mesh has room for it. */
static void append_fragment(const fragment_header *header, weir_source_mesh *mesh) {
    const uint8_t *block = (const uint8_t *)header;
    uint32_t first = (uint32_t)mesh->vertex_count;
    weir_records_unpack(header->record_parts, block + sizeof *header,
                        &(weir_source_mesh){.positions = mesh->positions + first,
                                            .attributes = mesh->attributes + first,
                                            .vertex_count = header->vertex_count});
    uint32_t *to = mesh->indices + 3 * mesh->triangle_count;
    const void *from = block + indices_offset(header);
    size_t count = (size_t)3 * header->triangle_count;
    if (has_short_indices(header)) {
        for (size_t i = 0; i < count; i++)
            to[i] = first + ((const uint16_t *)from)[i];
    } else {
        for (size_t i = 0; i < count; i++)
            to[i] = first + ((const uint32_t *)from)[i];
    }
    mesh->vertex_count += header->vertex_count;
    mesh->triangle_count += header->triangle_count;
}

static const fragment_header *header_at(const byte_array *blocks, size_t offset) {
    return (const fragment_header *)(blocks->data + offset);
}

static weir_status join_fragments(const byte_array *blocks, weir_scope *scope, weir_source_mesh *mesh,
                                  weir_error *error) {
    size_t count = 0, vertices = 0, triangles = 0;
    for (size_t at = 0; at < blocks->count; at += fragment_bytes(header_at(blocks, at)), count++) {
        vertices += header_at(blocks, at)->vertex_count;
        triangles += header_at(blocks, at)->triangle_count;
    }
    weir_keyed *sorted = WEIR_NEW(scope, weir_keyed, 2 * count);
    WEIR_TRY(weir_source_mesh_allocate(mesh, vertices, triangles, scope, error));
    for (size_t at = 0, i = 0; i < count; at += fragment_bytes(header_at(blocks, at)), i++)
        sorted[i] = (weir_keyed){header_at(blocks, at)->order, (uint32_t)at};
    weir_sort(sorted, count);
    mesh->vertex_count = mesh->triangle_count = 0;
    for (size_t i = 0; i < count; i++)
        append_fragment(header_at(blocks, sorted[i].value), mesh);
    return WEIR_OK;
}

weir_status weir_fragments_load(const scratch_bins *bins, size_t bin, weir_scope *scope, weir_source_mesh *mesh,
                                weir_error *error) {
    byte_array blocks = {0};
    weir_status status = weir_bins_load(bins, bin, &blocks, error);
    if (status == WEIR_OK)
        status = join_fragments(&blocks, scope, mesh, error);
    weir_free(scope->heap, blocks.data);
    return status;
}
