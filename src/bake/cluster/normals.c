/* The faces at a position fall into smooth patches, by single linkage of their normals under a crease angle. That
 * needs no adjacency, so it serves any mesh, however it is wound or joined. A patch's normal is its faces' mean,
 * weighted by area and by angle: a large face stays flat beside a fillet, and the diagonals of quads do not
 * matter. */
#include "bake/cluster/normals.h"

/* Cosines of the angles between two faces. Within 5 degrees they are one facet. They are one patch within 35; or
 * within 70 where the surface is rough, as a scan's is; or within 120 if they are in one smoothing group. */
static const float FACET_COSINE = 0.9962f, CREASE_COSINE = 0.8192f, ROUGH_COSINE = 0.342f, GROUP_COSINE = -0.5f;
/* Of half the crease angle, and half the angle of a group. Faces that near their mean are all one patch. */
static const float HALF_CREASE_COSINE = 0.9538f, HALF_GROUP_COSINE = 0.5f;
/* A face that turns farther from its patch's normal, as at the tip of a cone, keeps its own there. */
static const float STRAY_COSINE = 0.34f;
/* A normal this near its face's shows no curve. */
static const float FLAT_DISTANCE = 1e-4f;

/* Two curved surfaces meet in up to four facets. A position with more is rough, unless they all meet in creases. */
enum { ROUGH_FACETS = 5, MAX_FACETS = 64 };

static float4 float4_at(const float vector[3]) {
    return (float4){vector[0], vector[1], vector[2], 0};
}

/* Faces */

shaded_face weir_face_measure(const weir_source_mesh *source, size_t triangle, double step) {
    const uint32_t *corners = source->indices + 3 * triangle;
    shaded_face face = {.group = UINT32_MAX};
    vec3 sides[3];
    for (int c = 0; c < 3; c++) {
        face.group = WEIR_MIN(face.group, source->attributes[corners[c]].normal);
        sides[c] = vec3_sub(source->positions[corners[(c + 1) % 3]], source->positions[corners[c]]);
    }
    vec3 normal = vec3_cross(sides[0], sides[1]);
    double area = vec3_length(normal), squared_steps = area / (step * step);
    if (!(squared_steps > 1e-6))
        return face;
    vec3_store_float(vec3_scale(normal, 1 / area), face.normal);
    for (int c = 0; c < 3; c++) {
        /* The angle is measured along a diamond, in quarter turns, which needs no trigonometry. */
        double along = -vec3_dot(sides[c], sides[(c + 2) % 3]);
        face.weights[c] = (float)(squared_steps * (1 - along / (fabs(along) + area)));
    }
    return face;
}

shaded_face *weir_faces_measure(weir_heap *heap, const weir_source_mesh *source, double step) {
    shaded_face *faces = weir_resize(heap, NULL, source->triangle_count + 1, sizeof *faces);
    for (size_t t = 0; faces && t < source->triangle_count; t++)
        faces[t] = weir_face_measure(source, t, step);
    return faces;
}

/* The direction of a weighted sum, whose square a float may not hold. */
static float4 mean_of(float4 sum) {
    return float4_of(vec3_unit(VEC3(sum)));
}

/* The patches at one position */

typedef struct facet {
    float4 normal; /* of its first face */
    float4 sum;    /* of its faces; and then, in the first facet of a patch, that patch's normal */
    uint32_t group, patch;
} facet;

typedef struct facet_fan {
    facet facets[MAX_FACETS];
    uint32_t count;
} facet_fan;

/* WEIR_NONE if the group has none. */
static uint32_t nearest_facet(const facet_fan *fan, float4 normal, uint32_t group, float *cosine) {
    uint32_t nearest = WEIR_NONE;
    *cosine = -2;
    for (uint32_t i = 0; i < fan->count; i++) {
        float dot = float4_dot(fan->facets[i].normal, normal);
        if (fan->facets[i].group == group && dot > *cosine) {
            nearest = i;
            *cosine = dot;
        }
    }
    return nearest;
}

