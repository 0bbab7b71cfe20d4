/* Reads TIFF and BigTIFF through libtiff, from the mapped file: strips or tiles, interleaved or in planes, sparse
 * or not, with GDAL's mask inside it or beside it. It holds one row of tiles, or one small strip or scanline, of
 * each plane that it needs. */
#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "bake/image/tiff.h"
#include "bake/image/tiff_bands.h"

#include <math.h>

enum { SMALL_STRIP_BYTES = 1 << 20 }; /* larger strips are read by scanlines */

/* A libtiff handle, and the place that it has reached in the file. */
typedef struct tiff_handle {
    TIFF *tiff;
    weir_mapping file;
    uint64_t at;
    char cause[160]; /* the first error since this was emptied */
} tiff_handle;

/* A block is what libtiff decodes in one call. */
typedef enum block_kind { TILES, STRIPS, SCANLINES, RGBA_ROWS } block_kind;

/* One sample of a planar image, all those of an interleaved one, or a mask. */
typedef struct tiff_plane {
    tiff_handle *handle;
    block_kind kind;
    uint16_t sample;
    uint32_t block_width, block_height, blocks_across;
    uint64_t row_bytes; /* of a block */
    /* The current row of blocks: */
    uint32_t top, bottom;
    uint8_t *blocks;
    bool *absent; /* for each block, whether a sparse file leaves it out */
} tiff_plane;

typedef struct tiff_reader {
    /* The image's, then the mask's, and then one for each further plane that is read by scanlines. */
    tiff_handle handles[WEIR_MAX_BANDS + 1];
    uint32_t directory, mask_directory; /* the mask's is 0 if the file has none */
    weir_mapping mask_file;             /* if the mask is in a file beside it */
    weir_tiff_bands bands;
    weir_sample_converter samples;
    tiff_plane planes[WEIR_MAX_BANDS], mask;
    uint32_t plane_count, mask_bits;
    bool planar;
    bool alpha_in_doubt; /* whether it runs to 255, or to its type's limit */
    size_t bytes_read, released_at;
} tiff_reader;

static bool recognise(const void *start, size_t size) {
    return WEIR_STARTS_WITH(start, size, "II*\0") || WEIR_STARTS_WITH(start, size, "MM\0*") ||
           WEIR_STARTS_WITH(start, size, "II+\0") || WEIR_STARTS_WITH(start, size, "MM\0+");
}

static tmsize_t read_file(thandle_t user, void *to, tmsize_t wanted) {
    tiff_handle *handle = user;
    if (handle->at >= handle->file.size)
        return 0;
    size_t size = WEIR_MIN((size_t)wanted, handle->file.size - handle->at);
    memcpy(to, handle->file.bytes + handle->at, size);
    handle->at += size;
    return (tmsize_t)size;
}

static toff_t file_size(thandle_t user) {
    return ((tiff_handle *)user)->file.size;
}

static toff_t seek_file(thandle_t user, toff_t offset, int whence) {
    tiff_handle *handle = user;
    if (whence != SEEK_SET)
        offset += whence == SEEK_CUR ? handle->at : handle->file.size;
    return handle->at = offset;
}

static int close_file(thandle_t user) {
    (void)user;
    return 0;
}

static int map_file(thandle_t user, void **bytes, toff_t *size) {
    *bytes = (void *)((tiff_handle *)user)->file.bytes;
    *size = file_size(user);
    return 1;
}

/* Returning 1 keeps libtiff from the process's own handlers. */
WEIR_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *user, const char *module, const char *format, va_list arguments) {
    (void)tiff;
    (void)module;
    tiff_handle *handle = user;
    if (!handle->cause[0])
        vsnprintf(handle->cause, sizeof handle->cause, format, arguments);
    return 1;
}

