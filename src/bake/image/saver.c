/* Threads fill and compress a round of bands at once, and the calling thread then appends those to the file in
 * order. Every row is differenced horizontally, so that no band needs the one above. export/png_writer.c makes a
 * PNG of the bands; in a TIFF they are the strips, and its directory is written here. */
#include "bake/image/saver.h"

#include "base/fields.h"
#include "export/png_writer.h"
#include "pack/annotations.h"

#include <glib.h>
#include <math.h>

enum { BAND_ROWS = WEIR_PAGE_CONTENT };
/* A band is filtered in place. Its texels start this many bytes into its buffer, so that the filtered rows, which
 * in a PNG are a byte longer, never overtake them. */
enum { TEXELS_OFFSET = 2 * BAND_ROWS };
/* The buffers of a round stay within this, unless one band alone needs more. */
enum { MAX_ROUND_BYTES = 256 << 20 };

typedef struct image_saver {
    const weir_save_desc *desc;
    weir_scope memory;
    uint64_t file_size;
    uint32_t channels;
    uint32_t sample_bytes;
    uint32_t band_count;
    weir_band *round; /* the bands being made at once */
    uint32_t round_capacity;
    uint32_t round_start; /* the number of the first of them */
    bool tiff, bigtiff;
    uint64_t *band_offsets; /* in the file, and last where the bands end */
    weir_png_writer png;
} image_saver;

static weir_status write_at(const image_saver *saver, uint64_t offset, const void *bytes, size_t size,
                            weir_error *error) {
    return weir_error_name(error, weir_file_write(saver->desc->file, offset, bytes, size, error),
                           saver->desc->name);
}

static weir_status append(void *user, const void *bytes, size_t size, weir_error *error) {
    image_saver *saver = user;
    WEIR_TRY(write_at(saver, saver->file_size, bytes, size, error));
    saver->file_size += size;
    return WEIR_OK;
}

/* TIFF 6.0, little-endian. BigTIFF differs in that its offsets and counts take 8 bytes rather than 4. */

enum { TIFF_HEADER_BYTES = 16 }; /* BigTIFF's; a classic header leaves half of them zero */
enum { TIFF_MAX_ENTRIES = 26, TIFF_MAX_DIRECTORY_BYTES = 1024 };
enum { TIFF_ASCII = 2, TIFF_SHORT = 3, TIFF_LONG = 4, TIFF_DOUBLE = 12, TIFF_LONG8 = 16 };
enum {
    TAG_IMAGE_WIDTH = 256,
    TAG_IMAGE_LENGTH = 257,
    TAG_BITS_PER_SAMPLE = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC_INTERPRETATION = 262,
    TAG_STRIP_OFFSETS = 273,
    TAG_SAMPLES_PER_PIXEL = 277,
    TAG_ROWS_PER_STRIP = 278,
    TAG_STRIP_BYTE_COUNTS = 279,
    TAG_PREDICTOR = 317,
    TAG_EXTRA_SAMPLES = 338,
    TAG_SAMPLE_FORMAT = 339,
    TAG_GDAL_NODATA = 42113
};
enum { COMPRESSION_DEFLATE = 8, PHOTOMETRIC_GREY = 1, PHOTOMETRIC_RGB = 2, EXTRA_UNASSOCIATED_ALPHA = 2 };
enum { PREDICTOR_HORIZONTAL = 2, PREDICTOR_FLOATING_POINT = 3 };

typedef struct tiff_entry {
    uint16_t tag, type;
    uint64_t count;
    uint64_t value; /* the values themselves if they fit in the place of an offset, or else their offset */
} tiff_entry;

static size_t tiff_offset_size(const image_saver *saver) {
    return saver->bigtiff ? 8 : 4;
}

/* The `trailer` is what follows the strips. This puts their offsets or sizes in it, and returns the array's entry.
 */
