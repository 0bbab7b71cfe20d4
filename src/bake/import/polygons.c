/* A vertex takes the attributes of the first corner that uses it. A later corner that differs gets a copy, and the
 * copies of a vertex are chained, so that equal corners share one. */
#include "bake/import/polygons.h"

#include "bake/import/ears.h"
#include "base/srgb.h"

/* How much of a chain is searched. Duplicates that this misses are welded later, with the rest of the mesh. */
enum { MAX_SEARCH = 16 };

uint32_t weir_color_pack(const double color[3], double white) {
    uint32_t packed = 0xff000000u;
    for (int c = 0; c < 3; c++)
        packed |= (uint32_t)weir_unorm8((float)WEIR_CLAMP(color[c] / white, 0, 1)) << 8 * c;
    return packed;
}

/* Room for the copies at the seams of most scans. */
static size_t room_for(const weir_polygons *polygons, size_t vertices) {
    return vertices + (polygons->corner_attributes ? vertices / 8 + 64 : 0);
}

weir_status weir_polygons_begin(weir_polygons *polygons, uint64_t vertices, bool all_triangles, uint64_t triangles,
                                weir_scope *scratch, weir_error *error) {
    polygons->vertex_room = room_for(polygons, vertices);
    WEIR_TRY(weir_source_mesh_allocate(polygons->mesh, polygons->vertex_room, triangles, polygons->scope, error));
    polygons->mesh->vertex_count = vertices;
    polygons->continues = all_triangles ? NULL : WEIR_NEW(scratch, bool, triangles);
    return scratch->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

weir_status weir_polygons_gather(weir_polygons *polygons, const weir_table *vertices, weir_error *error) {
    weir_source_mesh *mesh = polygons->mesh;
    weir_index_set used;
    void *records;
    if (!weir_indices_compact(mesh->indices, 3 * mesh->triangle_count, polygons->scope, &used))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_table_gather(vertices, used, polygons->scope, &records, error));
    polygons->vertex_room = room_for(polygons, used.count);
    mesh->positions = WEIR_NEW(polygons->scope, vec3, polygons->vertex_room);
    mesh->attributes = WEIR_NEW(polygons->scope, weir_attributes, polygons->vertex_room);
    if (polygons->scope->failed)
        return WEIR_OUT_OF_MEMORY(error);
    mesh->vertex_count = used.count;
    weir_records_unpack(vertices->parts, records, mesh);
    return WEIR_OK;
}

/* Doubles the room for vertices, unless the corners that are left could not fill that. */
static weir_status grow(weir_polygons *polygons, size_t corners_left, uint32_t **next, weir_error *error) {
    weir_source_mesh *mesh = polygons->mesh;
    weir_source_mesh larger;
    if (mesh->vertex_count > INT32_MAX)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its seams give it more than %d vertices", INT32_MAX);
    polygons->vertex_room = WEIR_MIN(2 * polygons->vertex_room, mesh->vertex_count + corners_left);
    WEIR_TRY(weir_source_mesh_allocate(&larger, polygons->vertex_room, 0, polygons->scope, error));
    uint32_t *links = weir_resize(polygons->scope->heap, *next, polygons->vertex_room, sizeof *links);
    if (!links)
        return WEIR_OUT_OF_MEMORY(error);
    *next = links;
    mesh->positions = memcpy(larger.positions, mesh->positions, mesh->vertex_count * sizeof *mesh->positions);
    mesh->attributes = memcpy(larger.attributes, mesh->attributes, mesh->vertex_count * sizeof *mesh->attributes);
    return WEIR_OK;
}

/* `next` is 0 for a vertex that no corner has claimed, and otherwise chains its copies, ending in WEIR_NONE. */
static weir_status split_vertices(weir_polygons *polygons, uint32_t **next, weir_error *error) {
    weir_source_mesh *mesh = polygons->mesh;
    for (size_t corner = 0; corner < mesh->triangle_count * 3; corner++) {
        uint32_t first = mesh->indices[corner], at = first;
        weir_attributes wanted = mesh->attributes[first];
        polygons->corner_attributes(polygons->context, corner, &wanted);
        if (!(*next)[first]) {
            (*next)[first] = WEIR_NONE;
            mesh->attributes[first] = wanted;
            continue;
        }
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is meant */
        for (int tries = 1; at != WEIR_NONE && memcmp(&mesh->attributes[at], &wanted, sizeof wanted) != 0; tries++)
            at = tries < MAX_SEARCH ? (*next)[at] : WEIR_NONE;
        if (at == WEIR_NONE) {
            if (mesh->vertex_count == polygons->vertex_room)
                WEIR_TRY(grow(polygons, 3 * mesh->triangle_count - corner, next, error));
            at = (uint32_t)mesh->vertex_count++;
            mesh->positions[at] = mesh->positions[first];
            mesh->attributes[at] = wanted;
            (*next)[at] = (*next)[first];
            (*next)[first] = at;
        }
        mesh->indices[corner] = at;
    }
    return WEIR_OK;
}

weir_status weir_polygons_end(weir_polygons *polygons, weir_error *error) {
    weir_source_mesh *mesh = polygons->mesh;
    if (polygons->corner_attributes) {
        uint32_t *next = weir_alloc(polygons->scope->heap, polygons->vertex_room, sizeof *next);
        weir_status status = next ? split_vertices(polygons, &next, error) : WEIR_OUT_OF_MEMORY(error);
        weir_free(polygons->scope->heap, next);
        WEIR_TRY(status);
    }
    weir_ears ears = {.memory = {.heap = polygons->scope->heap}};
    weir_status status = WEIR_OK;
    for (size_t first = 0; polygons->continues && status == WEIR_OK && first < mesh->triangle_count;) {
        size_t end = first + 1;
        while (end < mesh->triangle_count && polygons->continues[end])
            end++;
        if (end - first > 1)
            status = weir_ears_triangulate(&ears, mesh->positions, mesh->indices + 3 * first, end - first, error);
        first = end;
    }
    weir_scope_free(&ears.memory);
    return status;
}