/* libjpeg only warns when a block's data ends early. */
WEIR_PRINTF(4, 0)
static int on_warning(TIFF *tiff, void *user, const char *module, const char *format, va_list arguments) {
    (void)tiff;
    tiff_handle *handle = user;
    char text[sizeof handle->cause];
    if (handle->cause[0] || !module || strcmp(module, "JPEGLib") != 0)
        return 1;
    vsnprintf(text, sizeof text, format, arguments);
    if (strstr(text, "premature end of data"))
        memcpy(handle->cause, text, sizeof text);
    return 1;
}

static weir_status tiff_failure(const tiff_handle *handle, weir_error *error) {
    const char *cause = handle->cause;
    if (strstr(cause, "Cannot handle different") || strstr(cause, "not supported") ||
        strstr(cause, "not implemented"))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "libtiff does not read this kind of TIFF: %s", cause);
    return WEIR_FAIL(error, WEIR_DAMAGED, "the TIFF image is truncated or damaged%s%s", *cause ? ": " : "", cause);
}

static weir_status select_directory(tiff_handle *handle, uint32_t directory, weir_error *error) {
    if (!TIFFSetDirectory(handle->tiff, directory))
        return tiff_failure(handle, error);
    if (weir_tiff_short(handle->tiff, TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        weir_tiff_short(handle->tiff, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR)
        TIFFSetField(handle->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    return WEIR_OK;
}

/* In mode O, the offsets of blocks are loaded as they are needed. */
static weir_status open_handle(weir_mapping file, tiff_handle *handle, weir_error *error) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return WEIR_OUT_OF_MEMORY(error);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, handle);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, handle);
    handle->file = file;
    handle->tiff = TIFFClientOpenExt("TIFF", "rO", handle, read_file, read_file, seek_file, close_file, file_size,
                                     map_file, NULL, options);
    TIFFOpenOptionsFree(options);
    return handle->tiff ? WEIR_OK : tiff_failure(handle, error);
}

/* The image is the first that is neither an overview nor a mask. Its mask follows it, and has its size. */
static weir_status find_image(weir_decoder *decoder, tiff_reader *reader, weir_error *error) {
    TIFF *tiff = reader->handles[0].tiff;
    weir_image_facts *facts = &decoder->facts;
    uint16_t children = 0;
    TIFFGetField(tiff, TIFFTAG_SUBIFD, &children, &(const uint64_t *){NULL});
    bool is_dng = TIFFGetField(tiff, TIFFTAG_DNGVERSION, &(const uint8_t *){NULL}), readable = true;
    uint32_t pages = 0;
    for (uint32_t directory = 0; readable; directory++) {
        uint32_t type = weir_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
        uint32_t width = weir_tiff_long(tiff, TIFFTAG_IMAGEWIDTH, 0);
        uint32_t height = weir_tiff_long(tiff, TIFFTAG_IMAGELENGTH, 0);
        pages += !type;
        if (!directory || (!type && pages == 1)) {
            reader->directory = directory;
            facts->width = width;
            facts->height = height;
        } else if (type == FILETYPE_MASK && pages == 1) {
            if (width == facts->width && height == facts->height && !reader->mask_directory)
                reader->mask_directory = directory;
            else
                weir_image_drop(facts, "a mask that does not fit the image");
        }
        if (TIFFLastDirectory(tiff))
            break;
        readable = TIFFReadDirectory(tiff);
    }
    if (is_dng || (!pages && children))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is a camera's raw file: develop it to a TIFF or PNG first");
    if (pages > 1)
        weir_image_drop(facts, "%u later page%s", pages - 1, pages > 2 ? "s" : "");
    if (!readable || weir_tiff_directory_is_cut(decoder->file, TIFFCurrentDirOffset(tiff)))
        weir_image_drop(facts, "any later pages or mask, as their directory cannot be read");
    reader->handles[0].cause[0] = 0;
    return select_directory(&reader->handles[0], reader->directory, error);
}