static tiff_entry put_strip_array(const image_saver *saver, weir_fields *trailer, uint16_t tag) {
    uint64_t array_offset = saver->file_size + trailer->at;
    uint64_t value = 0;
    for (size_t i = 0; i < saver->band_count; i++) {
        const uint64_t *offsets = &saver->band_offsets[i];
        value = tag == TAG_STRIP_OFFSETS ? offsets[0] : offsets[1] - offsets[0];
        weir_field_bytes(trailer, &value, tiff_offset_size(saver));
    }
    return (tiff_entry){.tag = tag,
                        .type = saver->bigtiff ? TIFF_LONG8 : TIFF_LONG,
                        .count = saver->band_count,
                        .value = saver->band_count == 1 ? value : array_offset};
}

/* Values that do not fit in their entry go in the trailer. */
static tiff_entry put_values(const image_saver *saver, weir_fields *trailer, tiff_entry entry, const uint8_t *bytes,
                             size_t size) {
    if (size <= tiff_offset_size(saver)) {
        memcpy(&entry.value, bytes, size);
    } else {
        entry.value = saver->file_size + trailer->at;
        weir_field_span(trailer, &bytes, size);
        weir_fields_skip(trailer, size % 2);
    }
    return entry;
}

static tiff_entry put_for_each_channel(const image_saver *saver, weir_fields *trailer, uint16_t tag,
                                       uint32_t value) {
    const uint16_t values[4] = {(uint16_t)value, (uint16_t)value, (uint16_t)value, (uint16_t)value};
    return put_values(saver, trailer, (tiff_entry){tag, TIFF_SHORT, saver->channels, 0}, (const uint8_t *)values,
                      saver->channels * sizeof *values);
}

static tiff_entry put_nodata(const image_saver *saver, weir_fields *trailer) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    size_t size = strlen(g_ascii_dtostr(text, sizeof text, saver->desc->samples.nodata)) + 1;
    return put_values(saver, trailer, (tiff_entry){TAG_GDAL_NODATA, TIFF_ASCII, size, 0}, (const uint8_t *)text,
                      size);
}

/* Adds an entry for each annotation that is a known tag, and returns the new count. */
static size_t put_annotations(const image_saver *saver, weir_fields *trailer, tiff_entry *entries, size_t count) {
    for (size_t i = 0; i < WEIR_TIFF_ANNOTATIONS; i++) {
        const weir_tiff_annotation *tag = &weir_tiff_annotations[i];
        size_t size;
        const uint8_t *bytes = weir_annotations_find(saver->desc->annotations, tag->kind, &size);
        if (!size || size % tag->value_bytes)
            continue;
        tiff_entry entry = {(uint16_t)tag->kind, TIFF_ASCII, size / tag->value_bytes, 0};
        if (tag->value_bytes > 1)
            entry.type = tag->value_bytes == 2 ? TIFF_SHORT : TIFF_DOUBLE;
        entries[count++] = put_values(saver, trailer, entry, bytes, size);
    }
    return count;
}

static int compare_tags(const void *a, const void *b) {
    return ((const tiff_entry *)a)->tag - ((const tiff_entry *)b)->tag;
}

