/* A scanline rasteriser in UV space, which sets a bit for each texel that a triangle covers. Meshes run in
 * parallel, so the bits are set atomically. */
#include "bake/tile/uv_coverage.h"

#include "bake/core/batches.h"
#include "texture/pyramid.h"

static size_t bitmap_words(const weir_recipe *recipe) {
    return recipe->reading.image.standalone ? 0 : weir_uv_coverage_row_words(recipe) * recipe->facts.height;
}

weir_status weir_uv_coverage_open(weir_scene *scene, weir_bounded_mapping *bitmaps, weir_error *error) {
    size_t words = 0;
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures)
        words += bitmap_words(texture->recipe);
    if (!words || scene->desc->keep_gutters)
        return WEIR_OK;
    const char *output = scene->desc->output;
    WEIR_TRY(weir_error_name(error, weir_file_map_scratch(output, words * 8, &bitmaps->mapping, error), output));
    bitmaps->touched = WEIR_NEW(&scene->memory, atomic_bool, weir_window_count(words * 8));
    if (!bitmaps->touched)
        return WEIR_OUT_OF_MEMORY(error);
    _Atomic uint64_t *next = (_Atomic uint64_t *)bitmaps->mapping.bytes;
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures) {
        texture->recipe->covered = bitmap_words(texture->recipe) ? next : NULL;
        texture->recipe->bitmaps = bitmaps;
        next += bitmap_words(texture->recipe);
    }
    return WEIR_OK;
}

static void set_bits(_Atomic uint64_t *word, uint64_t bits) {
    if (bits & ~atomic_load_explicit(word, memory_order_relaxed))
        atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
}

/* Texels `left` to `right` of row `y`, both included. Returns a measure of the work. */
static int64_t fill_span(const weir_recipe *recipe, int64_t y, int64_t left, int64_t right) {
    uint32_t width = recipe->facts.width;
    _Atomic uint64_t *row = weir_uv_coverage_row(recipe, weir_wrap_texel(y, recipe->facts.height, recipe->wrap[1]));
    int64_t work = 1;
    /* The span is split where the texture repeats, as each piece stays contiguous under any wrap mode. */
    while (left <= right) {
        int64_t end = WEIR_MIN(right, left + width - 1 - weir_wrap_texel(left, width, WEIR_WRAP_REPEAT));
        uint32_t from = weir_wrap_texel(left, width, recipe->wrap[0]);
        uint32_t to = weir_wrap_texel(end, width, recipe->wrap[0]);
        uint32_t low = WEIR_MIN(from, to), high = WEIR_MAX(from, to);
        for (uint32_t word = low / 64; word <= high / 64; word++, work++) {
            uint64_t bits = UINT64_MAX;
            if (word == low / 64)
                bits &= UINT64_MAX << low % 64;
            if (word == high / 64)
                bits &= UINT64_MAX >> (63 - high % 64);
            set_bits(row + word, bits);
        }
        left = end + 1;
    }
    return work;
}

/* A triangle in texels. Each array is indexed by axis first. */
typedef struct uv_triangle {
    double corners[2][3];
    double low[2], high[2], centre[2];
} uv_triangle;

/* False if the triangle spans two repetitions of the texture or more, or lies too far out to rasterise. */
static bool to_texel_space(const weir_recipe *recipe, const weir_material_map *map,
                           const weir_attributes *const corners[3], uv_triangle *triangle) {
    for (int axis = 0; axis < 2; axis++) {
        const float *row = map->transform[axis];
        double side = axis ? recipe->facts.height : recipe->facts.width;
        double *at = triangle->corners[axis];
        for (int i = 0; i < 3; i++) {
            const float *uv = corners[i]->uv[map->uv_set];
            at[i] = ((double)row[0] * uv[0] + (double)row[1] * uv[1] + row[2]) * side;
        }
        triangle->low[axis] = WEIR_MIN(WEIR_MIN(at[0], at[1]), at[2]);
        triangle->high[axis] = WEIR_MAX(WEIR_MAX(at[0], at[1]), at[2]);
        triangle->centre[axis] = (at[0] + at[1] + at[2]) / 3;
        if (!(triangle->high[axis] - triangle->low[axis] < 2 * side) || !(fabs(triangle->centre[axis]) < 0x1p40))
            return false;
    }
    return true;
}

/* Covers the texels whose centres lie in the triangle, and the one under its centroid, as a triangle may be a
 * single point on a colour palette. Returns a measure of the work. */
static int64_t rasterize_triangle(const weir_recipe *recipe, const uv_triangle *triangle) {
    const double *xs = triangle->corners[0], *ys = triangle->corners[1];
    int64_t centre_x = (int64_t)floor(triangle->centre[0]);
    int64_t work = fill_span(recipe, (int64_t)floor(triangle->centre[1]), centre_x, centre_x);
    for (int64_t y = (int64_t)ceil(triangle->low[1] - 0.5); (double)y + 0.5 <= triangle->high[1]; y++) {
        double line = (double)y + 0.5;
        double left = INFINITY, right = -INFINITY;
        for (int i = 0, j = 2; i < 3; j = i++) {
            double from = ys[i], to = ys[j];
            if (from == to || line < WEIR_MIN(from, to) || line > WEIR_MAX(from, to))
                continue;
            double crossing = xs[i] + (xs[j] - xs[i]) * (line - from) / (to - from);
            left = WEIR_MIN(left, crossing);
            right = WEIR_MAX(right, crossing);
        }
        /* The slack keeps rounding from opening a crack along an edge that two triangles share. */
        if (left <= right)
            work += fill_span(recipe, y, (int64_t)ceil(left - 0.500001), (int64_t)floor(right - 0.499999));
    }
    return work;
}