/* Chooses a plane's blocks, and adds what they take to `*held`. */
static weir_status plan_plane(const weir_image_facts *facts, tiff_handle *handle, bool as_rgba, tiff_plane *plane,
                              double *held, weir_error *error) {
    TIFF *tiff = handle->tiff;
    uint16_t compression = weir_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    *plane = (tiff_plane){handle, STRIPS, .block_width = facts->width, .block_height = facts->height};
    if (TIFFIsTiled(tiff)) {
        plane->kind = TILES;
        plane->block_width = weir_tiff_long(tiff, TIFFTAG_TILEWIDTH, 0);
        plane->block_height = weir_tiff_long(tiff, TIFFTAG_TILELENGTH, 0);
        plane->row_bytes = TIFFTileRowSize64(tiff);
    } else {
        plane->block_height = WEIR_MIN(weir_tiff_long(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX), facts->height);
        plane->row_bytes = TIFFScanlineSize64(tiff);
    }
    if (!plane->row_bytes || !plane->block_width || !plane->block_height)
        return tiff_failure(handle, error);
    /* These codecs decode a whole block into buffers of their own. */
    bool buffered = as_rgba || compression == COMPRESSION_LERC || compression == COMPRESSION_WEBP ||
                    compression == COMPRESSION_JBIG || compression == COMPRESSION_PIXARLOG;
    double block_bytes = (double)plane->row_bytes * plane->block_height;
    *held += buffered ? 2 * block_bytes : 0;
    if (as_rgba) {
        plane->kind = RGBA_ROWS;
        plane->block_width = facts->width;
        plane->block_height = WEIR_MIN(plane->block_height, facts->height);
        plane->row_bytes = (uint64_t)facts->width * 4;
    } else if (plane->kind == STRIPS && !buffered && block_bytes > SMALL_STRIP_BYTES) {
        plane->kind = SCANLINES;
        plane->block_height = 1;
    }
    plane->blocks_across = (uint32_t)weir_divide_up(facts->width, plane->block_width);
    *held += (double)plane->row_bytes * plane->block_height * plane->blocks_across;
    return WEIR_OK;
}

/* libtiff keeps an offset and a size for each block. */
static double index_bytes(TIFF *tiff) {
    return 16.0 * (TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff));
}

static weir_status plan_image(weir_decoder *decoder, tiff_reader *reader, double *held, weir_error *error) {
    const weir_tiff_bands *bands = &reader->bands;
    tiff_handle *handle = &reader->handles[0];
    bool planar = reader->planar = !bands->as_rgba && bands->samples > 1 &&
                                   weir_tiff_short(handle->tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    reader->plane_count = planar ? weir_color_bands(bands->format.model) + bands->format.has_alpha : 1;
    for (uint32_t i = 0; i < reader->plane_count; i++) {
        /* A handle decodes one strip at a time, so planes cannot share it part of the way through theirs. */
        if (i && reader->planes[0].kind == SCANLINES) {
            handle = &reader->handles[i + 1];
            WEIR_TRY(open_handle(decoder->file, handle, error));
            WEIR_TRY(select_directory(handle, reader->directory, error));
        }
        *held += !i || handle != reader->handles ? index_bytes(handle->tiff) : 0;
        WEIR_TRY(plan_plane(&decoder->facts, handle, bands->as_rgba, &reader->planes[i], held, error));
        reader->planes[i].sample = planar ? bands->chosen[i] : 0;
    }
    /* Subsampling that a codec does not undo would make the rows shorter than their samples. */
    uint64_t bits = (uint64_t)reader->planes[0].block_width * (planar ? 1 : bands->samples) * bands->format.bits;
    if (reader->planes[0].row_bytes < weir_divide_up(bits, 8))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "this TIFF's kind of subsampling is not supported");
    return WEIR_OK;
}

