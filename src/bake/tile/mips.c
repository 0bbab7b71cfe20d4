/* A streaming mip generator. Each level keeps a ring of its latest rows. The work goes in steps, and each step runs
 * in parallel all that the rows so far allow: decoding the next band, downsampling rows into the next level, and
 * visiting finished tiles. Decoding is serial, and so overlaps the rest.
 *
 * Beside its texels, a row may have planes of floats that are filtered with it: which texels lie on UV charts, and
 * the normals that widen a roughness map (see mip_levels.h). An alpha-tested texture is read twice. The first pass
 * only counts each level's alphas, so that the second can scale them to let the same share of texels pass the
 * cutoff.
 *
 * The maps of a material go through the steps together. A smaller one is read only as fast as the first makes its
 * level of that size, so that all have the same rows at hand. */
#include "bake/image/downsample.h"
#include "bake/image/udim.h"
#include "bake/tile/mip_levels.h"

enum { TEXELS_PER_TASK = 1 << 15, NORMAL_STRIP_ROWS = 16 };

typedef struct mip_task {
    enum { DECODE, FILL_PLANES, DOWNSAMPLE, VISIT } kind;
    uint32_t map; /* which builder's it is */
    uint32_t level;
    uint32_t first, count; /* rows, or for VISIT tiles of `tile_row` */
    uint32_t tile_row;
} mip_task;

/* A roughness map's normal map, read in step with it. */
typedef struct normal_reader {
    weir_decoder decoder;
    uint32_t *strip; /* the latest NORMAL_STRIP_ROWS rows */
    uint32_t rows_read;
    float *axes[3];    /* X, Y and Z of one row's unit normals */
    uint32_t *columns; /* for each column of the roughness map, the first of the normal map under it */
} normal_reader;

typedef struct mip_builder {
    weir_mips mips;
    struct mip_run *run;
    uint32_t map;
    weir_decoder decoder;
    normal_reader normals;
} mip_builder;

typedef struct mip_run {
    weir_mips_desc desc;
    weir_scope memory;
    WEIR_ARRAY(mip_task) tasks;
    bool counting_alphas; /* this is a pass that only fills one map's alpha histograms */
    uint32_t count;
    mip_builder builders[];
} mip_run;

static uint32_t rows_held(uint32_t height) {
    return WEIR_MIN(height, HEAD_ROWS + RING_ROWS);
}

static uint32_t plane_count(const weir_recipe *recipe) {
    if (recipe->reading.floats)
        return 0;
    if (recipe->use.normals)
        return PLANES_WITH_NORMALS;
    return recipe->covered || recipe->facts.sparse ? 1 : 0;
}

/* A decoder's own buffers, for a TIFF's tiles or an EXR's blocks, come to some hundreds of rows. A texel of
 * more than 8 bits a channel may be held there as four floats. */
static uint64_t decoder_memory(const weir_image_facts *facts) {
    return facts->extra_bytes +
           (uint64_t)facts->width * WEIR_MIN(facts->height, WEIR_DECODER_BASE_ROWS) * (facts->deep ? 16 : 4);
}

uint64_t weir_mips_memory(const weir_recipe *recipe) {
    uint64_t width = recipe->facts.width;
    uint64_t texels = 0;
    for (uint32_t level = 0; level < WEIR_MAX_LEVELS; level++)
        texels += (width >> level) * rows_held(weir_level_side(recipe->facts.height, level));
    uint64_t bytes =
        texels * 4 * (weir_texel_words(&recipe->reading) + plane_count(recipe)) + decoder_memory(&recipe->facts);
    if (recipe->facts.blocks)
        bytes += texels / 2; /* a byte for each texel of the first level */
    if (recipe->use.normals)
        bytes += decoder_memory(&recipe->use.normals->facts);
    return bytes;
}

