/* Lays out a scene that is made of several images. Those on one map are placed in the texels of the first, each a
 * little in front of the coarser ones, so that overlaps have an order. */
#include "bake/core/scene.h"
#include "base/sort.h"
#include "pack/annotations.h"

/* Between one image and the next, as a share of the whole's diagonal. */
static const double LAYER_GAP = 1e-5;

/* NULL unless the asset is an image, which is one node with the quad that shows it. */
static const weir_texture_info *image_of(const weir_scene *scene, const weir_node *asset) {
    if (asset->mesh == WEIR_NONE || asset->descendants || scene->meshes.data[asset->mesh].material_count != 1)
        return NULL;
    uint32_t material = scene->mesh_materials.data[scene->meshes.data[asset->mesh].first_material];
    uint32_t texture = scene->materials.data[material].maps[WEIR_MAP_BASE_COLOR].texture;
    return texture ? &scene->textures.data[texture - 1].info : NULL;
}

/* From its quad, where Y runs up. Singular if it has no place. */
static weir_transform quad_to_map(const weir_metadata *metadata, const weir_texture_info *image) {
    weir_transform to_map = {.m[2][2] = 1};
    for (int row = 0; row < 2; row++) {
        const double *from = metadata->texel_to_map[row];
        memcpy(to_map.m[row], (double[4]){from[0], -from[1], 0, from[2] + from[1] * image->height},
               sizeof to_map.m[row]);
    }
    return to_map;
}

static bool is_same_crs(const weir_metadata *a, const weir_metadata *b) {
    return a->epsg == b->epsg && (a->epsg || strcmp(a->crs_name, b->crs_name) == 0);
}

/* False if one has no place on the first's map. */
static bool place_all(const weir_scene *scene, weir_node *assets, size_t count) {
    const weir_metadata first = weir_metadata_read(weir_node_annotations(assets));
    const weir_transform frame = quad_to_map(&first, image_of(scene, assets));
    weir_transform axes = frame;
    axes.m[0][3] = axes.m[1][3] = 0;
    for (weir_node *asset = assets; asset < assets + count; asset++) {
        weir_metadata metadata = weir_metadata_read(weir_node_annotations(asset));
        weir_transform to_map = quad_to_map(&metadata, image_of(scene, asset));
        for (int column = 0; column < 4; column++) {
            vec3 moved = transform_point_inverse(column < 3 ? &axes : &frame, transform_column(&to_map, column));
            if (!(vec3_length(moved) < WEIR_MAX_COORDINATE))
                return false;
            for (int row = 0; row < 3; row++)
                asset->transform.m[row][column] = vec3_axis(moved, row) + 0.0; /* never minus zero */
        }
        if (!is_same_crs(&first, &metadata) || transform_determinant(&asset->transform) == 0)
            return false;
    }
    return true;
}

/* `order` has room for twice the count. */
static void stack_by_detail(const weir_scene *scene, weir_node *assets, size_t count, weir_keyed *order) {
    box3 bounds = BOX3_EMPTY;
    for (uint32_t i = 0; i < count; i++) {
        const weir_texture_info *image = image_of(scene, &assets[i]);
        box3 quad = {{0, 0, 0}, {image->width, image->height, 0}};
        bounds = box3_join(bounds, box3_transform(quad, &assets[i].transform));
        order[i] = (weir_keyed){~weir_float_bits((float)fabs(transform_determinant(&assets[i].transform))), i};
    }
    weir_sort(order, count);
    for (size_t i = 0; i < count; i++)
        assets[order[i].value].transform.m[2][3] = (double)i * LAYER_GAP * vec3_length(box3_size(bounds));
}

/* Returns how many of the assets are images. A merge brings along the places that they had. */
static size_t return_to_origin(weir_scene *scene) {
    size_t count = 0;
    weir_node *nodes = scene->nodes.data;
    for (weir_node *asset = nodes + 1; asset < nodes + scene->nodes.count; asset += 1 + asset->descendants) {
        if (image_of(scene, asset)) {
            asset->transform = transform_scale_and_move(1, (vec3){0, 0, 0});
            count++;
        }
    }
    return count;
}

weir_status weir_scene_arrange_images(weir_scene *scene, weir_error *error) {
    size_t count = return_to_origin(scene);
    if (count < 2 || count != scene->nodes.count - 1)
        return WEIR_OK;
    weir_node *assets = scene->nodes.data + 1;
    scene->up_axis = 1; /* Y, as for one image */
    if (!place_all(scene, assets, count)) {
        return_to_origin(scene);
        scene->image_set = WEIR_IMAGES_STACKED;
        return WEIR_OK;
    }
    weir_keyed *order = WEIR_NEW(&scene->memory, weir_keyed, 2 * count);
    if (!order)
        return WEIR_OUT_OF_MEMORY(error);
    stack_by_detail(scene, assets, count, order);
    scene->image_set = WEIR_IMAGES_PLACED;
    return WEIR_OK;
}