/* Leaves the handle closed if there is none. One that belongs to an earlier form of the image is dropped. */
static weir_status open_mask_beside(weir_decoder *decoder, tiff_reader *reader, weir_error *error) {
    const weir_image *image = &decoder->reading.image;
    tiff_handle *handle = &reader->handles[1];
    char path[WEIR_PATH_MAX];
    if (!image->standalone || !image->path || !weir_tiff_mask_path(image->path, path) ||
        !weir_path_same_file(path, path))
        return WEIR_OK;
    weir_status status = weir_file_map(path, &reader->mask_file, error);
    if (status == WEIR_OK)
        status = open_handle(reader->mask_file, handle, error);
    WEIR_TRY(weir_error_name(error, status, weir_base_name(path)));
    if (weir_tiff_long(handle->tiff, TIFFTAG_IMAGEWIDTH, 0) != decoder->facts.width ||
        weir_tiff_long(handle->tiff, TIFFTAG_IMAGELENGTH, 0) != decoder->facts.height) {
        weir_image_drop(&decoder->facts, "a .msk file that does not fit the image");
        TIFFClose(handle->tiff);
        handle->tiff = NULL;
    }
    return WEIR_OK;
}

static weir_status plan_mask(weir_decoder *decoder, tiff_reader *reader, double *held, weir_error *error) {
    tiff_handle *handle = &reader->handles[1];
    if (reader->mask_directory) {
        WEIR_TRY(open_handle(decoder->file, handle, error));
        WEIR_TRY(select_directory(handle, reader->mask_directory, error));
    } else {
        WEIR_TRY(open_mask_beside(decoder, reader, error));
    }
    if (!handle->tiff)
        return WEIR_OK;
    reader->mask_bits = weir_tiff_short(handle->tiff, TIFFTAG_BITSPERSAMPLE, 1);
    if (reader->mask_bits != 1 && reader->mask_bits != 8)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF mask of %u bits is not supported", reader->mask_bits);
    if (weir_tiff_short(handle->tiff, TIFFTAG_SAMPLESPERPIXEL, 1) != 1)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF with a mask for each band is not supported");
    decoder->facts.has_alpha = true;
    decoder->facts.samples.has_nodata = false;
    *held += index_bytes(handle->tiff);
    return plan_plane(&decoder->facts, handle, false, &reader->mask, held, error);
}

static bool is_deep_map_with_alpha(weir_mapping file, const weir_sample_format *format) {
    enum { GEO_KEY_DIRECTORY = 34735 };
    weir_tiff_field field;
    return format->has_alpha && !format->premultiplied && format->bits > 8 &&
           (weir_tiff_find_field(file, GEO_KEY_DIRECTORY, &field) ||
            weir_tiff_find_field(file, TIFFTAG_GDAL_METADATA, &field));
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    tiff_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, tiff_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "TIFF", 5);
    WEIR_TRY(open_handle(decoder->file, &reader->handles[0], error));
    WEIR_TRY(find_image(decoder, reader, error));
    WEIR_TRY(weir_image_check_size(facts, error));
    TIFF *tiff = reader->handles[0].tiff;
    facts->orientation = weir_tiff_short(tiff, TIFFTAG_ORIENTATION, 0);
    weir_status status = weir_tiff_read_bands(decoder, tiff, &reader->bands, error);
    facts->has_alpha = reader->bands.format.has_alpha;
    WEIR_TRY(status);
    weir_samples_open(decoder, &reader->bands.format, &reader->samples);
    reader->alpha_in_doubt = is_deep_map_with_alpha(decoder->file, &reader->bands.format);
    double held = 0;
    WEIR_TRY(plan_image(decoder, reader, &held, error));
    WEIR_TRY(plan_mask(decoder, reader, &held, error));
    if (held > (double)facts->width * WEIR_DECODER_BASE_ROWS * 4)
        facts->extra_bytes = (uint64_t)WEIR_MIN(held, 0x1p50);
    facts->extra_reason = "a TIFF of such large tiles or strips";
    return WEIR_OK;
}

