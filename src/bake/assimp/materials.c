/* Reads Assimp's materials. An FBX names each slot as its exporter's shader does. Assimp knows only some of those
 * names, and more with each version, but passes all of them on after "$raw.". */
#include "bake/assimp/sender.h"

#include "bake/import/text.h"

/* The first slot that has a texture wins. Each is a name in an FBX, or else one of Assimp's types. */
static const struct slot {
    weir_legacy_map_kind kind;
    const char *name;
    enum aiTextureType type;
    bool is_gloss;
} SLOTS[] = {
    {WEIR_LEGACY_COLOR, .type = aiTextureType_BASE_COLOR},
    {WEIR_LEGACY_COLOR, .type = aiTextureType_DIFFUSE},
    {WEIR_LEGACY_MASK, .type = aiTextureType_OPACITY},
    {WEIR_LEGACY_MASK, .name = "Maya|opacity"},
    {WEIR_LEGACY_MASK, .name = "3dsMax|Parameters|cutout_map"},
    {WEIR_LEGACY_ROUGH, .name = "Maya|specularRoughness"},
    {WEIR_LEGACY_ROUGH, .name = "3dsMax|main|glossiness_map", .is_gloss = true},
    {WEIR_LEGACY_ROUGH, .name = "3dsMax|main|roughness_map"},
    {WEIR_LEGACY_ROUGH, .type = aiTextureType_DIFFUSE_ROUGHNESS},
    {WEIR_LEGACY_ROUGH, .type = aiTextureType_SHININESS, .is_gloss = true},
    {WEIR_LEGACY_METAL, .type = aiTextureType_METALNESS},
    {WEIR_LEGACY_NORMAL, .type = aiTextureType_NORMALS},
    {WEIR_LEGACY_NORMAL, .type = aiTextureType_NORMAL_CAMERA},
    {WEIR_LEGACY_NORMAL, .type = aiTextureType_HEIGHT},
    {WEIR_LEGACY_OCCLUSION, .type = aiTextureType_AMBIENT_OCCLUSION},
    {WEIR_LEGACY_EMISSIVE, .type = aiTextureType_EMISSIVE},
    {WEIR_LEGACY_EMISSIVE, .type = aiTextureType_EMISSION_COLOR},
    {WEIR_LEGACY_EMISSIVE, .name = "3dsMax|Parameters|emit_color_map"},
};

/* Reads up to `count` numbers, and leaves them alone if the material lacks the key. */
static bool read_numbers(const struct aiMaterial *material, const char *key, float *numbers, unsigned count) {
    return aiGetMaterialFloatArray(material, key, 0, 0, numbers, &count) == aiReturn_SUCCESS;
}

static bool has_value(const struct aiMaterial *material, const char *key, float value) {
    float found;
    return read_numbers(material, key, &found, 1) && found == value;
}

bool weir_is_written_by(const scene_sender *sender, const char *program) {
    const struct aiString *generator = weir_scene_metadata(sender->scene, "SourceAsset_Generator", AI_AISTRING);
    return generator && strstr(generator->data, program);
}

/* Autodesk's programs mean shininess by the slot of that name. Blender, and whatever follows it, puts roughness
 * there. 3ds Max has two switches that make a roughness map one of gloss. */
static bool holds_gloss(const scene_sender *sender, const struct aiMaterial *material, const struct slot *slot) {
    if (slot->type == aiTextureType_SHININESS)
        return sender->source->format != SOURCE_FBX || weir_is_written_by(sender, "FBX SDK");
    if (has_value(material, "$raw.3dsMax|main|useGlossiness", 2))
        return false;
    return slot->is_gloss || has_value(material, "$raw.3dsMax|main|useGlossiness", 1) ||
           has_value(material, "$raw.3dsMax|Parameters|roughness_inv", 1);
}

static const char *file_name_of(const char *path) {
    for (const char *at = path; *at; at++)
        if (*at == '/' || *at == '\\')
            path = at + 1;
    return path;
}

/* A model names an image that it holds by its number after a star. An FBX holds each image once, so its other
 * textures name that image's file, and not always in the same folder. Gives Assimp's number, or WEIR_NONE. */
