/* Parses 3MF's groups of properties. Each entry of any kind of group becomes a material, a colour and a UV. */
#include "bake/import/text.h"
#include "bake/import/threemf.h"
#include "base/srgb.h"

#include <glib.h>

static const char *skip_spaces(const char *at) {
    while (*at && text_is_space(*at))
        at++;
    return at;
}

bool weir_threemf_number(const char **at, double *value) {
    *at = skip_spaces(*at);
    return **at && text_number(at, value);
}

uint32_t weir_threemf_index(const char **at) {
    int64_t value;
    *at = skip_spaces(*at);
    return text_integer(at, &value) && value >= 0 && value < WEIR_NONE ? (uint32_t)value : WEIR_NONE;
}

const threemf_property *weir_threemf_property(const threemf_importer *importer, uint32_t part, uint32_t id,
                                              uint32_t index) {
    uint32_t number = weir_map_get(&importer->group_numbers, threemf_key(part, id));
    if (number == WEIR_NONE || index >= importer->groups.data[number].count)
        return NULL;
    return &importer->properties.data[importer->groups.data[number].first + index];
}

/* From #RRGGBB or #RRGGBBAA. */
static weir_status parse_color(const char *text, uint32_t *color, weir_error *error) {
    const char *digits = skip_spaces(text);
    digits += *digits == '#';
    size_t count = 0;
    while (g_ascii_isxdigit(digits[count]))
        count++;
    if (count != 6 && count != 8)
        return WEIR_FAIL(error, WEIR_DAMAGED, "\"%.20s\" is not a colour", text);
    *color = count == 6 ? 0xff000000u : 0;
    for (size_t i = 0; i < count; i++)
        *color |= (uint32_t)g_ascii_xdigit_value(digits[i]) << 4 * (i ^ 1);
    return WEIR_OK;
}