/* The orientation is left to the decoder. */
static bool decode_rgba_rows(tiff_plane *plane) {
    TIFFRGBAImage image;
    char cause[1024]; /* the size that libtiff asks for */
    if (!TIFFRGBAImageBegin(&image, plane->handle->tiff, true, cause)) {
        snprintf(plane->handle->cause, sizeof plane->handle->cause, "its kind of YCbCr is not supported");
        return false;
    }
    image.req_orientation = image.orientation;
    image.row_offset = (int)plane->top;
    bool decoded =
        TIFFRGBAImageGet(&image, (uint32_t *)plane->blocks, plane->block_width, plane->bottom - plane->top);
    TIFFRGBAImageEnd(&image);
    return decoded;
}

static bool decode_block(tiff_reader *reader, tiff_plane *plane, uint32_t column) {
    TIFF *tiff = plane->handle->tiff;
    uint32_t block = TIFFIsTiled(tiff)
                         ? TIFFComputeTile(tiff, column * plane->block_width, plane->top, 0, plane->sample)
                         : TIFFComputeStrip(tiff, plane->top, plane->sample);
    int failed = 0;
    if (TIFFGetStrileOffset(tiff, block) > plane->handle->file.size) {
        snprintf(plane->handle->cause, sizeof plane->handle->cause, "the file ends before row %u", plane->top);
        return false;
    }
    plane->absent[column] = !TIFFGetStrileByteCountWithErr(tiff, block, &failed) && plane->kind != RGBA_ROWS;
    if (failed || plane->absent[column])
        return !failed;
    size_t block_bytes = plane->row_bytes * plane->block_height;
    uint8_t *to = plane->blocks + column * block_bytes;
    reader->bytes_read += block_bytes;
    switch (plane->kind) {
    case TILES:
        return TIFFReadEncodedTile(tiff, block, to, (tmsize_t)block_bytes) >= 0;
    case STRIPS:
        return TIFFReadEncodedStrip(tiff, block, to, (tmsize_t)block_bytes) >= 0;
    case SCANLINES:
        return TIFFReadScanline(tiff, to, plane->top, plane->sample) >= 0;
    default:
        return decode_rgba_rows(plane);
    }
}