/* Some rows are enough: an image that differs only between them is much the same. */
static void add_to_fingerprint(const weir_recipe *recipe, weir_rows rows) {
    enum { SPACING = 16, MOST_WHOLE_ROWS = 256 };
    size_t bytes = (size_t)recipe->facts.width * (recipe->reading.floats ? 4 * sizeof(float) : sizeof(uint32_t));
    if (!rows.first)
        *recipe->fingerprint = 0;
    for (uint32_t y = rows.first; y < rows.first + rows.count; y++)
        if (y % SPACING == 0 || recipe->facts.height <= MOST_WHOLE_ROWS)
            *recipe->fingerprint += weir_hash_bytes(y, rows.texels + (y - rows.first) * rows.stride, bytes).low;
}

static weir_status decode_rows(mip_builder *builder, mip_task task, weir_error *error) {
    const mip_level *level = builder->mips.levels;
    const char *label = builder->decoder.reading.image.label;
    for (uint32_t y = task.first, end = y + task.count; y < end;) {
        uint32_t rows_to_ring_end = HEAD_ROWS + RING_ROWS - (uint32_t)ring_position(y);
        weir_rows rows = {.first = y,
                          .count = WEIR_MIN(end - y, rows_to_ring_end),
                          .texels = level_row(level, y),
                          .stride = level->stride,
                          .blocks = builder->mips.blocks ? source_block_row(&builder->mips, y) : NULL};
        WEIR_TRY(weir_error_name(error, weir_decoder_read(&builder->decoder, rows, error), label));
        if (builder->mips.recipe->fingerprint)
            add_to_fingerprint(builder->mips.recipe, rows);
        y += rows.count;
    }
    uint64_t progress = builder->run->counting_alphas ? 0 : (uint64_t)task.count * level->width;
    return weir_parallel_advance(builder->run->desc.parallel, progress, error);
}

/* 1 for each texel of a row that triangles cover, and 0 for gutters and missing UDIM tiles. */
static void fill_coverage(const mip_builder *builder, uint32_t y, float *coverage) {
    const weir_recipe *recipe = builder->mips.recipe;
    const weir_image_facts *facts = &recipe->facts;
    const _Atomic uint64_t *words = recipe->covered ? weir_uv_coverage_row(recipe, y) : NULL;
    for (uint32_t x = 0; x < facts->width; x += 64) {
        uint64_t word = words ? atomic_load_explicit(words + x / 64, memory_order_relaxed) : UINT64_MAX;
        for (uint32_t i = 0; i < WEIR_MIN(facts->width - x, 64); i++)
            coverage[x + i] = (float)(int)(word >> i & 1);
    }
    for (uint32_t column = 0; facts->sparse && column < facts->tiles[0]; column++) {
        size_t side = facts->width / facts->tiles[0];
        if (!weir_udim_has(&builder->decoder, column, y / (facts->height / facts->tiles[1])))
            memset(coverage + column * side, 0, side * sizeof *coverage);
    }
}

/* The mean of the normals under each texel of a row, or the nearest where the normal map is the smaller. */
static weir_status fill_normals(mip_builder *builder, uint32_t y, weir_error *error) {
    normal_reader *normals = &builder->normals;
    const mip_level *level = builder->mips.levels;
    uint32_t width = normals->decoder.facts.width, height = normals->decoder.facts.height;
    uint32_t top = (uint32_t)((uint64_t)y * height / level->height);
    uint32_t bottom = WEIR_MAX((uint32_t)((y + 1ull) * height / level->height), top + 1);
    size_t stride = weir_round_up(width, WEIR_NORMAL_ROW_ALIGNMENT);
    const float *coverage = level_plane(level, y, PLANE_COVERAGE);
    memset(level_plane(level, y, PLANE_NORMAL), 0, 3 * sizeof(float) * level->width);
    for (uint32_t row = top; row < bottom; row++) {
        if (row == normals->rows_read) {
            weir_rows rows = {row, WEIR_MIN(height - row, NORMAL_STRIP_ROWS), normals->strip, stride, NULL};
            WEIR_TRY(weir_decoder_read(&normals->decoder, rows, error));
            normals->rows_read += rows.count;
        }
        const uint32_t *stored = normals->strip + row % NORMAL_STRIP_ROWS * stride;
        float scale = builder->mips.recipe->use.normal_scale;
        WEIR_KERNEL_PICK(weir_decode_normals, normals->decoder.reading.simd)(stored, width, scale, normals->axes);
        float *sums = level_plane(level, y, PLANE_NORMAL);
        for (size_t x = 0; x < level->width; x++) {
            uint32_t left = normals->columns[x];
            uint32_t right = WEIR_MAX(normals->columns[x + 1], left + 1);
            float weight = coverage[x] / ((float)(right - left) * (float)(bottom - top));
            for (; left < right; left++)
                for (size_t axis = 0; axis < 3; axis++)
                    sums[axis * level->width + x] += normals->axes[axis][left] * weight;
        }
    }
    return WEIR_OK;
}

