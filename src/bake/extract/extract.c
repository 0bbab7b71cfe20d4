#include "bake/extract/extract.h"

#include <errno.h>
#include <glib/gstdio.h>

weir_status extract_read_page(extraction *x, weir_step *step, weir_error *error) {
    WEIR_TRY(weir_reader_await(&x->reader, weir_reader_read_page, step, error));
    return weir_team_advance(x->team, 1, error);
}

weir_status extract_open(extract_file *file, extract_stream *stream, weir_error *error) {
    *stream = (extract_stream){.file = file};
    return weir_error_name(error, weir_output_open(file->path, &stream->output, error), file->path);
}

weir_status extract_append(extract_stream *stream, const void *bytes, size_t size, weir_error *error) {
    stream->size += size;
    return weir_error_name(error, weir_file_write(stream->output.file, stream->size - size, bytes, size, error),
                           stream->file->path);
}

weir_status extract_close(const extraction *x, extract_stream *stream, weir_status status, weir_error *error) {
    if (status == WEIR_OK)
        status = weir_error_name(error, weir_output_commit(&stream->output, error), stream->file->path);
    weir_output_close(&stream->output);
    stream->file->written = status == WEIR_OK;
    if (status == WEIR_OK)
        weir_log_write(&x->desc.files_written, "%s", stream->file->name);
    return status;
}

enum { MAX_STEM = 100 };

/* Keeps only what is plain on every system, so that no name is a path, hidden, or an option. */
static void clean_name(const char *name, char stem[MAX_STEM + 1]) {
    g_strlcpy(stem, *name ? name : "unnamed", MAX_STEM + 1);
    for (const char *bad; !g_utf8_validate(stem, -1, &bad);)
        stem[bad - stem] = '_';
    for (char *c = stem; *c; c++)
        if (!g_ascii_isalnum(*c) && (unsigned char)*c < 0x80 && (c == stem || !strchr(" .-+()", *c)))
            *c = '_';
}

