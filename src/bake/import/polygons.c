#include "bake/import/polygons.h"

#include "base/srgb.h"

/* Both bound the work that a strange mesh can ask for. A longer search would only join more vertices, which the
 * baker does again, and a larger polygon stays a fan. */
enum { MAX_SEARCH = 16, MAX_CUT_CORNERS = 2048 };

uint32_t weir_color_pack(const double color[3], double white) {
    uint32_t packed = 0xff000000u;
    for (int c = 0; c < 3; c++)
        packed |= (uint32_t)weir_unorm8((float)WEIR_CLAMP(color[c] / white, 0, 1)) << 8 * c;
    return packed;
}

static weir_status check_size(uint64_t vertices, uint64_t triangles, weir_error *error) {
    if (vertices <= INT32_MAX && triangles <= INT32_MAX)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it has more than %d vertices or triangles", INT32_MAX);
}

weir_status weir_polygons_begin(weir_polygons *p, uint64_t vertices, uint64_t faces, uint64_t triangles,
                                weir_scope *scratch, weir_error *error) {
    WEIR_TRY(check_size(vertices, triangles, error));
    /* Enough for the seams of most scans. */
    p->vertex_room = vertices + (p->dress ? vertices / 8 + 64 : 0);
    WEIR_TRY(weir_source_mesh_allocate(p->mesh, p->vertex_room, triangles, p->scope, error));
    p->mesh->vertex_count = vertices;
    p->continues = faces == triangles ? NULL : WEIR_NEW(scratch, bool, triangles);
    return scratch->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static weir_status grow(weir_polygons *p, uint32_t **next, weir_error *error) {
    weir_source_mesh *mesh = p->mesh, larger;
    WEIR_TRY(check_size(mesh->vertex_count, 0, error));
    p->vertex_room *= 2;
    WEIR_TRY(weir_source_mesh_allocate(&larger, p->vertex_room, 0, p->scope, error));
    uint32_t *links = weir_resize(p->scope->heap, *next, p->vertex_room, sizeof *links);
    if (!links)
        return WEIR_OUT_OF_MEMORY(error);
    *next = links;
    mesh->positions = memcpy(larger.positions, mesh->positions, mesh->vertex_count * sizeof *mesh->positions);
    mesh->attributes = memcpy(larger.attributes, mesh->attributes, mesh->vertex_count * sizeof *mesh->attributes);
    return WEIR_OK;
}

/* `next` is 0 for a vertex that no corner has claimed, and otherwise chains its copies, ending in WEIR_NONE. */
static weir_status split_vertices(weir_polygons *p, uint32_t **next, weir_error *error) {
    weir_source_mesh *mesh = p->mesh;
    for (size_t corner = 0; corner < mesh->triangle_count * 3; corner++) {
        uint32_t first = mesh->indices[corner], at = first;
        weir_attributes own = mesh->attributes[first];
        p->dress(p->context, corner, &own);
        if (!(*next)[first]) {
            (*next)[first] = WEIR_NONE;
            mesh->attributes[first] = own;
            continue;
        }
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is meant */
        for (int tries = 1; at != WEIR_NONE && memcmp(&mesh->attributes[at], &own, sizeof own) != 0; tries++)
            at = tries < MAX_SEARCH ? (*next)[at] : WEIR_NONE;
        if (at == WEIR_NONE) {
            if (mesh->vertex_count == p->vertex_room)
                WEIR_TRY(grow(p, next, error));
            at = (uint32_t)mesh->vertex_count++;
            mesh->positions[at] = mesh->positions[first];
            mesh->attributes[at] = own;
            (*next)[at] = (*next)[first];
            (*next)[first] = at;
        }
        mesh->indices[corner] = at;
    }
    return WEIR_OK;
}

static double turn(const vec3 *positions, vec3 normal, uint32_t a, uint32_t b, uint32_t c) {
    return vec3_dot(normal, triangle_normal(positions[a], positions[b], positions[c]));
}

static bool is_ear(const vec3 *positions, vec3 normal, const uint32_t *ring, size_t count, const uint32_t ear[3]) {
    if (!(turn(positions, normal, ear[0], ear[1], ear[2]) > 0))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool inside = true;
        for (int c = 0; inside && c < 3; c++)
            inside = turn(positions, normal, ear[c], ear[(c + 1) % 3], ring[i]) >= 0 &&
                     vec3_distance(positions[ear[c]], positions[ring[i]]) > 0;
        if (inside)
            return false;
    }
    return true;
}

/* Ear clipping (Meisters, "Polygons have ears", 1975), for a fan that folds over itself. What has no ear stays a
 * fan. */
static void cut_polygon(const vec3 *positions, uint32_t *fan, size_t triangles) {
    vec3 normal = {0, 0, 0};
    for (uint32_t *t = fan; t < fan + 3 * triangles; t += 3)
        normal = vec3_add(normal, triangle_normal(positions[t[0]], positions[t[1]], positions[t[2]]));
    bool folded = false;
    for (uint32_t *t = fan; t < fan + 3 * triangles; t += 3)
        folded |= turn(positions, normal, t[0], t[1], t[2]) < 0;
    size_t count = triangles + 2;
    if (!folded || count > MAX_CUT_CORNERS)
        return;
    uint32_t ring[MAX_CUT_CORNERS];
    for (size_t i = 0; i < count; i++)
        ring[i] = fan[i < 2 ? i : 3 * i - 4];
    for (size_t at = 0, misses = 0; count > 2; at %= count) {
        uint32_t ear[3] = {ring[(at + count - 1) % count], ring[at], ring[(at + 1) % count]};
        if (misses < count && !is_ear(positions, normal, ring, count, ear)) {
            at++, misses++;
            continue;
        }
        misses = misses < count ? 0 : misses;
        memcpy(fan, ear, sizeof ear);
        fan += 3;
        memmove(ring + at, ring + at + 1, (--count - at) * sizeof *ring);
    }
}

weir_status weir_polygons_end(weir_polygons *p, weir_error *error) {
    weir_source_mesh *mesh = p->mesh;
    if (p->dress) {
        uint32_t *next = weir_alloc(p->scope->heap, p->vertex_room, sizeof *next);
        weir_status status = next ? split_vertices(p, &next, error) : WEIR_OUT_OF_MEMORY(error);
        weir_free(p->scope->heap, next);
        WEIR_TRY(status);
    }
    for (size_t first = 0, end = 1; p->continues && first < mesh->triangle_count; first = end++) {
        while (end < mesh->triangle_count && p->continues[end])
            end++;
        if (end - first > 1)
            cut_polygon(mesh->positions, mesh->indices + 3 * first, end - first);
    }
    return WEIR_OK;
}