static weir_status fill_planes(mip_builder *builder, mip_task task, weir_error *error) {
    const weir_recipe *normals = builder->mips.recipe->use.normals;
    for (uint32_t y = task.first; y < task.first + task.count; y++) {
        fill_coverage(builder, y, level_plane(&builder->mips.levels[0], y, PLANE_COVERAGE));
        if (normals)
            WEIR_TRY(weir_error_name(error, fill_normals(builder, y, error), normals->reading.image.label));
    }
    return WEIR_OK;
}

static void downsample_rows(const weir_mips *mips, mip_task task) {
    const weir_recipe *recipe = mips->recipe;
    const mip_level *from = &mips->levels[task.level - 1], *to = &mips->levels[task.level];
    for (uint32_t y = task.first; y < task.first + task.count; y++) {
        weir_downsample_input input = {
            .width = from->width,
            .height = from->height,
            .planes = mips->planes,
            .y = y,
            .counts_gutters = task.level <= recipe->padded_levels,
            .meaning = recipe->reading.floats && !recipe->reading.raw ? WEIR_MEANING_DATA : recipe->meaning,
            .floats = recipe->reading.floats,
            .squares = recipe->reading.raw && recipe->reading.color && !recipe->linear && !recipe->shows_extremes,
            .skips_voids = recipe->reading.raw && (recipe->shows_extremes || recipe->facts.samples.has_nodata)};
        for (uint32_t tap = 0; tap < weir_downsample_taps(from->height); tap++)
            input.rows[tap] = level_row(from, 2 * y + tap);
        WEIR_KERNEL_PICK(weir_downsample_row, mips->recipe->reading.simd)(&input, level_row(to, y));
    }
}

static weir_status visit_tiles(mip_builder *builder, mip_task task, uint32_t thread, weir_error *error) {
    const mip_run *run = builder->run;
    weir_tile first = {task.level, task.first, task.tile_row};
    if (run->counting_alphas) {
        weir_mips_count_alphas(&builder->mips, first, task.count);
        return WEIR_OK;
    }
    const weir_mips *all[WEIR_JOINT_MAPS] = {0};
    for (uint32_t map = 0; map < run->count; map++)
        all[map] = &run->builders[map].mips;
    return run->desc.visit(run->desc.user, all, first, task.count, thread, error);
}

static weir_status run_task(void *context, size_t index, uint32_t thread, weir_error *error) {
    mip_run *run = context;
    mip_task task = run->tasks.data[index];
    mip_builder *builder = &run->builders[task.map];
    if (task.kind == DECODE)
        return decode_rows(builder, task, error);
    if (task.kind == FILL_PLANES)
        return fill_planes(builder, task, error);
    if (task.kind == VISIT)
        return visit_tiles(builder, task, thread, error);
    downsample_rows(&builder->mips, task);
    return WEIR_OK;
}

/* Splits `all` into tasks of at most `max_count` rows or tiles. False when out of memory. */
static bool add_tasks(mip_builder *builder, mip_task all, uint32_t max_count) {
    all.map = builder->map;
    for (uint32_t end = all.first + all.count; all.first < end; all.first += max_count) {
        all.count = WEIR_MIN(end - all.first, max_count);
        if (!WEIR_PUSH(builder->run->memory.heap, &builder->run->tasks, all))
            return false;
    }
    return true;
}