static uint32_t find_embedded(const struct aiScene *scene, const char *name) {
    const char *digits = name + 1;
    int64_t number;
    if (*name == '*' && text_integer(&digits, &number) && number >= 0 && number < scene->mNumTextures)
        return (uint32_t)number;
    uint32_t found = WEIR_NONE, namesakes = 0;
    for (uint32_t i = 0; i < scene->mNumTextures; i++) {
        const char *held = scene->mTextures[i]->mFilename.data;
        if (strcmp(held, name) == 0)
            return i;
        if (strcasecmp(file_name_of(held), file_name_of(name)) == 0) {
            found = i;
            namesakes++;
        }
    }
    return namesakes == 1 ? found : WEIR_NONE;
}

/* The name of the file that an image came from, if the model says. */
static const struct aiString *original_name(const struct aiScene *scene, const struct aiString *name) {
    uint32_t embedded = find_embedded(scene, name->data);
    bool has_name = embedded != WEIR_NONE && scene->mTextures[embedded]->mFilename.length;
    return has_name ? &scene->mTextures[embedded]->mFilename : name;
}

static uint32_t send_image(scene_sender *sender, uint32_t number, const assimp_text *name) {
    const struct aiTexture *texture = sender->scene->mTextures[number];
    if (sender->images[number])
        return sender->images[number] - 1;
    assimp_image image = {.size = texture->mWidth};
    /* The name is also the image's identity, which two with one name must not share. */
    bool is_first = find_embedded(sender->scene, name->text) == number;
    snprintf(image.name.text, sizeof image.name.text, "%.*u%s%.1000s", !is_first, is_first ? 0 : number,
             is_first ? "" : "/", name->text);
    for (char *c = image.name.text; (c = strchr(c, '\\')) != NULL;)
        *c = '/';
    send_record(sender->output, ASSIMP_IMAGE, &image, sizeof image);
    fwrite(texture->pcData, 1, image.size, sender->output);
    sender->images[number] = ++sender->image_count;
    return sender->image_count - 1;
}

static weir_wrap wrap_of(enum aiTextureMapMode mode) {
    if (mode == aiTextureMapMode_Wrap)
        return WEIR_WRAP_REPEAT;
    return mode == aiTextureMapMode_Mirror ? WEIR_WRAP_MIRROR : WEIR_WRAP_CLAMP;
}

/* False if the slot has no texture that a pack can hold. */
static bool read_slot(scene_sender *sender, const struct aiMaterial *material, const struct slot *slot,
                      assimp_map *map) {
    struct aiString name = {0};
    unsigned set = 0;
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap, aiTextureMapMode_Wrap, aiTextureMapMode_Wrap};
    if (slot->name) {
        char key[64];
        snprintf(key, sizeof key, "$raw.%s|file", slot->name);
        aiGetMaterialString(material, key, aiTextureType_UNKNOWN, 0, &name);
        snprintf(key, sizeof key, "$raw.%s|uvwsrc", slot->name);
        aiGetMaterialIntegerArray(material, key, aiTextureType_UNKNOWN, 0, (int *)&set, NULL);
    } else {
        aiGetMaterialTexture(material, slot->type, 0, &name, NULL, &set, NULL, NULL, modes, NULL);
    }
    uint32_t embedded = find_embedded(sender->scene, name.data);
    /* An embedded image with a height is raw texels, and one without is a file of `mWidth` bytes. */
    if (!name.length || set > 1 || (embedded != WEIR_NONE && sender->scene->mTextures[embedded]->mHeight))
        return false;
    *map = (assimp_map){.file = text_from(original_name(sender->scene, &name)),
                        .uv_set = set,
                        .wrap = {wrap_of(modes[0]), wrap_of(modes[1])}};
    map->image = embedded == WEIR_NONE ? WEIR_NONE : send_image(sender, embedded, &map->file);
    return true;
}