/* Puts the image file directory (IFD) after the arrays that it points to, and returns its offset in the file. */
static uint64_t put_directory(const image_saver *saver, weir_fields *trailer) {
    tiff_entry strip_offsets = put_strip_array(saver, trailer, TAG_STRIP_OFFSETS);
    tiff_entry strip_sizes = put_strip_array(saver, trailer, TAG_STRIP_BYTE_COUNTS);
    tiff_entry bits_per_sample = put_for_each_channel(saver, trailer, TAG_BITS_PER_SAMPLE, 8 * saver->sample_bytes);
    const weir_deep_samples *samples = &saver->desc->samples;
    tiff_entry entries[TIFF_MAX_ENTRIES] = {
        {TAG_IMAGE_WIDTH, TIFF_LONG, 1, saver->desc->width},
        {TAG_IMAGE_LENGTH, TIFF_LONG, 1, saver->desc->height},
        bits_per_sample,
        {TAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_DEFLATE},
        {TAG_PHOTOMETRIC_INTERPRETATION, TIFF_SHORT, 1, saver->desc->grey ? PHOTOMETRIC_GREY : PHOTOMETRIC_RGB},
        strip_offsets,
        {TAG_SAMPLES_PER_PIXEL, TIFF_SHORT, 1, saver->channels},
        {TAG_ROWS_PER_STRIP, TIFF_LONG, 1, BAND_ROWS},
        strip_sizes,
        {TAG_PREDICTOR, TIFF_SHORT, 1, saver->sample_bytes == 4 ? PREDICTOR_FLOATING_POINT : PREDICTOR_HORIZONTAL}};
    uint64_t entry_count = 0;
    while (entries[entry_count].tag)
        entry_count++;
    if (saver->desc->alpha)
        entries[entry_count++] = (tiff_entry){TAG_EXTRA_SAMPLES, TIFF_SHORT, 1, EXTRA_UNASSOCIATED_ALPHA};
    if (samples->type != WEIR_SAMPLE_UNSIGNED) /* TIFF numbers the same types from 1 */
        entries[entry_count++] = put_for_each_channel(saver, trailer, TAG_SAMPLE_FORMAT, samples->type + 1);
    if (samples->has_nodata)
        entries[entry_count++] = put_nodata(saver, trailer);
    entry_count = put_annotations(saver, trailer, entries, entry_count);
    qsort(entries, entry_count, sizeof *entries, compare_tags);
    uint64_t directory_offset = saver->file_size + trailer->at;
    weir_field_bytes(trailer, &entry_count, saver->bigtiff ? 8 : 2);
    for (size_t i = 0; i < entry_count; i++) {
        WEIR_FIELD(trailer, entries[i].tag);
        WEIR_FIELD(trailer, entries[i].type);
        weir_field_bytes(trailer, &entries[i].count, tiff_offset_size(saver));
        weir_field_bytes(trailer, &entries[i].value, tiff_offset_size(saver));
    }
    uint64_t no_next_directory = 0;
    weir_field_bytes(trailer, &no_next_directory, tiff_offset_size(saver));
    return directory_offset;
}

static weir_status write_tiff_header(const image_saver *saver, uint64_t directory_offset, weir_error *error) {
    static const uint8_t classic[] = {'I', 'I', 42, 0};
    static const uint8_t big[] = {'I', 'I', 43, 0, 8, 0, 0, 0};
    size_t size = tiff_offset_size(saver); /* each signature is as long as the offset that follows it */
    uint8_t header[TIFF_HEADER_BYTES] = {0};
    memcpy(header, saver->bigtiff ? big : classic, size);
    memcpy(header + size, &directory_offset, size);
    return write_at(saver, 0, header, sizeof header, error);
}

static weir_status end_tiff(image_saver *saver, weir_error *error) {
    size_t capacity =
        2 * tiff_offset_size(saver) * saver->band_count + saver->desc->annotations.size + TIFF_MAX_DIRECTORY_BYTES;
    uint8_t *bytes = WEIR_NEW(&saver->memory, uint8_t, capacity);
    if (!bytes)
        return WEIR_OUT_OF_MEMORY(error);
    weir_fields trailer = weir_fields_write(bytes, capacity);
    weir_fields_skip(&trailer, saver->file_size % 2); /* offsets must be even */
    uint64_t directory_offset = put_directory(saver, &trailer);
    WEIR_TRY(append(saver, bytes, trailer.at, error));
    return write_tiff_header(saver, directory_offset, error);
}

/* Bands. */

static weir_band_framing band_framing(const image_saver *saver, uint32_t number) {
    if (saver->tiff)
        return WEIR_BAND_WHOLE_STREAM;
    return number + 1 == saver->band_count ? WEIR_BAND_LAST_PART : WEIR_BAND_PART;
}

static size_t texel_words(const weir_save_desc *desc) {
    return desc->samples.bits ? 4 : 1;
}