static void add_share(facet_fan *fan, face_share share) {
    if (!(share.weight > 0))
        return;
    float4 normal = float4_at(share.normal);
    float cosine;
    uint32_t nearest = nearest_facet(fan, normal, share.group, &cosine);
    if (cosine < FACET_COSINE && fan->count < MAX_FACETS) {
        nearest = fan->count++;
        fan->facets[nearest] = (facet){.normal = normal, .group = share.group, .patch = nearest};
    }
    if (nearest != WEIR_NONE)
        fan->facets[nearest].sum += normal * share.weight;
}

/* Numbers each patch by its first facet. Returns how many joins it made. */
static uint32_t link_facets(facet_fan *fan, float crease_cosine) {
    uint32_t joins = 0;
    for (facet *a = fan->facets; a < fan->facets + fan->count; a++) {
        float least = a->group == WEIR_NO_NORMAL ? crease_cosine : GROUP_COSINE;
        for (const facet *b = fan->facets; b < a; b++) {
            if (a->patch == b->patch || a->group != b->group || float4_dot(a->normal, b->normal) < least)
                continue;
            uint32_t kept = WEIR_MIN(a->patch, b->patch), joined = WEIR_MAX(a->patch, b->patch);
            for (uint32_t i = joined; i < fan->count; i++)
                if (fan->facets[i].patch == joined)
                    fan->facets[i].patch = kept;
            joins++;
        }
    }
    return joins;
}

static void find_patches(facet_fan *fan) {
    uint32_t joins = link_facets(fan, CREASE_COSINE);
    if (fan->count >= ROUGH_FACETS && joins && joins + 1 < fan->count)
        link_facets(fan, ROUGH_COSINE);
    for (uint32_t i = fan->count; i-- > 0;) {
        facet *member = &fan->facets[i];
        if (member->patch == i)
            member->sum = mean_of(member->sum);
        else
            fan->facets[member->patch].sum += member->sum;
    }
}

static float4 normal_in_fan(const facet_fan *fan, const shaded_face *face) {
    float4 flat = float4_at(face->normal);
    float cosine;
    uint32_t nearest = nearest_facet(fan, flat, face->group, &cosine);
    if (nearest == WEIR_NONE)
        return flat;
    float4 normal = fan->facets[fan->facets[nearest].patch].sum;
    float least = face->group == WEIR_NO_NORMAL ? STRAY_COSINE : 0;
    return float4_dot(normal, flat) < least * float4_dot(flat, flat) ? flat : normal;
}

/* The normals of a mesh's corners */

typedef struct position_state {
    float sum[3];         /* of its faces' normals, and then their mean */
    uint32_t group;       /* of its faces; 0 before the first */
    uint32_t packed;      /* the mean; or NEEDS_PATCHES */
    uint32_t last_corner; /* of a list, if it needs patches */
} position_state;

/* No packed normal has this value. */
static const uint32_t NEEDS_PATCHES = WEIR_SMOOTHING_OFF;

typedef struct normal_builder {
    lattice_mesh *mesh;
    const shaded_face *faces;
    const leaf_border *border;
    position_state *positions; /* by id */
    uint32_t *corners;         /* the link of a position's list, and then the corner's normal */
    bool is_curved;
} normal_builder;

static position_state *position_of(const normal_builder *builder, size_t corner) {
    return &builder->positions[builder->mesh->points[builder->mesh->indices[corner]].position_id];
}

static void note_curve(normal_builder *builder, float4 normal, const shaded_face *face) {
    float4 turn = normal - float4_at(face->normal);
    builder->is_curved |= face->weights[0] > 0 && float4_dot(turn, turn) > FLAT_DISTANCE * FLAT_DISTANCE;
}