static void list_dropped_maps(scene_sender *sender, const struct aiMaterial *source, const assimp_material *kept) {
    for (unsigned i = 0; i < source->mNumProperties; i++) {
        const struct aiMaterialProperty *property = source->mProperties[i];
        const char *key = property->mKey.data;
        struct aiString name;
        if ((strcmp(key, "$tex.file") != 0 && !strstr(key, "|file")) || property->mType != aiPTI_String ||
            aiGetMaterialString(source, key, property->mSemantic, property->mIndex, &name) != aiReturn_SUCCESS)
            continue;
        const char *file = original_name(sender->scene, &name)->data;
        bool is_kept = !*file;
        for (int kind = 0; kind < WEIR_LEGACY_MAP_COUNT; kind++)
            is_kept |= strcmp(kept->maps[kind].file.text, file) == 0;
        if (!is_kept)
            weir_send_notice(sender, "the map %s is dropped, as a pack has no place for its slot, layer or UV set",
                             file);
    }
}

/* Later keys are those of physically based shaders, and override the earlier. */
static void read_factors(const scene_sender *sender, const struct aiMaterial *source, assimp_material *material) {
    static const char *const colors[] = {"$clr.diffuse", "$clr.base", "$raw.Maya|baseColor",
                                         "$raw.3dsMax|Parameters|base_color", "$raw.3dsMax|main|basecolor"};
    static const char *const roughnesses[] = {"$raw.Maya|roughness", "$raw.Maya|specularRoughness",
                                              "$raw.3dsMax|Parameters|roughness", "$raw.3dsMax|main|roughness"};
    static const char *const metals[] = {"$mat.metallicFactor", "$raw.Maya|metalness",
                                         "$raw.3dsMax|Parameters|metalness", "$raw.3dsMax|main|metalness"};
    for (size_t i = 0; i < WEIR_COUNT(colors); i++)
        read_numbers(source, colors[i], material->base_color, 3);
    read_numbers(source, "$mat.opacity", &material->base_color[3], 1);
    read_numbers(source, "$clr.emissive", material->emissive, 3);
    bool has_shininess = read_numbers(source, "$mat.shininess", &material->shininess, 1);
    /* Blender writes its roughness r as a shininess of 100 (1 - r)^2, and its metalness as reflection. */
    if (sender->source->format == SOURCE_FBX && weir_is_written_by(sender, "Blender")) {
        if (has_shininess)
            material->roughness = 1 - sqrtf(WEIR_CLAMP(material->shininess, 0, 100)) / 10;
        read_numbers(source, "$mat.reflectivity", &material->metallic, 1);
    }
    for (size_t i = 0; i < WEIR_COUNT(roughnesses); i++)
        read_numbers(source, roughnesses[i], &material->roughness, 1);
    if (material->roughness >= 0 && has_value(source, "$raw.3dsMax|Parameters|roughness_inv", 1))
        material->roughness = 1 - material->roughness;
    for (size_t i = 0; i < WEIR_COUNT(metals); i++)
        read_numbers(source, metals[i], &material->metallic, 1);
}

uint32_t weir_send_material(scene_sender *sender, unsigned number) {
    const struct aiMaterial *source = sender->scene->mMaterials[number];
    if (sender->materials[number])
        return sender->materials[number] - 1;
    assimp_material material = {.base_color = {0.8f, 0.8f, 0.8f, 1}, .roughness = -1, .shininess = -1};
    struct aiString name;
    if (aiGetMaterialString(source, AI_MATKEY_NAME, &name) == aiReturn_SUCCESS)
        material.name = text_from(&name);
    material.is_one_sided = sender->has_bare_backs && !sender->has_bare_backs[number];
    read_factors(sender, source, &material);
    for (const struct slot *slot = SLOTS; slot < SLOTS + WEIR_COUNT(SLOTS); slot++) {
        assimp_map *map = &material.maps[slot->kind];
        if (!*map->file.text && read_slot(sender, source, slot, map) && slot->kind == WEIR_LEGACY_ROUGH)
            material.has_gloss_map = holds_gloss(sender, source, slot);
    }
    /* In an FBX, a texture takes the place of the colour that it is connected to. */
    if (sender->source->format == SOURCE_FBX && *material.maps[WEIR_LEGACY_COLOR].file.text)
        vec3_store_float((vec3){1, 1, 1}, material.base_color);
    list_dropped_maps(sender, source, &material);
    send_record(sender->output, ASSIMP_MATERIAL, &material, sizeof material);
    sender->materials[number] = ++sender->material_count;
    return sender->material_count - 1;
}
