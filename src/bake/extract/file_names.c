/* Decides which files an extraction writes, and names them. A pack's names are untrusted, so each is sanitised, and
 * duplicates are numbered: "wall.png", "wall-2.png". */
#include "bake/extract/extract.h"
#include "pack/assets.h"

#include <glib.h>
#include <stdio.h>

/* In bytes. The suffix is a duplicate's number, the extension and the NUL. */
enum { MAX_STEM = 100, MAX_SUFFIX = 32 };

/* Keeps only what is plain on every system, so that no name is a path, hidden, or an option. */
static void sanitise(const char *name, char stem[MAX_STEM + 1]) {
    g_strlcpy(stem, *name ? name : "unnamed", MAX_STEM + 1);
    weir_text_make_plain(stem);
    for (char *c = stem; *c; c++) {
        bool ascii = (unsigned char)*c < 0x80;
        bool harmless_punctuation = c != stem && strchr(" .-+()", *c);
        if (ascii && !g_ascii_isalnum(*c) && !harmless_punctuation)
            *c = '_';
    }
}

/* Names that differ only in case, or in how an accent is encoded, are one name on some file systems. */
static uint64_t name_key(const char *name) {
    char *normalised = g_utf8_normalize(name, -1, G_NORMALIZE_DEFAULT);
    char *folded = g_utf8_casefold(normalised, -1);
    uint64_t key = weir_hash_bytes(0, folded, strlen(folded)).low;
    g_free(folded);
    g_free(normalised);
    return key;
}

weir_status weir_extract_check_path(const extraction *job, const char *path, weir_error *error) {
    bool exists;
    WEIR_TRY(weir_file_check_spared(job->reader.bytes.name, path, error));
    WEIR_TRY(weir_error_name(error, weir_output_check(path, &exists, error), path));
    if (exists && !job->desc.overwrite)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: it exists already; choose another folder, or pass --overwrite",
                         path);
    return WEIR_OK;
}