/* Names that differ only in case count as the same, since they are on some file systems. */
static weir_status name_file(extraction *x, const char *name, const char *extension, extract_file *file,
                             weir_error *error) {
    char stem[MAX_STEM + 1];
    clean_name(name, stem);
    size_t folder = strlen(x->desc.folder) + 1, size = folder + MAX_STEM + 32;
    file->path = WEIR_NEW(&x->memory, char, size);
    if (!file->path || !weir_map_reserve(&x->heap, &x->taken_names, x->taken_names.count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    file->name = file->path + folder;
    snprintf(file->path, size, "%s/%s.%s", x->desc.folder, stem, extension);
    for (weir_map_cell *first = NULL;;) {
        char *folded = g_utf8_casefold(file->name, -1);
        uint64_t key = weir_hash_bytes(0, folded, strlen(folded)).low;
        g_free(folded);
        if (weir_map_get(&x->taken_names, key) == WEIR_NONE) {
            weir_map_add(&x->taken_names, key, 1);
            break;
        }
        first = first ? first : weir_map_probe(&x->taken_names, key);
        snprintf(file->path, size, "%s/%s-%u.%s", x->desc.folder, stem, ++first->value, extension);
    }
    file->existed = g_file_test(file->path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
    if (file->existed && !x->desc.overwrite)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: it exists already; choose another folder, or pass --overwrite",
                         file->path);
    return WEIR_OK;
}

/* The first after NULL, and NULL after the last. */
static const weir_node *next_asset(const weir_catalog *catalog, const weir_node *asset) {
    const weir_node *next = asset ? asset + 1 + asset->descendants : catalog->nodes + 1;
    return next <= catalog->nodes + catalog->nodes->descendants ? next : NULL;
}

/* The texture + 1 of an asset that is an image, or 0. */
static uint32_t image_of(const weir_catalog *catalog, const weir_node *asset) {
    if (asset->mesh == WEIR_NONE || asset->descendants || catalog->meshes[asset->mesh].material_count != 1)
        return 0;
    uint32_t material = catalog->mesh_materials[catalog->meshes[asset->mesh].first_material];
    return catalog->materials[material].maps[WEIR_MAP_BASE_COLOR].texture;
}

/* Images that are assets get their names before any model's texture can take them. */
static weir_status name_files(extraction *x, weir_error *error) {
    const weir_catalog *catalog = &x->reader.catalog;
    uint32_t textures = x->reader.header.info.textures;
    size_t assets = 0;
    for (const weir_node *asset = next_asset(catalog, NULL); asset; asset = next_asset(catalog, asset))
        assets++;
    if (!(x->files = WEIR_NEW(&x->memory, extract_file, textures + 2 * assets)))
        return WEIR_OUT_OF_MEMORY(error);
    x->file_count = textures;
    for (const weir_node *asset = next_asset(catalog, NULL); asset; asset = next_asset(catalog, asset)) {
        uint32_t image = image_of(catalog, asset);
        for (int i = 0; !image && i < 2; i++)
            WEIR_TRY(name_file(x, asset->name, i ? "gltf" : "bin", &x->files[x->file_count++], error));
        if (!image || x->files[image - 1].path)
            continue;
        x->files[image - 1].tiff = x->desc.tiff;
        WEIR_TRY(name_file(x, asset->name, x->desc.tiff ? "tif" : "png", &x->files[image - 1], error));
    }
    for (uint32_t i = 0; i < textures; i++)
        if (!x->files[i].path)
            WEIR_TRY(name_file(x, catalog->textures[i].info.name, "png", &x->files[i], error));
    return WEIR_OK;
}

static weir_status run(extraction *x, weir_error *error) {
    const weir_catalog *catalog = &x->reader.catalog;
    const weir_pack_info *info = &x->reader.header.info;
    if (!x->desc.folder || !*x->desc.folder)
        return WEIR_FAIL(error, WEIR_INVALID, "an extraction needs a folder");
    WEIR_TRY(weir_reader_open(&x->reader, error));
    WEIR_TRY(name_files(x, error));
    if (!(x->team = weir_team_create(&x->heap, x->desc.threads, x->desc.progress)))
        return WEIR_OUT_OF_MEMORY(error);
    if (g_mkdir_with_parents(x->desc.folder, 0777) != 0)
        return WEIR_FAIL(error, WEIR_IO, "%s: cannot make the folder: %s", x->desc.folder, g_strerror(errno));
    weir_team_expect(x->team, info->format_pages[WEIR_FORMAT_GEOMETRY]);
    for (const weir_texture *texture = catalog->textures; texture < catalog->textures + info->textures; texture++)
        weir_team_expect(x->team, (uint64_t)weir_level_pages(texture->info.width, 0) *
                                      weir_level_pages(texture->info.height, 0));
    for (uint32_t i = 0; i < info->textures; i++)
        WEIR_TRY(extract_image(x, &catalog->textures[i], &x->files[i], error));
    extract_file *files = x->files + info->textures;
    for (const weir_node *asset = next_asset(catalog, NULL); asset; asset = next_asset(catalog, asset)) {
        if (image_of(catalog, asset))
            continue;
        WEIR_TRY(extract_model(x, asset, files, error));
        files += 2;
    }
    return WEIR_OK;
}

weir_status weir_pack_extract(const weir_bytes *bytes, const weir_extract_desc *desc, weir_error *error) {
    extraction x = {.heap = {.allocator = desc->allocator}, .memory = {.heap = &x.heap}, .desc = *desc};
    weir_unpacker_init(&x.unpacker, &x.heap);
    weir_reader_init(&x.reader, bytes, &x.unpacker, NULL);
    weir_status status = run(&x, error);
    for (size_t i = 0; status != WEIR_OK && i < x.file_count; i++)
        if (x.files[i].written && !x.files[i].existed)
            g_unlink(x.files[i].path);
    weir_team_destroy(x.team);
    weir_free(&x.heap, x.taken_names.cells);
    weir_scope_free(&x.memory);
    weir_reader_destroy(&x.reader);
    weir_unpacker_destroy(&x.unpacker);
    return status;
}
