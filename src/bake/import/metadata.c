/* Edits an asset's annotations as its input is imported. Georeferencing describes the texels as they are stored, so
 * that of an image which is turned upright is turned with it. */
#include "bake/import/metadata.h"

#include "bake/image/udim.h"
#include "bake/import/files.h"
#include "bake/tile/recipe.h"

#include <glib.h>

static size_t write_with(weir_annotations old, weir_annotation added, uint8_t *bytes, size_t size) {
    weir_fields from = weir_fields_read(old.bytes, old.size), to = weir_fields_write(bytes, size);
    weir_annotation next = {0};
    bool more = weir_annotation_fields(&from, &next);
    for (; more && next.kind < added.kind; more = weir_annotation_fields(&from, &next))
        weir_annotation_fields(&to, &next);
    if (added.size)
        weir_annotation_fields(&to, &added);
    for (; more; more = weir_annotation_fields(&from, &next))
        if (next.kind != added.kind)
            weir_annotation_fields(&to, &next);
    return to.at;
}

static bool is_small_enough(const metadata_importer *importer, size_t size) {
    if (size > WEIR_MAX_ANNOTATION_BYTES)
        weir_log_write(&importer->scene->desc->log,
                       "%s: a field of its credit or georeferencing is dropped, as it has more than %d bytes",
                       importer->path, WEIR_MAX_ANNOTATION_BYTES);
    return size <= WEIR_MAX_ANNOTATION_BYTES;
}

void weir_metadata_set(const metadata_importer *importer, uint32_t kind, const void *bytes, size_t size) {
    if (!is_small_enough(importer, size))
        return;
    weir_annotations old = weir_node_annotations(importer->asset);
    weir_annotation added = {kind, (uint32_t)size, bytes};
    size_t total = write_with(old, added, NULL, 0);
    uint8_t *all = weir_scene_keep(importer->scene, total);
    if (!all)
        return;
    importer->asset->annotation_bytes = (uint32_t)write_with(old, added, all, total);
    importer->asset->annotations = all;
}

void weir_metadata_add_text(const metadata_importer *importer, uint32_t kind, const char *text, size_t length) {
    length = text ? strnlen(text, WEIR_MIN(length, WEIR_MAX_ANNOTATION_BYTES)) : 0;
    if (!length || weir_annotations_find(weir_node_annotations(importer->asset), kind, &(size_t){0}))
        return;
    char *ended = g_strndup(text, length);
    weir_metadata_set(importer, kind, ended, length + 1);
    g_free(ended);
}

void weir_metadata_set_unit(weir_scene *scene, const char *path, double metres) {
    if (metres > 0 && isfinite(metres))
        weir_metadata_set(&(metadata_importer){scene, &scene->nodes.data[scene->asset], path, 0},
                          WEIR_ANNOTATION_UNIT, &metres, sizeof metres);
}

static void remove_placement(const metadata_importer *importer) {
    weir_metadata_set(importer, WEIR_ANNOTATION_PIXEL_SCALE, NULL, 0);
    weir_metadata_set(importer, WEIR_ANNOTATION_TIE_POINTS, NULL, 0);
    weir_metadata_set(importer, WEIR_ANNOTATION_TRANSFORMATION, NULL, 0);
}

/* More programs read a scale and a tie point than a matrix, so an image with north up gets those. */
void weir_metadata_set_texel_to_map(const metadata_importer *importer, const double to_map[6]) {
    const double *east = to_map, *north = to_map + 3;
    double corner = weir_annotations_raster_corner(weir_node_annotations(importer->asset));
    double x = east[2] - corner * (east[0] + east[1]), y = north[2] - corner * (north[0] + north[1]);
    remove_placement(importer);
    if (east[0] > 0 && east[1] == 0 && north[0] == 0 && north[1] < 0) {
        const double scale[] = {east[0], -north[1], 0}, tie[] = {0, 0, 0, x, y, 0};
        weir_metadata_set(importer, WEIR_ANNOTATION_PIXEL_SCALE, scale, sizeof scale);
        weir_metadata_set(importer, WEIR_ANNOTATION_TIE_POINTS, tie, sizeof tie);
    } else {
        const double matrix[4][4] = {{east[0], east[1], 0, x}, {north[0], north[1], 0, y}, {0}, {0, 0, 0, 1}};
        weir_metadata_set(importer, WEIR_ANNOTATION_TRANSFORMATION, matrix, sizeof matrix);
    }
}