static const weir_material_map *map_in_mesh(const weir_scene *scene, const weir_scene_mesh *mesh, size_t material,
                                            size_t kind) {
    return weir_map_of(&scene->materials.data[scene->mesh_materials.data[mesh->first_material + material]], kind);
}

static weir_recipe *possible_atlas(const weir_scene *scene, const weir_material_map *map) {
    weir_recipe *recipe = map->texture ? scene->textures.data[map->texture - 1].recipe : NULL;
    return recipe && recipe->covered ? recipe : NULL;
}

typedef struct mesh_rasterizer {
    const weir_scene *scene;
    const weir_scene_mesh *mesh;
    _Atomic uint64_t *work; /* by material and map: the effort spent on the batches that are done */
} mesh_rasterizer;

/* The limit bounds the time: triangles that overlap so much do not form an atlas. Whether a map's whole sum passes
 * it does not depend on the order of the batches. */
static void check_overdraw(const mesh_rasterizer *state, weir_recipe *recipe, uint64_t work) {
    enum { MAX_OVERDRAW = 256 };
    if (work > MAX_OVERDRAW * (bitmap_words(recipe) + state->mesh->triangles))
        recipe->tiled = true;
}

static weir_status rasterize_batch(void *context, size_t batch, weir_source_mesh *loaded, weir_scope *scope,
                                   weir_error *error) {
    (void)batch;
    const mesh_rasterizer *state = context;
    size_t map_count = (size_t)state->mesh->material_count * WEIR_ALL_MAPS;
    uint64_t *work = WEIR_NEW(scope, uint64_t, map_count);
    if (!work)
        return WEIR_OUT_OF_MEMORY(error);
    for (const uint32_t *index = loaded->indices; index < loaded->indices + 3 * loaded->triangle_count;
         index += 3) {
        const weir_attributes *corners[3] = {&loaded->attributes[index[0]], &loaded->attributes[index[1]],
                                             &loaded->attributes[index[2]]};
        /* The material of most corners, or of the first if all differ. */
        uint32_t material =
            corners[1]->material == corners[2]->material ? corners[1]->material : corners[0]->material;
        for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            const weir_material_map *map = map_in_mesh(state->scene, state->mesh, material, kind);
            weir_recipe *recipe = possible_atlas(state->scene, map);
            uint64_t *spent = &work[(size_t)material * WEIR_ALL_MAPS + kind];
            uv_triangle triangle;
            if (!recipe || recipe->tiled)
                continue;
            if (to_texel_space(recipe, map, corners, &triangle))
                *spent += (uint64_t)rasterize_triangle(recipe, &triangle);
            else
                recipe->tiled = true;
            check_overdraw(state, recipe, *spent);
        }
    }
    for (size_t i = 0; i < map_count; i++) {
        const weir_material_map *map = map_in_mesh(state->scene, state->mesh, i / WEIR_ALL_MAPS, i % WEIR_ALL_MAPS);
        if (work[i])
            check_overdraw(state, possible_atlas(state->scene, map),
                           atomic_fetch_add(&state->work[i], work[i]) + work[i]);
    }
    return WEIR_OK;
}

bool weir_uv_coverage_wants(const weir_scene *scene, const weir_scene_mesh *mesh) {
    for (uint32_t material = 0; material < mesh->material_count; material++)
        for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++)
            if (possible_atlas(scene, map_in_mesh(scene, mesh, material, kind)))
                return true;
    return false;
}

static weir_status rasterize_whole(mesh_rasterizer *state, weir_scope *scope, weir_error *error) {
    weir_source_mesh loaded;
    WEIR_TRY(weir_error_name(error, state->mesh->load(state->mesh, scope, &loaded, error), state->mesh->file));
    return rasterize_batch(state, 0, &loaded, scope, error);
}

static weir_status rasterize_in_batches(weir_baker *baker, uint32_t thread, mesh_rasterizer *state,
                                        uint64_t batch_bytes, weir_error *error) {
    weir_batch_reader reader;
    weir_status status = weir_batches_open(state->mesh, &baker->heap, &reader, error);
    if (status == WEIR_OK)
        status = weir_batches_visit(baker, thread, &reader, batch_bytes, rasterize_batch, state, error);
    weir_batches_close(&reader);
    return status;
}

weir_status weir_uv_coverage_add(weir_baker *baker, uint32_t thread, const weir_scene *scene,
                                 const weir_scene_mesh *mesh, uint64_t batch_bytes, weir_error *error) {
    weir_scope memory = {.heap = &baker->heap};
    mesh_rasterizer state = {scene, mesh,
                             WEIR_NEW(&memory, _Atomic uint64_t, (size_t)mesh->material_count *WEIR_ALL_MAPS)};
    if (!state.work)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = batch_bytes ? rasterize_in_batches(baker, thread, &state, batch_bytes, error)
                                     : rasterize_whole(&state, &memory, error);
    weir_scope_free(&memory);
    return status;
}

static bool has_gutters(const weir_recipe *recipe) {
    size_t row_words = weir_uv_coverage_row_words(recipe);
    uint64_t full_last_word = UINT64_MAX >> (64 * row_words - recipe->facts.width);
    for (size_t y = 0; y < recipe->facts.height; y++) {
        const _Atomic uint64_t *row = weir_uv_coverage_row(recipe, y);
        for (size_t i = 0; i < row_words; i++)
            if (row[i] != (i + 1 == row_words ? full_last_word : UINT64_MAX))
                return true;
    }
    return false;
}

void weir_uv_coverage_finish(const weir_scene *scene) {
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures)
        if (texture->recipe->covered && (texture->recipe->tiled || !has_gutters(texture->recipe)))
            texture->recipe->covered = NULL;
}