static uint32_t stored_sample(const image_saver *saver, const uint32_t *texel, size_t channel) {
    bool is_alpha = saver->desc->alpha && channel + 1 == saver->channels;
    channel = is_alpha ? 3 : channel;
    if (saver->sample_bytes != 2)
        return saver->sample_bytes == 1 ? *texel >> 8 * channel & 255 : texel[channel];
    float value, opaque = saver->desc->samples.type == WEIR_SAMPLE_SIGNED ? INT16_MAX : UINT16_MAX;
    memcpy(&value, texel + channel, sizeof value);
    value *= is_alpha ? opaque : 1;
    return (uint32_t)(int32_t)(value + copysignf(0.5f, value)) & UINT16_MAX;
}

/* A row that is not 8-bit colour. PNG differences the bytes of big-endian samples, and TIFF its little-endian whole
 * numbers; or of floats the bytes, with the high ones of the whole row first. `row` has room for its samples. */
static void append_other_row(const image_saver *saver, weir_band *band, const uint32_t *texels, uint8_t *row) {
    size_t channels = saver->channels, bytes = saver->sample_bytes, count = saver->desc->width * channels;
    bool differences_numbers = saver->tiff && bytes == 2;
    uint32_t left[4] = {0};
    for (size_t i = 0; i < count; texels += texel_words(saver->desc)) {
        for (size_t c = 0; c < channels; c++, i++) {
            uint32_t sample = stored_sample(saver, texels, c);
            if (differences_numbers)
                memcpy(row + 2 * i, &(uint16_t){(uint16_t)(sample - left[c])}, 2);
            for (size_t byte = 0; !differences_numbers && byte < bytes; byte++)
                row[bytes == 4 ? byte * count + i : i * bytes + byte] = (uint8_t)(sample >> 8 * (bytes - 1 - byte));
            left[c] = sample;
        }
    }
    uint8_t *to = band->filtered + band->filtered_size;
    size_t size = count * bytes, distance = bytes == 2 ? 2 * channels : channels;
    memcpy(to, row, size);
    for (size_t i = distance; !differences_numbers && i < size; i++)
        to[i] = (uint8_t)(row[i] - row[i - distance]);
    band->filtered_size += size;
}

static weir_status make_band(void *context, size_t index, uint32_t thread, weir_error *error) {
    const image_saver *saver = context;
    const weir_save_desc *desc = saver->desc;
    weir_band *band = &saver->round[index];
    uint32_t number = saver->round_start + (uint32_t)index;
    uint32_t top = number * BAND_ROWS;
    weir_rows rows = {.first = top,
                      .count = WEIR_MIN(desc->height - top, BAND_ROWS),
                      .texels = (uint32_t *)(band->filtered + TEXELS_OFFSET),
                      .stride = desc->width * texel_words(desc)};
    WEIR_TRY(desc->fill(desc->user, rows, thread, error));
    band->filtered_size = 0;
    for (size_t y = 0; y < rows.count; y++) {
        if (!saver->tiff)
            weir_png_start_row(band, WEIR_PNG_FILTER_SUB);
        if (saver->sample_bytes == 1 && !desc->grey)
            weir_band_append_sub(band, rows.texels + y * rows.stride, desc->width, saver->channels);
        else
            append_other_row(saver, band, rows.texels + y * rows.stride, band->deflated);
    }
    return weir_error_name(error, weir_band_deflate(band, band_framing(saver, number), false, error), desc->name);
}

static weir_status write_round(image_saver *saver, uint32_t thread, weir_error *error) {
    uint32_t count = WEIR_MIN(saver->round_capacity, saver->band_count - saver->round_start);
    WEIR_TRY(weir_parallel_for(saver->desc->parallel, thread, count, make_band, saver, error));
    for (uint32_t i = 0; i < count; i++) {
        const weir_band *band = &saver->round[i];
        if (saver->tiff)
            WEIR_TRY(append(saver, band->deflated, band->deflated_size, error));
        else
            WEIR_TRY(weir_png_write_band(&saver->png, band, error));
        saver->band_offsets[saver->round_start + i + 1] = saver->file_size;
    }
    saver->round_start += count;
    return WEIR_OK;
}