static void sum_faces(const normal_builder *builder) {
    for (size_t t = 0; t < builder->mesh->triangle_count; t++) {
        const shaded_face *face = &builder->faces[t];
        for (size_t c = 0; c < 3 && face_is_smoothed(face); c++) {
            position_state *at = position_of(builder, 3 * t + c);
            for (int axis = 0; axis < 3; axis++)
                at->sum[axis] += face->normal[axis] * face->weights[c];
            if (at->group && at->group != face->group)
                at->packed = NEEDS_PATCHES;
            at->group = face->group;
        }
    }
    for (size_t id = 0; id < builder->mesh->vertex_count; id++) {
        position_state *at = &builder->positions[id];
        at->last_corner = WEIR_NONE;
        if (builder->border && builder->border->is_shared[id])
            at->packed = NEEDS_PATCHES;
        if (!at->group || at->packed == NEEDS_PATCHES)
            continue;
        vec3 mean = vec3_unit(VEC3(at->sum));
        vec3_store_float(mean, at->sum);
        at->packed = weir_normal_pack(mean);
    }
}

/* Most positions are plainly one patch. */
static void find_creased_positions(normal_builder *builder) {
    for (size_t t = 0; t < builder->mesh->triangle_count; t++) {
        const shaded_face *face = &builder->faces[t];
        float least = face->group == WEIR_NO_NORMAL ? HALF_CREASE_COSINE : HALF_GROUP_COSINE;
        for (size_t c = 0; c < 3 && face_is_smoothed(face); c++) {
            position_state *at = position_of(builder, 3 * t + c);
            if (face->weights[c] > 0 && float4_dot(float4_at(at->sum), float4_at(face->normal)) < least)
                at->packed = NEEDS_PATCHES;
        }
    }
}

static void list_corners(normal_builder *builder) {
    for (uint32_t corner = 0; corner < 3 * builder->mesh->triangle_count; corner++) {
        const shaded_face *face = &builder->faces[corner / 3];
        position_state *at = position_of(builder, corner);
        if (!face_is_smoothed(face)) {
            builder->corners[corner] = WEIR_NO_NORMAL;
        } else if (at->packed == NEEDS_PATCHES) {
            builder->corners[corner] = at->last_corner;
            at->last_corner = corner;
        } else {
            builder->corners[corner] = at->packed;
            if (!builder->is_curved)
                note_curve(builder, float4_at(at->sum), face);
        }
    }
}

/* False if other leaves have said nothing of the position. */
static bool add_border_shares(const normal_builder *builder, size_t id, facet_fan *fan) {
    const leaf_border *border = builder->border;
    if (!border || !border->is_shared[id])
        return false;
    uint64_t key = lattice_point_key(&builder->mesh->points[id]);
    size_t first = weir_map_get(&border->first_shares, key);
    for (size_t i = first; i < border->shares.count && border->shares.data[i].key == key; i++)
        add_share(fan, border->shares.data[i].share);
    return first != WEIR_NONE;
}

static void shade_position(normal_builder *builder, size_t id) {
    facet_fan fan;
    fan.count = 0;
    uint32_t last = builder->positions[id].last_corner;
    if (!add_border_shares(builder, id, &fan))
        for (uint32_t corner = last; corner != WEIR_NONE; corner = builder->corners[corner])
            add_share(&fan, share_of_corner(&builder->faces[corner / 3], corner % 3));
    find_patches(&fan);
    for (uint32_t corner = last, next; corner != WEIR_NONE; corner = next) {
        const shaded_face *face = &builder->faces[corner / 3];
        float4 normal = normal_in_fan(&fan, face);
        note_curve(builder, normal, face);
        next = builder->corners[corner];
        builder->corners[corner] = weir_normal_pack(VEC3(normal));
    }
}

/* Splitting vertices */

/* The copies of a vertex are chained from it, newest first. */
typedef struct vertex_copy {
    uint32_t vertex, normal, next;
} vertex_copy;

typedef WEIR_ARRAY(vertex_copy) copy_array;

