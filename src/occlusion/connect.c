/* Finds how a group's triangles are connected, and sorts its pieces into the surface, which goes on in other
 * groups, and loose detail such as railings and sills, which hides something only from very near. */
#include "occlusion/group_surface.h"

/* An open piece is taken for surface unless it is smaller than this share of a typical triangle, and any piece if
 * it has this share of the group's area. */
static const float LEAST_FRAGMENT = 1.0f / 8, LEAST_SHARE = 1.0f / 8;
/* A loose piece is left out if it is narrower than so many times the error of a simplified group, since that is
 * about a pixel wherever the group is drawn; or than this share of a group of the source's triangles. */
static const float LEAST_WIDTH_IN_ERRORS = 12, LEAST_WIDTH_OF_GROUP = 1.0f / 500;
/* The surface counts as this much wider than its widest piece. */
static const float SURFACE_WIDENING = 10;
/* Of loose pieces, the widest are kept up to so many triangles. */
enum { MOST_LOOSE_TRIANGLES = 512 };

/* Vertices that differ only in attributes become one. */
static void weld(weir_patch_scratch *work, const void *device, const weir_group *group) {
    int bits = WEIR_MIN(34 - __builtin_clz(group->vertices | 1u), WELD_BITS);
    uint32_t mask = (1u << bits) - 1;
    memset(work->weld_table, 0xff, sizeof *work->weld_table << bits);
    for (uint32_t i = 0; i < group->vertices; i++) {
        int4 at = work->positions[i] = weir_geometry_offset(device, group, i);
        uint32_t cell =
            ((uint32_t)at[0] * 0x9e3779b1u + (uint32_t)at[1] * 0x85ebca77u + (uint32_t)at[2] * 0xc2b2ae3du) >>
            (32 - bits);
        while (work->weld_table[cell] != NO_INDEX && float4_bits(work->positions[work->weld_table[cell]] != at))
            cell = (cell + 1) & mask;
        if (work->weld_table[cell] == NO_INDEX)
            work->weld_table[cell] = (uint16_t)i;
        work->welded[i] = work->weld_table[cell];
    }
    const uint16_t *indices = weir_geometry_indices(device, group);
    for (uint32_t i = 0; i < 3 * work->triangle_count; i++)
        work->corners[i] = work->welded[indices[i]];
}

/* Each vertex lists the half-edges that start there and have no twin yet. One that is missed, in a fan of very
 * many, only stays a border. */
static void pair_edges(weir_patch_scratch *work) {
    enum { MOST_SEARCHED = 16 };
    memset(work->by_vertex, 0xff, work->vertex_count * sizeof *work->by_vertex);
    for (uint32_t edge = 0; edge < 3 * work->triangle_count; edge++) {
        uint32_t from = work->corners[edge];
        uint16_t *link = &work->by_vertex[end_of(work, edge)];
        for (int left = MOST_SEARCHED; left && *link != NO_INDEX && end_of(work, *link) != from; left--)
            link = &work->next_unpaired[*link];
        if (*link != NO_INDEX && end_of(work, *link) == from) {
            work->twins[edge] = *link;
            work->twins[*link] = (uint16_t)edge;
            *link = work->next_unpaired[*link];
        } else {
            work->twins[edge] = NO_INDEX;
            work->next_unpaired[edge] = work->by_vertex[from];
            work->by_vertex[from] = (uint16_t)edge;
        }
    }
}

/* Returns the area of a typical triangle: their mean, weighted by area. */
static float find_pieces(weir_patch_scratch *work, surface_piece *whole) {
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        work->piece_of[triangle] = (uint16_t)triangle;
        for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++)
            if (work->twins[edge] < 3 * triangle)
                unite(work->piece_of, work->twins[edge] / 3u, triangle);
    }
    float squares = 0;
    *whole = (surface_piece){.low = float4_splat(HUGE_VALF)};
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        const uint16_t *corners = work->corners + 3 * triangle, *twins = work->twins + 3 * triangle;
        int4 a = work->positions[corners[0]], b = work->positions[corners[1]], c = work->positions[corners[2]];
        float4 area = with_length(0.5f * float4_cross(float4_of_ints(b - a), float4_of_ints(c - a)));
        float4 low = float4_min(float4_min(float4_of_ints(a), float4_of_ints(b)), float4_of_ints(c));
        float4 high = float4_max(float4_max(float4_of_ints(a), float4_of_ints(b)), float4_of_ints(c));
        work->areas[triangle] = area;
        squares += area[3] * area[3];
        whole->area += area[3];
        whole->low = float4_min(whole->low, low);
        whole->high = float4_max(whole->high, high);
        uint32_t root = work->piece_of[triangle] = work->piece_of[work->piece_of[triangle]];
        surface_piece *piece = &work->pieces[root];
        if (root == triangle)
            *piece = (surface_piece){.low = low, .high = high};
        piece->low = float4_min(piece->low, low);
        piece->high = float4_max(piece->high, high);
        piece->area += area[3];
        piece->triangles++;
        piece->is_open |= (twins[0] == NO_INDEX) | (twins[1] == NO_INDEX) | (twins[2] == NO_INDEX);
    }
    return whole->area > 0 ? squares / whole->area : 0;
}

static float least_loose_width(const weir_geometry_page *page, const weir_group *group,
                               const surface_piece *whole) {
    float error = group->link_count ? HUGE_VALF : 0;
    for (uint32_t i = 0; i < group->link_count; i++)
        error = fminf(error, page->links[group->first_link + i].error);
    return fmaxf(error * LEAST_WIDTH_IN_ERRORS, float4_length(whole->high - whole->low) * LEAST_WIDTH_OF_GROUP);
}

/* About that of a long box or a strip. */
static float width_of_piece(const surface_piece *piece) {
    return piece->area / fmaxf(2 * float4_length(piece->high - piece->low), 1);
}

static void choose_pieces(weir_patch_scratch *work, const weir_geometry_page *page, const weir_group *group) {
    surface_piece whole;
    float typical_area = find_pieces(work, &whole), least_width = least_loose_width(page, group, &whole);
    uint32_t loose_count = 0, loose_triangles = 0;
    float widest = 0;
    for (uint32_t root = 0; root < work->triangle_count; root++)
        if (work->piece_of[root] == root)
            widest = fmaxf(widest, width_of_piece(&work->pieces[root]));
    for (uint32_t root = 0; root < work->triangle_count; root++) {
        surface_piece *piece = &work->pieces[root];
        if (work->piece_of[root] != root)
            continue;
        float width = width_of_piece(piece);
        if (piece->area >= LEAST_SHARE * whole.area ||
            (piece->is_open && piece->area >= LEAST_FRAGMENT * typical_area))
            piece->width = widest * SURFACE_WIDENING;
        else if (width > least_width)
            work->order[loose_count++] = (weir_keyed){~weir_float_bits(width), root};
    }
    weir_sort(work->order, loose_count);
    for (uint32_t i = 0; i < loose_count && loose_triangles < MOST_LOOSE_TRIANGLES; i++) {
        surface_piece *piece = &work->pieces[work->order[i].value];
        piece->width = width_of_piece(piece);
        loose_triangles += piece->triangles;
    }
    work->kept_count = 0;
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        work->kept[work->kept_count] = (uint16_t)triangle;
        work->kept_count += width_of(work, triangle) > 0;
    }
}

void weir_surface_connect(weir_patch_scratch *work, const weir_geometry_page *page, const weir_group *group,
                          const void *device) {
    work->vertex_count = group->vertices;
    work->triangle_count = group->triangles;
    weld(work, device, group);
    pair_edges(work);
    choose_pieces(work, page, group);
}