static weir_status name_file(extraction *job, const char *name, const char *extension, extract_file *file,
                             weir_error *error) {
    char stem[MAX_STEM + 1];
    sanitise(name, stem);
    const char *folder = job->desc.folder;
    size_t name_offset = strlen(folder) + 1;
    size_t size = name_offset + MAX_STEM + MAX_SUFFIX;
    file->path = WEIR_NEW(&job->memory, char, size);
    if (!file->path || !weir_map_reserve(&job->heap, &job->taken_names, job->taken_names.count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    file->name = file->path + name_offset;
    snprintf(file->path, size, "%s/%s.%s", folder, stem, extension);

    uint64_t unnumbered_key = name_key(file->name);
    uint64_t key = unnumbered_key;
    while (weir_map_get(&job->taken_names, key) != WEIR_NONE) {
        uint32_t number = ++weir_map_probe(&job->taken_names, unnumbered_key)->value;
        snprintf(file->path, size, "%s/%s-%u.%s", folder, stem, number, extension);
        key = name_key(file->name);
    }
    weir_map_add(&job->taken_names, key, 1);
    return weir_extract_check_path(job, file->path, error);
}

/* The assets are the root node's children. This gives the first after NULL, and NULL after the last. */
static const weir_node *next_asset(const weir_catalog *catalog, const weir_node *asset) {
    const weir_node *root = catalog->nodes;
    const weir_node *next = asset ? asset + 1 + asset->descendants : root + 1;
    return next <= root + root->descendants ? next : NULL;
}

/* The texture of an image that was baked by itself, or WEIR_NONE if the asset is a model. */
static uint32_t lone_image_texture(const weir_catalog *catalog, const weir_node *asset) {
    if (!weir_asset_is_image(catalog, asset))
        return WEIR_NONE;
    uint32_t material = catalog->mesh_materials[catalog->meshes[asset->mesh].first_material];
    const weir_material_map *color = &catalog->materials[material].maps[WEIR_MAP_BASE_COLOR];
    return color->texture ? color->texture - 1 : WEIR_NONE;
}

/* Programs find a sidecar by the name of the asset's file, so it takes that as it is. */
static weir_status name_sidecars(extraction *job, const weir_node *asset, const extract_file *beside,
                                 weir_error *error) {
    static const char *const suffixes[WEIR_SIDECAR_COUNT] = {[WEIR_SIDECAR_WORLD_FILE] = ".pgw",
                                                             [WEIR_SIDECAR_AUX_XML] = ".aux.xml",
                                                             [WEIR_SIDECAR_PRJ] = ".prj",
                                                             [WEIR_SIDECAR_OFFSET] = "_offset.xyz"};
    for (weir_sidecar sidecar = WEIR_SIDECAR_WORLD_FILE; sidecar < WEIR_SIDECAR_COUNT; sidecar++) {
        if (!weir_extract_needs_sidecar(asset, beside->asset ? beside : NULL, sidecar))
            continue;
        const char *end = strrchr(beside->path, sidecar == WEIR_SIDECAR_AUX_XML ? 0 : '.');
        size_t size = strlen(beside->path) + MAX_SUFFIX;
        char *path = WEIR_NEW(&job->memory, char, size);
        if (!path)
            return WEIR_OUT_OF_MEMORY(error);
        snprintf(path, size, "%.*s%s", (int)(end - beside->path), beside->path, suffixes[sidecar]);
        job->files[job->file_count++] =
            (extract_file){.path = path, .name = weir_base_name(path), .asset = asset, .sidecar = sidecar};
        WEIR_TRY(weir_extract_check_path(job, path, error));
    }
    return WEIR_OK;
}

static weir_status name_model(extraction *job, const weir_node *asset, weir_error *error) {
    extract_model *model = &job->models[job->model_count++];
    model->asset = asset;
    model->bin = &job->files[job->file_count++];
    model->gltf = &job->files[job->file_count++];
    WEIR_TRY(name_file(job, asset->name, "bin", model->bin, error));
    WEIR_TRY(name_file(job, asset->name, "gltf", model->gltf, error));
    return name_sidecars(job, asset, model->gltf, error);
}

/* A texture keeps the first name that it is given. */
static weir_status name_texture(extraction *job, uint32_t number, const char *name, weir_image_file kind,
                                weir_error *error) {
    extract_file *file = &job->files[number];
    if (file->path)
        return WEIR_OK;
    file->kind = kind;
    WEIR_TRY(name_file(job, name, kind == WEIR_FILE_PNG ? "png" : "tif", file, error));
    if (kind != WEIR_FILE_PNG || !weir_extract_needs_tiff(&job->reader.catalog.textures[number]))
        return WEIR_OK;
    file->deeper = &job->files[job->file_count++];
    file->deeper->kind = WEIR_FILE_TIFF;
    return name_file(job, name, "tif", file->deeper, error);
}

static weir_status name_image(extraction *job, const weir_node *asset, uint32_t texture, weir_error *error) {
    extract_file *file = &job->files[texture];
    if (file->path)
        return WEIR_OK;
    weir_image_file kind = job->desc.images;
    bool needs_tiff = weir_annotations_have_georeference(weir_node_annotations(asset)) ||
                      weir_extract_needs_tiff(&job->reader.catalog.textures[texture]) ||
                      job->reader.catalog.textures[texture].coding.flags & WEIR_CODING_NODATA;
    if (kind == WEIR_FILE_AUTO)
        kind = needs_tiff ? WEIR_FILE_TIFF : WEIR_FILE_PNG;
    file->asset = asset;
    WEIR_TRY(name_texture(job, texture, asset->name, kind, error));
    return name_sidecars(job, asset, file, error);
}

weir_status weir_extract_name_files(extraction *job, weir_error *error) {
    enum { MAX_ASSET_FILES = 4 }; /* a model's two and two sidecars, or an image's two sidecars */
    const weir_catalog *catalog = &job->reader.catalog;
    uint32_t texture_count = job->reader.header.info.textures;
    size_t asset_count = 0;
    for (const weir_node *asset = next_asset(catalog, NULL); asset; asset = next_asset(catalog, asset))
        asset_count++;
    job->files = WEIR_NEW(&job->memory, extract_file, 2 * (size_t)texture_count + MAX_ASSET_FILES * asset_count);
    job->models = WEIR_NEW(&job->memory, extract_model, asset_count);
    if (!job->files || !job->models)
        return WEIR_OUT_OF_MEMORY(error);
    job->file_count = texture_count;

    /* Assets come first, so that no model's texture takes a lone image's name. */
    for (const weir_node *asset = next_asset(catalog, NULL); asset; asset = next_asset(catalog, asset)) {
        uint32_t texture = lone_image_texture(catalog, asset);
        if (texture == WEIR_NONE)
            WEIR_TRY(name_model(job, asset, error));
        else
            WEIR_TRY(name_image(job, asset, texture, error));
    }
    for (uint32_t i = 0; i < texture_count; i++)
        WEIR_TRY(name_texture(job, i, catalog->textures[i].info.name, WEIR_FILE_PNG, error));
    return WEIR_OK;
}
