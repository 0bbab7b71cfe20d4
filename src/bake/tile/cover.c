#include "bake/tile/cover.h"

#include "texture/pyramid.h"

static size_t words_of(const weir_recipe *recipe) {
    return recipe->reading.image.lone ? 0 : weir_cover_row_words(recipe) * recipe->facts.height;
}

weir_status weir_cover_open(const weir_scene *scene, weir_mapping *bitmaps, weir_error *error) {
    size_t words = 0;
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures)
        words += words_of(texture->recipe);
    if (!words || scene->desc->keep_gutters)
        return WEIR_OK;
    const char *output = scene->desc->output;
    WEIR_TRY(weir_error_name(error, weir_file_map_scratch(output, words * 8, bitmaps, error), output));
    _Atomic uint64_t *next = (_Atomic uint64_t *)bitmaps->bytes;
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures) {
        texture->recipe->covered = words_of(texture->recipe) ? next : NULL;
        next += words_of(texture->recipe);
    }
    return WEIR_OK;
}

static void set_bits(_Atomic uint64_t *word, uint64_t bits) {
    if (bits & ~atomic_load_explicit(word, memory_order_relaxed))
        atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
}

/* Texels `left` to `right` of row `y`, both included. Returns a measure of the work. */
static int64_t mark_span(const weir_recipe *recipe, int64_t y, int64_t left, int64_t right) {
    uint32_t width = recipe->facts.width;
    _Atomic uint64_t *row =
        recipe->covered + weir_wrap_texel(y, recipe->facts.height, recipe->wrap[1]) * weir_cover_row_words(recipe);
    int64_t work = 1;
    /* Within each repetition, a span stays a span. */
    for (int64_t end; left <= right; left = end + 1) {
        end = WEIR_MIN(right, left + width - 1 - weir_wrap_texel(left, width, WEIR_WRAP_REPEAT));
        uint32_t a = weir_wrap_texel(left, width, recipe->wrap[0]),
                 b = weir_wrap_texel(end, width, recipe->wrap[0]);
        uint32_t low = WEIR_MIN(a, b), high = WEIR_MAX(a, b);
        for (uint32_t word = low / 64; word <= high / 64; word++, work++)
            set_bits(row + word, (word == low / 64 ? UINT64_MAX << low % 64 : UINT64_MAX) &
                                     (word == high / 64 ? UINT64_MAX >> (63 - high % 64) : UINT64_MAX));
    }
    return work;
}

/* Marks the texels whose centres lie in the triangle, and the one under its own centre, as a triangle may be a mere
 * point on a palette. Returns the work, or -1 if the triangle repeats the texture. */
static int64_t mark_triangle(const weir_recipe *recipe, const weir_material_map *map,
                             const weir_attributes *const corners[3]) {
    double at[2][3], centre[2], low = 0, high = 0;
    for (int axis = 0; axis < 2; axis++) {
        const float *row = map->transform[axis];
        double side = axis ? recipe->facts.height : recipe->facts.width, *own = at[axis];
        for (int i = 0; i < 3; i++) {
            const float *uv = corners[i]->uv[map->uv_set];
            own[i] = ((double)row[0] * uv[0] + (double)row[1] * uv[1] + row[2]) * side;
        }
        low = WEIR_MIN(WEIR_MIN(own[0], own[1]), own[2]);
        high = WEIR_MAX(WEIR_MAX(own[0], own[1]), own[2]);
        centre[axis] = (own[0] + own[1] + own[2]) / 3;
        if (!(high - low < 2 * side) || !(fabs(centre[axis]) < 0x1p40))
            return -1;
    }
    int64_t x = (int64_t)floor(centre[0]), work = mark_span(recipe, (int64_t)floor(centre[1]), x, x);
    for (int64_t y = (int64_t)ceil(low - 0.5); (double)y + 0.5 <= high; y++) {
        double line = (double)y + 0.5, left = INFINITY, right = -INFINITY;
        for (int i = 0, j = 2; i < 3; j = i++) {
            double from = at[1][i], to = at[1][j];
            if (from == to || line < WEIR_MIN(from, to) || line > WEIR_MAX(from, to))
                continue;
            double crossing = at[0][i] + (at[0][j] - at[0][i]) * (line - from) / (to - from);
            left = WEIR_MIN(left, crossing);
            right = WEIR_MAX(right, crossing);
        }
        /* The slack keeps rounding from opening a crack along an edge that two triangles share. */
        if (left <= right)
            work += mark_span(recipe, y, (int64_t)ceil(left - 0.500001), (int64_t)floor(right - 0.499999));
    }
    return work;
}