/* Decodes the row of blocks that holds row `y`, unless it is the current one. */
static weir_status reach_row(weir_decoder *decoder, tiff_plane *plane, uint32_t y, weir_error *error) {
    tiff_reader *reader = decoder->state;
    if (y < plane->bottom)
        return WEIR_OK;
    if (!plane->blocks) {
        plane->blocks = weir_scope_alloc(&decoder->memory, (size_t)plane->blocks_across * plane->block_height,
                                         plane->row_bytes);
        plane->absent = WEIR_NEW(&decoder->memory, bool, plane->blocks_across);
    }
    if (decoder->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    plane->top = y - y % plane->block_height;
    plane->bottom = (uint32_t)WEIR_MIN((uint64_t)plane->top + plane->block_height, decoder->facts.height);
    for (uint32_t column = 0; column < plane->blocks_across; column++) {
        plane->handle->cause[0] = 0;
        if (!decode_block(reader, plane, column) || plane->handle->cause[0])
            return tiff_failure(plane->handle, error);
        weir_decoder_scanned(decoder, reader->bytes_read, &reader->released_at);
    }
    return WEIR_OK;
}

/* NULL if the block is absent. */
static const uint8_t *block_row(const tiff_plane *plane, uint32_t column, uint32_t y) {
    size_t row = (size_t)column * plane->block_height + (y - plane->top);
    return plane->absent[column] ? NULL : plane->blocks + row * plane->row_bytes;
}

/* The reader's band `index`, in one block of row `y`. */
static weir_band find_band(const tiff_reader *reader, uint32_t index, uint32_t column, uint32_t y) {
    const weir_tiff_bands *bands = &reader->bands;
    if (reader->planar)
        return (weir_band){block_row(&reader->planes[index], column, y), 0, 1};
    return (weir_band){block_row(reader->planes, column, y), bands->chosen[index],
                       bands->as_rgba ? 4 : bands->samples};
}

/* The texels of a block's row that lie within the image. */
static uint32_t block_texels(const tiff_plane *plane, uint32_t column, uint32_t width) {
    return WEIR_MIN(width - column * plane->block_width, plane->block_width);
}

/* OpenDroneMap writes alpha as 0 or 255 at any depth, as does GDAL when it widens bytes, and no tag says so. That
 * range is taken from the first row that shows anything, if its largest alpha is 255, and until one is larger. */
static void judge_alpha_range(tiff_reader *reader, uint32_t y, uint32_t width) {
    weir_sample_format *format = &reader->samples.format;
    float largest = 0;
    for (uint32_t column = 0; column < reader->planes[0].blocks_across; column++) {
        weir_band alpha = find_band(reader, weir_color_bands(format->model), column, y);
        largest = fmaxf(largest, weir_samples_largest(format, alpha, block_texels(reader->planes, column, width)));
    }
    format->alpha_to_255 = format->alpha_to_255 ? largest <= 255 : largest == 255;
    reader->alpha_in_doubt = format->alpha_to_255 || largest == 0;
}

static size_t texel_words(const tiff_reader *reader) {
    return reader->samples.floats ? 4 : 1;
}

static void convert_row(const tiff_reader *reader, uint32_t y, uint32_t width, uint32_t *to) {
    const weir_sample_format *format = &reader->bands.format;
    for (uint32_t column = 0; column < reader->planes[0].blocks_across; column++) {
        weir_band bands[WEIR_MAX_BANDS] = {0};
        for (uint32_t c = 0; c < weir_color_bands(format->model) + format->has_alpha; c++)
            bands[c] = find_band(reader, c, column, y);
        weir_samples_to_rgba(&reader->samples, bands, block_texels(reader->planes, column, width),
                             to + (size_t)column * reader->planes[0].block_width * texel_words(reader));
    }
}

/* A mask is 0 where the image is clear. */
static void apply_mask(const tiff_reader *reader, uint32_t y, uint32_t width, uint32_t *texels) {
    const tiff_plane *mask = &reader->mask;
    size_t words = texel_words(reader);
    uint32_t kept_bits = reader->samples.floats ? 0 : ~WEIR_OPAQUE;
    for (uint32_t column = 0; column < mask->blocks_across; column++) {
        uint32_t *alphas = texels + (size_t)column * mask->block_width * words + words - 1;
        const uint8_t *row = block_row(mask, column, y);
        uint32_t count = block_texels(mask, column, width);
        for (uint32_t x = 0; x < count; x++) {
            if (row && reader->mask_bits == 1 && row[x / 8] == UINT8_MAX)
                x |= 7;
            else if (!row || !(reader->mask_bits == 1 ? row[x / 8] << x % 8 & 0x80 : row[x]))
                alphas[x * words] &= kept_bits;
        }
    }
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    tiff_reader *reader = decoder->state;
    WEIR_TRY(weir_samples_start(decoder, &reader->samples, error));
    for (uint32_t y = rows.first; y < rows.first + rows.count; y++, rows.texels += rows.stride) {
        for (uint32_t i = 0; i < reader->plane_count; i++)
            WEIR_TRY(reach_row(decoder, &reader->planes[i], y, error));
        if (reader->alpha_in_doubt)
            judge_alpha_range(reader, y, decoder->facts.width);
        convert_row(reader, y, decoder->facts.width, rows.texels);
        if (!reader->mask.handle)
            continue;
        WEIR_TRY(reach_row(decoder, &reader->mask, y, error));
        apply_mask(reader, y, decoder->facts.width, rows.texels);
    }
    weir_mapping_release(reader->mask_file);
    return WEIR_OK;
}

static void close_image(void *state) {
    tiff_reader *reader = state;
    weir_samples_close(&reader->samples);
    for (size_t i = 0; i < WEIR_COUNT(reader->handles); i++)
        if (reader->handles[i].tiff)
            TIFFClose(reader->handles[i].tiff);
    weir_file_unmap(&reader->mask_file);
}

const weir_image_reader weir_libtiff_reader = {recognise, open_image, read_rows, close_image};
