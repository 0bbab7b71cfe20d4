/* Finds the pages that their parent predicts, so that they need be neither stored nor loaded. A page is made before
 * its parent, so the parent is imitated from the page's own texels, and each correction that the real one gets is
 * ruled out or measured. */
#include "bake/joint/statistics.h"
#include "bake/tile/mip_levels.h"

/* In any channel: the mean squared error, and that of any texel. */
typedef struct tolerance {
    double mean;
    uint32_t largest;
} tolerance;

/* An image that is looked at by itself loses no more than it would to BC7. Nor do normals, whose grain would
 * otherwise come and go from page to page in a highlight. */
static tolerance tolerance_of(const weir_recipe *recipe) {
    return recipe->reading.image.standalone || recipe->meaning == WEIR_MEANING_NORMAL ? (tolerance){0.25, 2}
                                                                                      : (tolerance){1, 8};
}

static bool is_smooth(const weir_recipe *recipe, const uint32_t *texels, uint32_t width, uint32_t height,
                      double slack) {
    uint32_t predicted[WEIR_MOST_MEASURED_SIDE * WEIR_MOST_MEASURED_SIDE];
    WEIR_KERNEL_PICK(weir_halve_and_double, recipe->reading.simd)(texels, width, height, predicted);
    weir_comparison comparison = {texels, predicted, width, height, .skips_clear = false};
    weir_differences found = WEIR_KERNEL_PICK(weir_compare_texels, recipe->reading.simd)(&comparison);
    tolerance allowed = tolerance_of(recipe);
    bool smooth = found.largest <= allowed.largest;
    for (int c = 0; c < 4; c++)
        smooth &= (double)found.squares[c] <= slack * allowed.mean * (width - 4) * (height - 4);
    return smooth;
}

/* Levels of a mask scale every alpha but these two. */
static bool is_solid_or_clear(const uint32_t *texels, size_t count) {
    uint32_t all = UINT32_MAX, any = 0;
    for (size_t i = 0; i < count; i++) {
        all &= texels[i];
        any |= texels[i];
    }
    return all >> 24 == 255 || any >> 24 == 0;
}

/* Whether the parent takes in too little more of the normals' variance to show. It looks at a sixteenth of that. */
static bool keeps_roughness(const weir_mips *mips, weir_mip_region region, const uint32_t *texels) {
    const mip_level *level = &mips->levels[region.level];
    const weir_recipe *recipe = mips->recipe;
    double squares = 0, count = 0;
    for (uint32_t row = WEIR_PAGE_BORDER; row + WEIR_PAGE_BORDER < region.height; row += 8) {
        for (uint32_t column = WEIR_PAGE_BORDER; column + WEIR_PAGE_BORDER < region.width; column += 8) {
            uint32_t x = WEIR_MIN((uint32_t)region.left + column, level->width - 1);
            uint32_t y = WEIR_MIN((uint32_t)region.top + row, level->height - 1);
            float sums[PLANES_WITH_NORMALS] = {0};
            for (uint32_t i = 0; i < 4 * PLANES_WITH_NORMALS; i++)
                sums[i / 4] += level_plane(level, WEIR_MIN(y + i / 2 % 2, level->height - 1),
                                           PLANE_COVERAGE + i / 4)[WEIR_MIN(x + i % 2, level->width - 1)];
            uint32_t parent = weir_add_normal_variance(sums, 1, recipe->use.roughness, level_row(level, y)[x]);
            double change = (double)(parent >> 8 & 255) - (texels[row * region.width + column] >> 8 & 255);
            squares += sums[0] > 0 ? change * change : 0;
            count++;
        }
    }
    return squares <= count * tolerance_of(recipe).mean;
}

bool weir_mips_parent_predicts(const weir_mips *mips, weir_mip_region region, const uint32_t *texels) {
    enum { GLANCE_ROWS = 8, GLANCE_SLACK = 4 };
    const weir_recipe *recipe = mips->recipe;
    const uint32_t *middle = texels + (size_t)(region.height - GLANCE_ROWS) / 4 * 2 * region.width;
    if (!is_smooth(recipe, middle, region.width, GLANCE_ROWS, GLANCE_SLACK) ||
        !is_smooth(recipe, texels, region.width, region.height, 1) ||
        (recipe->use.cutoff > 0 && !is_solid_or_clear(texels, (size_t)region.width * region.height)) ||
        (recipe->use.normals && !keeps_roughness(mips, region, texels)))
        return false;
    if (!recipe->covered && !recipe->facts.sparse)
        return true;
    /* The parent dilates its charts twice as far, which changes little only if the gutters go on smoothly. */
    weir_mip_region wider = {region.level, region.left - DILATION, region.top - DILATION,
                             region.width + 2 * DILATION, region.height + 2 * DILATION};
    uint32_t around[WEIR_MOST_MEASURED_SIDE * WEIR_MOST_MEASURED_SIDE];
    weir_mips_copy_region(mips, wider, around, NULL);
    for (size_t i = 0; recipe->meaning == WEIR_MEANING_NORMAL && i < (size_t)wider.width * wider.height; i++)
        around[i] &= 0xffff;
    return is_smooth(recipe, around, wider.width, wider.height, 1);
}