/* `image` has the upright size. TIFF's orientations 2 to 4 flip the image, and 5 to 8 also swap its axes. */
static void turn_upright(const metadata_importer *importer, const weir_texture_info *image) {
    weir_metadata stored = weir_metadata_read(weir_node_annotations(importer->asset));
    if (stored.control_points || weir_annotations_find(stored.annotations, WEIR_ANNOTATION_RPC, &(size_t){0})) {
        weir_log_write(
            &importer->scene->desc->log,
            "%s: its control points or RPCs are dropped, as it is turned upright; --as-stored keeps them",
            importer->path);
        remove_placement(importer);
        weir_metadata_set(importer, WEIR_ANNOTATION_RPC, NULL, 0);
    }
    if (!stored.has_texel_to_map)
        return;
    uint32_t turn = importer->orientation;
    bool swapped = turn >= 5;
    const bool flipped[2] = {turn == 2 || turn == 3 || turn == 6 || turn == 7,
                             turn == 3 || turn == 4 || turn == 7 || turn == 8};
    const double size[2] = {image->width, image->height};
    double to_map[6];
    for (size_t row = 0; row < 2; row++) {
        double *to = to_map + 3 * row;
        to[2] = stored.texel_to_map[row][2];
        for (int axis = 0; axis < 2; axis++) {
            double step = stored.texel_to_map[row][swapped ? 1 - axis : axis];
            to[axis] = flipped[axis] ? 0 - step : step;
            to[2] += flipped[axis] ? step * size[axis] : 0;
        }
    }
    weir_metadata_set_texel_to_map(importer, to_map);
}

typedef struct xml_search {
    const char *element;
    char *text;
} xml_search;

static void take_text(GMarkupParseContext *context, const char *text, gsize length, gpointer user, GError **error) {
    (void)error;
    xml_search *search = user;
    if (!search->text && g_strcmp0(g_markup_parse_context_get_element(context), search->element) == 0)
        search->text = g_strstrip(g_strndup(text, length));
}

char *weir_xml_find_text(weir_mapping document, const char *element) {
    enum { SEARCHED_BYTES = 64 << 10 };
    static const GMarkupParser parser = {.text = take_text};
    xml_search search = {element, NULL};
    size_t size = WEIR_MIN(document.size, SEARCHED_BYTES);
    const char *start = memchr(document.bytes, '<', size); /* past any byte-order mark */
    if (!start)
        return NULL;
    GMarkupParseContext *context = g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &search, NULL);
    g_markup_parse_context_parse(context, start, (const char *)document.bytes + size - start, NULL);
    g_markup_parse_context_free(context);
    return search.text;
}

weir_status weir_import_metadata(weir_scene *scene, size_t asset, const char *path, weir_error *error) {
    metadata_importer importer = {scene, &scene->nodes.data[asset], path, 0};
    char tile[WEIR_PATH_MAX];
    weir_mapping file;
    bool is_set = weir_udim_first(path, tile) == tile;
    WEIR_TRY(weir_scene_map_file(scene, is_set ? tile : path, &file, error));
    weir_metadata_read_file(&importer, file);
    const weir_scene_texture *last =
        scene->textures.count ? &scene->textures.data[scene->textures.count - 1] : NULL;
    bool is_image = last && last->input == scene->input && last->image.standalone;
    if (is_image && !is_set)
        WEIR_TRY(weir_metadata_read_image_sidecars(&importer, error));
    if (is_image && last->recipe->reading.upright && importer.orientation > 1 && importer.orientation <= 8)
        turn_upright(&importer, &last->info);
    return scene->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}