/* Each band that is decoded completes one row of tiles, so that every step has work for the other threads. */
static bool plan_decoding(mip_builder *builder, const mip_builder *leader) {
    mip_level *level = &builder->mips.levels[0];
    if (builder == leader)
        level->rows_planned =
            WEIR_MIN(level->rows_done ? level->rows_done + WEIR_PAGE_CONTENT : HEAD_ROWS, level->height);
    else
        level->rows_planned =
            leader->mips.levels[leader->mips.level_count - builder->mips.level_count].rows_planned;
    mip_task band = {.kind = DECODE, .first = level->rows_done, .count = level->rows_planned - level->rows_done};
    if (!add_tasks(builder, band, HEAD_ROWS))
        return false;
    band.kind = FILL_PLANES;
    return !builder->mips.planes || add_tasks(builder, band, HEAD_ROWS);
}

/* Every row whose taps in the level before are all done. */
static bool plan_downsampling(mip_builder *builder, uint32_t number) {
    const mip_level *from = &builder->mips.levels[number - 1];
    mip_level *level = &builder->mips.levels[number];
    uint32_t taps = weir_downsample_taps(from->height);
    level->rows_planned = from->rows_done < taps ? 0 : (from->rows_done - taps) / 2 + 1;
    mip_task rows = {.kind = DOWNSAMPLE,
                     .level = number,
                     .first = level->rows_done,
                     .count = level->rows_planned - level->rows_done};
    return add_tasks(builder, rows, TEXELS_PER_TASK / level->width + 1);
}

/* Every row of tiles whose rows and margins are done. The first goes last, as its top border may wrap to the
 * level's bottom. */
static bool plan_tiles(mip_builder *builder, uint32_t number) {
    mip_level *level = &builder->mips.levels[number];
    uint32_t across = weir_level_pages(level->width, 0), down = weir_level_pages(level->height, 0);
    for (; level->next_tile_row <= down; level->next_tile_row++) {
        if (level->rows_done < WEIR_MIN(level->next_tile_row * WEIR_PAGE_CONTENT + HEAD_ROWS, level->height))
            break;
        if (!add_tasks(builder, (mip_task){VISIT, 0, number, 0, across, level->next_tile_row % down},
                       WEIR_TILES_PER_VISIT))
            return false;
    }
    return true;
}

/* False when out of memory. */
static bool plan_step(mip_builder *first, const mip_builder *end) {
    bool planned = true;
    for (mip_builder *builder = first; builder < end; builder++) {
        planned &= plan_decoding(builder, first);
        for (uint32_t number = 1; number < builder->mips.level_count; number++)
            planned &= plan_downsampling(builder, number);
    }
    for (uint32_t number = 0; number < first->mips.level_count; number++)
        planned &= plan_tiles(first, number);
    return planned;
}

static weir_status open_normals(mip_builder *builder, weir_error *error) {
    normal_reader *normals = &builder->normals;
    weir_recipe recipe = *builder->mips.recipe->use.normals;
    recipe.reading.floats = recipe.reading.raw = false;
    normals->rows_read = 0;
    return weir_recipe_open(&recipe, &normals->decoder, error);
}

static weir_status run_steps(mip_builder *first, const mip_builder *end, uint32_t thread, weir_error *error) {
    mip_run *run = first->run;
    for (mip_builder *builder = first; builder < end; builder++) {
        WEIR_TRY(weir_recipe_open(builder->mips.recipe, &builder->decoder, error));
        if (builder->mips.planes == PLANES_WITH_NORMALS)
            WEIR_TRY(open_normals(builder, error));
        for (uint32_t number = 0; number < builder->mips.level_count; number++) {
            builder->mips.levels[number].rows_done = 0;
            builder->mips.levels[number].next_tile_row = 1;
        }
    }
    for (;;) {
        run->tasks.count = 0;
        if (!plan_step(first, end))
            return WEIR_OUT_OF_MEMORY(error);
        if (!run->tasks.count)
            return WEIR_OK;
        WEIR_TRY(weir_parallel_for(run->desc.parallel, thread, run->tasks.count, run_task, run, error));
        for (mip_builder *builder = first; builder < end; builder++)
            for (uint32_t number = 0; number < builder->mips.level_count; number++)
                builder->mips.levels[number].rows_done = builder->mips.levels[number].rows_planned;
    }
}