static size_t band_buffer_size(const weir_save_desc *desc) {
    return TEXELS_OFFSET + desc->width * texel_words(desc) * sizeof(uint32_t) * WEIR_MIN(desc->height, BAND_ROWS);
}

static weir_status allocate_bands(image_saver *saver, weir_error *error) {
    size_t size = band_buffer_size(saver->desc);
    size_t bound = weir_band_deflate_bound(size);
    uint32_t useful = WEIR_MIN(weir_parallel_threads(saver->desc->parallel), saver->band_count);
    saver->round_capacity = (uint32_t)WEIR_CLAMP(MAX_ROUND_BYTES / (2 * size), 1, useful);
    saver->round = WEIR_NEW(&saver->memory, weir_band, saver->round_capacity);
    saver->band_offsets = WEIR_NEW(&saver->memory, uint64_t, saver->band_count + 1);
    for (size_t i = 0; saver->round && i < saver->round_capacity; i++)
        saver->round[i] = (weir_band){.filtered = WEIR_NEW(&saver->memory, uint8_t, size),
                                      .deflated = WEIR_NEW(&saver->memory, uint8_t, bound),
                                      .deflated_capacity = bound};
    return saver->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static weir_status begin_png(image_saver *saver, weir_error *error) {
    weir_metadata metadata = weir_metadata_read(saver->desc->annotations);
    char *copyright = g_utf8_make_valid(metadata.copyright, -1), *author = g_utf8_make_valid(metadata.author, -1);
    weir_png_desc png = {.width = saver->desc->width,
                         .height = saver->desc->height,
                         .channels = saver->channels,
                         .sink = {append, saver},
                         .copyright = copyright,
                         .author = author,
                         .deep = saver->sample_bytes == 2};
    weir_status status = weir_png_begin(&saver->png, &png, error);
    g_free(copyright);
    g_free(author);
    return status;
}

static weir_status save(image_saver *saver, uint32_t thread, weir_error *error) {
    WEIR_TRY(allocate_bands(saver, error));
    if (saver->tiff) {
        saver->file_size = TIFF_HEADER_BYTES; /* the header is written last, as it points to the directory */
    } else {
        WEIR_TRY(begin_png(saver, error));
    }
    saver->band_offsets[0] = saver->file_size;
    while (saver->round_start < saver->band_count)
        WEIR_TRY(write_round(saver, thread, error));
    return saver->tiff ? end_tiff(saver, error) : weir_png_end(&saver->png, error);
}

weir_status weir_image_save(const weir_save_desc *saving, uint32_t thread, weir_error *error) {
    uint32_t band_count = (uint32_t)weir_divide_up(saving->height, BAND_ROWS);
    uint32_t channels = (saving->grey ? 1 : 3) + saving->alpha, sample_bytes = WEIR_OR(saving->samples.bits / 8, 1);
    size_t band_bytes = (size_t)saving->width * channels * sample_bytes * WEIR_MIN(saving->height, BAND_ROWS);
    uint64_t worst_file_size = (uint64_t)(weir_band_deflate_bound(band_bytes) + 2 * sizeof(uint64_t)) * band_count +
                               TIFF_MAX_DIRECTORY_BYTES + saving->annotations.size;
    image_saver saver = {.desc = saving,
                         .memory = {.heap = saving->heap},
                         .channels = channels,
                         .sample_bytes = sample_bytes,
                         .band_count = band_count,
                         .tiff = saving->kind != WEIR_FILE_PNG,
                         .bigtiff = saving->kind == WEIR_FILE_BIGTIFF || worst_file_size > UINT32_MAX};
    weir_status status = save(&saver, thread, error);
    weir_scope_free(&saver.memory);
    return status;
}