/* Points each corner at a vertex or a copy with its normal. False when out of memory. */
static bool assign_normals(const normal_builder *builder, weir_heap *heap, copy_array *copies) {
    lattice_mesh *mesh = builder->mesh;
    for (size_t i = 0; i < mesh->vertex_count; i++)
        builder->positions[i].last_corner = WEIR_NONE;
    for (size_t corner = 0; corner < 3 * mesh->triangle_count; corner++) {
        uint32_t vertex = mesh->indices[corner], normal = builder->corners[corner];
        uint32_t *first = &mesh->attributes[vertex].normal, *newest = &builder->positions[vertex].last_corner;
        if (*first == WEIR_NO_NORMAL)
            *first = normal;
        if (*first == normal || normal == WEIR_NO_NORMAL)
            continue;
        uint32_t copy = copies->count ? *newest : WEIR_NONE;
        for (int tries = 1; copy != WEIR_NONE && copies->data[copy].normal != normal; tries++)
            copy = tries < MAX_FACETS ? copies->data[copy].next : WEIR_NONE;
        if (copy == WEIR_NONE) {
            if (!WEIR_PUSH(heap, copies, (vertex_copy){vertex, normal, *newest}))
                return false;
            copy = *newest = (uint32_t)copies->count - 1;
        }
        mesh->indices[corner] = (uint32_t)mesh->vertex_count + copy;
    }
    return true;
}

static bool append_copies(weir_scope *scope, const copy_array *copies, lattice_mesh *mesh) {
    if (copies->count && !weir_mesh_make_room(scope, mesh->vertex_count + copies->count, mesh))
        return false;
    WEIR_EACH (const vertex_copy, copy, copies) {
        mesh->points[mesh->vertex_count] = mesh->points[copy->vertex];
        mesh->attributes[mesh->vertex_count] = mesh->attributes[copy->vertex];
        mesh->attributes[mesh->vertex_count++].normal = copy->normal;
    }
    return true;
}

/* The faces have the groups by now. Returns whether any vertex has a normal of the source's. */
static bool clear_groups(lattice_mesh *mesh) {
    bool has_normals = false;
    for (weir_attributes *vertex = mesh->attributes; vertex < mesh->attributes + mesh->vertex_count; vertex++) {
        if (vertex->normal >= WEIR_SMOOTHING_OFF)
            vertex->normal = WEIR_NO_NORMAL;
        has_normals |= vertex->normal != WEIR_NO_NORMAL;
    }
    return has_normals;
}

bool weir_normals_derive(weir_scope *scope, const shaded_face *faces, const leaf_border *border,
                         lattice_mesh *mesh) {
    weir_heap *heap = scope->heap;
    normal_builder builder = {.mesh = mesh,
                              .faces = faces,
                              .border = border,
                              .positions = weir_alloc(heap, mesh->vertex_count + 1, sizeof *builder.positions),
                              .corners = weir_resize(heap, NULL, 3 * mesh->triangle_count + 1, sizeof(uint32_t)),
                              .is_curved = border != NULL};
    copy_array copies = {0};
    bool has_normals = clear_groups(mesh), ok = builder.positions && builder.corners;
    if (ok) {
        sum_faces(&builder);
        find_creased_positions(&builder);
        list_corners(&builder);
        for (size_t id = 0; id < mesh->vertex_count; id++)
            if (builder.positions[id].last_corner != WEIR_NONE)
                shade_position(&builder, id);
        ok = !builder.is_curved || assign_normals(&builder, heap, &copies);
    }
    weir_free(heap, builder.positions);
    weir_free(heap, builder.corners);
    ok = ok && append_copies(scope, &copies, mesh);
    weir_free(heap, copies.data);
    mesh->layout &= ~(uint32_t)WEIR_VERTEX_NORMAL;
    if (has_normals || builder.is_curved)
        mesh->layout |= WEIR_VERTEX_NORMAL;
    return ok;
}