static void allocate_normals(mip_builder *builder, const weir_recipe *recipe) {
    normal_reader *normals = &builder->normals;
    weir_scope *memory = &builder->run->memory;
    uint32_t width = builder->mips.levels[0].width;
    size_t stride = weir_round_up(recipe->facts.width, WEIR_NORMAL_ROW_ALIGNMENT);
    normals->strip = WEIR_NEW(memory, uint32_t, stride * NORMAL_STRIP_ROWS);
    normals->columns = WEIR_NEW(memory, uint32_t, width + 1);
    for (int axis = 0; axis < 3; axis++)
        normals->axes[axis] = WEIR_NEW(memory, float, stride);
    for (uint64_t x = 0; normals->columns && x <= width; x++)
        normals->columns[x] = (uint32_t)(x * recipe->facts.width / width);
}

static void allocate_levels(mip_builder *builder, const weir_recipe *recipe) {
    weir_mips *mips = &builder->mips;
    weir_scope *memory = &builder->run->memory;
    mips->recipe = recipe;
    uint32_t width = recipe->facts.width, height = recipe->facts.height;
    mips->planes = plane_count(recipe);
    mips->level_count = weir_pyramid_of(width, height).levels;
    for (uint32_t number = 0; number < mips->level_count; number++) {
        mip_level *level = &mips->levels[number];
        level->width = weir_level_side(width, number);
        level->height = weir_level_side(height, number);
        level->stride = (size_t)level->width * (weir_texel_words(&recipe->reading) + mips->planes);
        level->texels = WEIR_NEW(memory, uint32_t, level->stride * rows_held(level->height));
    }
    if (builder->run->desc.keep_blocks)
        mips->blocks = WEIR_NEW(memory, uint8_t, weir_round_up(width, 4) * weir_round_up(rows_held(height), 4));
    if (mips->planes == PLANES_WITH_NORMALS)
        allocate_normals(builder, recipe->use.normals);
}

static weir_status build_levels(mip_run *run, uint32_t thread, weir_error *error) {
    mip_builder *end = run->builders + run->count;
    for (uint32_t map = 0; map < run->count; map++) {
        run->builders[map].run = run;
        run->builders[map].map = map;
        allocate_levels(&run->builders[map], run->desc.recipes[map]);
    }
    if (run->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    run->counting_alphas = true;
    for (mip_builder *builder = run->builders; builder < end; builder++) {
        const weir_recipe *recipe = builder->mips.recipe;
        if (recipe->use.cutoff > 0 && recipe->meaning == WEIR_MEANING_COLOR && !recipe->reading.floats) {
            WEIR_TRY(run_steps(builder, builder + 1, thread, error));
            weir_mips_choose_alpha_thresholds(&builder->mips);
        }
    }
    run->counting_alphas = false;
    return run_steps(run->builders, end, thread, error);
}

weir_status weir_mips_run(const weir_mips_desc *desc, uint32_t thread, weir_error *error) {
    weir_heap *heap = desc->recipes[0]->reading.heap;
    uint32_t count = 1;
    while (count < WEIR_JOINT_MAPS && desc->recipes[count])
        count++;
    mip_run *run = weir_alloc(heap, 1, sizeof *run + count * sizeof(mip_builder));
    if (!run)
        return WEIR_OUT_OF_MEMORY(error);
    run->desc = *desc;
    run->memory.heap = heap;
    run->count = count;
    weir_status status = build_levels(run, thread, error);
    for (uint32_t map = 0; map < count; map++) {
        weir_decoder_close(&run->builders[map].decoder);
        weir_decoder_close(&run->builders[map].normals.decoder);
    }
    weir_scope_free(&run->memory);
    weir_free(heap, run->tasks.data);
    weir_free(heap, run);
    return status;
}