static weir_status add_property(threemf_importer *importer, threemf_property property, weir_spool_corners corners,
                                weir_error *error) {
    if (!importer->groups.count)
        return WEIR_OK;
    WEIR_TRY(weir_scene_charge(importer->scene, 1, error));
    WEIR_TRY(weir_check_index_range(importer->properties.count + 1, error));
    importer->corners = WEIR_MAX(importer->corners, corners);
    importer->groups.data[importer->groups.count - 1].count++;
    return WEIR_PUSH(importer->heap, &importer->properties, property) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* The specification has a colour's alpha count only between layers. */
static weir_status add_color(threemf_importer *importer, uint32_t color, weir_error *error) {
    return add_property(importer, (threemf_property){.material = THREEMF_WHITE, .color = color | 0xff000000u},
                        WEIR_CORNERS_COLOR, error);
}

static weir_status add_material(threemf_importer *importer, threemf_material material, weir_error *error) {
    threemf_property property = {.material = (uint32_t)importer->materials.count, .color = UINT32_MAX};
    if (!WEIR_PUSH(importer->heap, &importer->materials, material))
        return WEIR_OUT_OF_MEMORY(error);
    return add_property(importer, property, WEIR_CORNERS_MATERIAL, error);
}

static weir_wrap wrap_of(const char *style) {
    if (strcmp(style, "mirror") == 0)
        return WEIR_WRAP_MIRROR;
    return strcmp(style, "clamp") == 0 || strcmp(style, "none") == 0 ? WEIR_WRAP_CLAMP : WEIR_WRAP_REPEAT;
}

/* A texture counts as a group of one, so that its id finds its material. */
static weir_status begin_group(threemf_importer *importer, uint32_t part, const char *name, const char **attributes,
                               weir_error *error) {
    uint64_t key = threemf_key(part, threemf_index_of(attributes, "id"));
    if (!WEIR_PUSH(importer->heap, &importer->groups, (threemf_range){(uint32_t)importer->properties.count, 0}) ||
        weir_map_put(importer->heap, &importer->group_numbers, key, (uint32_t)importer->groups.count - 1) ==
            WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    const threemf_property *texture =
        weir_threemf_property(importer, part, threemf_index_of(attributes, "texid"), 0);
    importer->dropped[THREEMF_UNKNOWN_PROPERTIES] |= !texture && strcmp(name, "texture2dgroup") == 0;
    importer->dropped[THREEMF_FINISHES] |= *weir_xml_attribute(attributes, "displaypropertiesid") != 0;
    importer->texture = texture ? texture->material : THREEMF_PLAIN;
    importer->base = threemf_index_of(attributes, "matid");
    importer->list.count = 0;
    const char *list = weir_xml_attribute(attributes, importer->base == WEIR_NONE ? "pids" : "matindices");
    for (uint32_t entry; (entry = weir_threemf_index(&list)) != WEIR_NONE;)
        if (!WEIR_PUSH(importer->heap, &importer->list, entry))
            return WEIR_OUT_OF_MEMORY(error);
    if (strcmp(name, "texture2d") != 0)
        return WEIR_OK;
    const char *image = weir_scene_keep_text(importer->scene, weir_xml_attribute(attributes, "path"));
    return add_material(importer,
                        (threemf_material){.name = weir_base_name(image),
                                           .color = UINT32_MAX,
                                           .image = image,
                                           .wrap = {wrap_of(weir_xml_attribute(attributes, "tilestyleu")),
                                                    wrap_of(weir_xml_attribute(attributes, "tilestylev"))}},
                        error);
}

static weir_status add_uv(threemf_importer *importer, const char **attributes, weir_error *error) {
    const char *texts[] = {weir_xml_attribute(attributes, "u"), weir_xml_attribute(attributes, "v")};
    double u, v;
    if (!weir_threemf_number(&texts[0], &u) || !weir_threemf_number(&texts[1], &v))
        return WEIR_FAIL(error, WEIR_DAMAGED, "a texture coordinate lacks a number");
    return add_property(importer, (threemf_property){importer->texture, UINT32_MAX, {(float)u, (float)(1 - v)}},
                        WEIR_CORNERS_UV, error);
}

/* A mixture of base materials shows as the weighted mean of their colours. */
static weir_status add_composite(threemf_importer *importer, uint32_t part, const char *values, weir_error *error) {
    float mean[3] = {0}, total = 0;
    double share;
    for (size_t i = 0; i < importer->list.count && weir_threemf_number(&values, &share); i++) {
        const threemf_property *base =
            weir_threemf_property(importer, part, importer->base, importer->list.data[i]);
        if (!base || !(share > 0))
            continue;
        total += (float)share;
        for (int c = 0; c < 3; c++) {
            float color = weir_srgb_decode((uint8_t)(importer->materials.data[base->material].color >> 8 * c));
            mean[c] += (color - mean[c]) * (float)share / total;
        }
    }
    return add_color(importer, total > 0 ? weir_srgb_pack(mean, 1) : UINT32_MAX, error);
}

/* Gives a textured property a material whose texture lies over that colour. Each is an image to bake. */
static weir_status lay_over(threemf_importer *importer, uint32_t backdrop, threemf_property *property,
                            weir_error *error) {
    enum { MAX_DECALS = 64 };
    uint64_t key = (uint64_t)property->material << 32 | backdrop;
    if (importer->decals.count == MAX_DECALS && weir_map_get(&importer->decals, key) == WEIR_NONE) {
        importer->dropped[THREEMF_LAYERS] = true;
        return WEIR_OK;
    }
    const threemf_material *texture = &importer->materials.data[property->material];
    threemf_material decal = {
        texture->name, texture->color, texture->image, {texture->wrap[0], texture->wrap[1]}, .backdrop = backdrop};
    property->material = weir_map_put(importer->heap, &importer->decals, key, (uint32_t)importer->materials.count);
    bool is_known = property->material < importer->materials.count;
    return is_known || (property->material != WEIR_NONE && WEIR_PUSH(importer->heap, &importer->materials, decal))
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

/* Of layers, the topmost texture is kept, over the topmost colour below it. A missing index is 0. */
static weir_status add_layers(threemf_importer *importer, uint32_t part, const char *indices, weir_error *error) {
    threemf_property kept = {.material = THREEMF_PLAIN, .color = UINT32_MAX};
    uint32_t backdrop = 0;
    bool is_textured = false;
    WEIR_TRY(weir_scene_charge(importer->scene, importer->list.count, error));
    WEIR_EACH (uint32_t, id, &importer->list) {
        uint32_t index = weir_threemf_index(&indices);
        const threemf_property *layer = weir_threemf_property(importer, part, *id, index == WEIR_NONE ? 0 : index);
        const threemf_material *material = layer ? &importer->materials.data[layer->material] : NULL;
        if (!material || (is_textured && !material->image))
            continue;
        kept = *layer;
        is_textured = material->image;
        if (!is_textured)
            backdrop = (layer->color & material->color) | 0xff000000u; /* one of them is white */
    }
    bool is_decal = is_textured && backdrop;
    importer->dropped[THREEMF_LAYERS] |= importer->list.count > 1u + is_decal;
    if (is_decal)
        WEIR_TRY(lay_over(importer, backdrop, &kept, error));
    return add_property(importer, kept, WEIR_CORNERS_MATERIAL, error);
}

weir_status weir_threemf_take_property(threemf_importer *importer, uint32_t part, const char *name,
                                       const char **attributes, weir_error *error) {
    static const char *const groups[] = {"basematerials",  "colorgroup",         "texture2d",
                                         "texture2dgroup", "compositematerials", "multiproperties"};
    uint32_t color;
    if (strcmp(name, "tex2coord") == 0)
        return add_uv(importer, attributes, error);
    if (strcmp(name, "color") == 0) {
        WEIR_TRY(parse_color(weir_xml_attribute(attributes, "color"), &color, error));
        return add_color(importer, color, error);
    }
    if (strcmp(name, "base") == 0) {
        const char *stated = weir_xml_attribute(attributes, "displaycolor");
        WEIR_TRY(parse_color(*stated ? stated : "#e7e7e7", &color, error));
        const char *kept = weir_scene_keep_text(importer->scene, weir_xml_attribute(attributes, "name"));
        return add_material(importer, (threemf_material){.name = kept, .color = color}, error);
    }
    if (strcmp(name, "composite") == 0)
        return add_composite(importer, part, weir_xml_attribute(attributes, "values"), error);
    if (strcmp(name, "multi") == 0)
        return add_layers(importer, part, weir_xml_attribute(attributes, "pindices"), error);
    if (text_is_any((text_span){name, strlen(name)}, groups, WEIR_COUNT(groups)))
        return begin_group(importer, part, name, attributes, error);
    return WEIR_OK;
}