static const weir_material_map *maps_of(const weir_scene *scene, const weir_scene_mesh *mesh, uint32_t material) {
    return scene->materials.data[scene->mesh_materials.data[mesh->first_material + material]].maps;
}

static weir_recipe *atlas_of(const weir_scene *scene, const weir_material_map *map) {
    weir_recipe *recipe = map->texture ? scene->textures.data[map->texture - 1].recipe : NULL;
    return recipe && recipe->covered ? recipe : NULL;
}

/* `work` is by material and map. It bounds the time: triangles that overlap so much do not make an atlas. */
static void mark_mesh(const weir_scene *scene, const weir_scene_mesh *mesh, const weir_source_mesh *loaded,
                      uint64_t *work) {
    for (const uint32_t *index = loaded->indices; index < loaded->indices + 3 * loaded->triangle_count;
         index += 3) {
        const weir_attributes *corners[3] = {&loaded->attributes[index[0]], &loaded->attributes[index[1]],
                                             &loaded->attributes[index[2]]};
        uint32_t material = corners[corners[1]->material == corners[2]->material]->material;
        const weir_material_map *maps = maps_of(scene, mesh, material);
        for (size_t kind = 0; kind < WEIR_MAP_COUNT; kind++) {
            weir_recipe *recipe = atlas_of(scene, &maps[kind]);
            uint64_t *spent = &work[(size_t)material * WEIR_MAP_COUNT + kind];
            if (!recipe || *spent == UINT64_MAX)
                continue;
            int64_t more = mark_triangle(recipe, &maps[kind], corners);
            *spent += (uint64_t)more;
            if (more < 0 || *spent > 256 * (words_of(recipe) + loaded->triangle_count)) {
                *spent = UINT64_MAX;
                recipe->tiled = true;
            }
        }
    }
}

weir_status weir_cover_add(const weir_scene *scene, const weir_scene_mesh *mesh, weir_error *error) {
    bool wanted = false;
    for (uint32_t i = 0; i < mesh->material_count * WEIR_MAP_COUNT; i++)
        wanted |= atlas_of(scene, maps_of(scene, mesh, i / WEIR_MAP_COUNT) + i % WEIR_MAP_COUNT) != NULL;
    if (!wanted)
        return WEIR_OK;
    weir_scope memory = {.heap = scene->memory.heap};
    weir_source_mesh loaded;
    uint64_t *work = WEIR_NEW(&memory, uint64_t, (size_t)mesh->material_count * WEIR_MAP_COUNT);
    weir_status status = work ? mesh->load(mesh, &memory, &loaded, error) : WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK)
        mark_mesh(scene, mesh, &loaded, work);
    weir_scope_free(&memory);
    return weir_error_name(error, status, mesh->file);
}

static bool has_gutters(const weir_recipe *recipe) {
    size_t row_words = weir_cover_row_words(recipe);
    uint64_t last = UINT64_MAX >> (64 * row_words - recipe->facts.width);
    for (size_t i = 0; i < words_of(recipe); i++)
        if (recipe->covered[i] != ((i + 1) % row_words ? UINT64_MAX : last))
            return true;
    return false;
}

void weir_cover_finish(const weir_scene *scene) {
    WEIR_EACH (const weir_scene_texture, texture, &scene->textures)
        if (texture->recipe->covered && (texture->recipe->tiled || !has_gutters(texture->recipe)))
            texture->recipe->covered = NULL;
}
