/* Reads one layer of an OpenEXR file, in strips. libvips's loader would hold the whole image as floats. OpenEXR
 * allocates whatever a header asks for, so the headers are parsed and checked here first. */
#include "bake/image/exr_library.h"
#include "bake/image/reader.h"
#include "base/fields.h"

#include <glib.h>

enum { STRIP_ROWS = 32 };
enum { DEEP = 0x800, MULTI_PART = 0x1000 }; /* flags of the version field */

typedef struct exr_part {
    int32_t data_window[4]; /* left, top, right, bottom */
    uint32_t tile[2];       /* width and height; 0 for scanlines */
    uint8_t compression;
    bool deep;
    weir_fields channels, name;
} exr_part;

/* The part of a channel's name before its last dot. */
typedef struct layer_name {
    const char *text;
    int length;
} layer_name;

typedef struct exr_reader {
    exr_part part;
    layer_name name;
    weir_exr_layer layer;
    bool grey;
    weir_exr_file *file;
    float *strip;
} exr_reader;

static bool recognise(const void *start, size_t size) {
    return WEIR_STARTS_WITH(start, size, "\x76\x2f\x31\x01");
}

/* Reads a NUL-terminated name. It is empty at the end of a list, and past the end of the fields. */
static const char *read_name(weir_fields *fields) {
    bool readable = !fields->failed && fields->at < fields->size;
    const uint8_t *start = readable ? fields->from + fields->at : NULL;
    const uint8_t *end = readable ? memchr(start, 0, fields->size - fields->at) : NULL;
    weir_fields_skip(fields, end ? (size_t)(end - start) + 1 : SIZE_MAX);
    return end ? (const char *)start : "";
}

/* The name of the next channel in a list, or NULL. */
static const char *next_channel(weir_fields *list) {
    enum { BYTES_AFTER_NAME = 16 };
    const char *name = read_name(list);
    return *name && weir_fields_skip(list, BYTES_AFTER_NAME) ? name : NULL;
}

static void read_attribute(const char *name, weir_fields value, exr_part *part) {
    if (strcmp(name, "dataWindow") == 0)
        WEIR_FIELD(&value, part->data_window);
    else if (strcmp(name, "tiles") == 0)
        WEIR_FIELD(&value, part->tile);
    else if (strcmp(name, "compression") == 0)
        WEIR_FIELD(&value, part->compression);
    else if (strcmp(name, "channels") == 0)
        part->channels = value;
    else if (strcmp(name, "name") == 0)
        part->name = value;
    else if (strcmp(name, "type") == 0)
        part->deep = WEIR_STARTS_WITH(value.from, value.size, "deep");
}

typedef struct part_list {
    weir_fields fields;
    uint32_t version;
    int index; /* of the part that was read last */
} part_list;

static part_list list_parts(weir_mapping file) {
    part_list list = {weir_fields_read(file.bytes, file.size), .index = -1};
    weir_fields_skip(&list.fields, 4); /* the signature */
    WEIR_FIELD(&list.fields, list.version);
    return list;
}

/* False after the last part. */
static bool next_part(part_list *list, exr_part *part) {
    weir_fields *fields = &list->fields;
    if (++list->index && !(list->version & MULTI_PART))
        return false;
    *part = (exr_part){.deep = (list->version & (DEEP | MULTI_PART)) == DEEP};
    bool has_attributes = false;
    for (const char *name = read_name(fields); *name; name = read_name(fields)) {
        has_attributes = true;
        read_name(fields); /* the type */
        uint32_t size = 0;
        WEIR_FIELD(fields, size);
        weir_fields value = weir_fields_read(fields->from + fields->at, size);
        if (weir_fields_skip(fields, size))
            read_attribute(name, value, part);
    }
    return has_attributes;
}

static layer_name layer_of(const char *channel) {
    const char *dot = strrchr(channel, '.');
    return (layer_name){channel, dot ? (int)(dot - channel) : 0};
}

static bool same_layer(layer_name a, layer_name b) {
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

/* Whether the last word of a dotted name is one of `words`, which a NULL ends. */
static bool ends_in_word(const char *name, size_t length, const char *const *words) {
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (size <= length && (size == length || name[length - size - 1] == '.') &&
            g_ascii_strncasecmp(name + length - size, *words, size) == 0)
            return true;
    }
    return false;
}

#define ENDS_IN_WORD(name, length, ...) ends_in_word(name, length, (const char *const[]){__VA_ARGS__, NULL})
/* The names that renderers give their finished picture. */
#define BEAUTY_NAMES "Combined", "beauty", "rgba", "rgb", "FinalImage", "C"

/* How surely a channel belongs to the finished picture. */
static int rank_channel(const exr_part *part, const char *channel) {
    enum { OTHER = 1, COLOR, UNNAMED_LAYER, BEAUTY, COMPOSITE, MAIN };
    layer_name layer = layer_of(channel);
    if (!ENDS_IN_WORD(channel, strlen(channel), "R", "G", "B", "red", "green", "blue") && strcmp(channel, "Y") != 0)
        return OTHER;
    if (!layer.length) {
        bool is_main =
            !part->name.size || ENDS_IN_WORD((const char *)part->name.from, part->name.size, BEAUTY_NAMES);
        return is_main ? MAIN : UNNAMED_LAYER;
    }
    if (ENDS_IN_WORD(channel, (size_t)layer.length, "Composite.Combined"))
        return COMPOSITE;
    return ENDS_IN_WORD(channel, (size_t)layer.length, BEAUTY_NAMES) ? BEAUTY : COLOR;
}

/* OpenEXR composites deep scanlines by depth and alpha. */
static bool can_flatten(exr_part part) {
    int found = 0;
    for (const char *channel; (channel = next_channel(&part.channels)) != NULL;)
        found += strcmp(channel, "Z") == 0 || strcmp(channel, "A") == 0;
    return found == 2 && !part.tile[0];
}

/* The first of the layers with the highest rank. */
static weir_status choose_layer(weir_mapping file, exr_reader *reader, weir_error *error) {
    part_list list = list_parts(file);
    int best = 0;
    bool has_deep = false;
    for (exr_part part; next_part(&list, &part);) {
        weir_fields channels = part.channels;
        bool readable = !part.deep || can_flatten(part);
        has_deep |= !readable;
        for (const char *channel; readable && (channel = next_channel(&channels)) != NULL;) {
            int rank = rank_channel(&part, channel);
            if (rank > best)
                *reader = (exr_reader){part, layer_of(channel), .layer.part = list.index};
            best = WEIR_MAX(best, rank);
        }
    }
    if (!list.fields.failed && !best && has_deep)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "a deep EXR image must have scanlines and the channels Z and A: flatten it first");
    const int32_t *window = reader->part.data_window;
    if (list.fields.failed || !best || window[0] > window[2] || window[1] > window[3])
        return WEIR_FAIL(error, WEIR_DAMAGED, "the EXR image's header is truncated or damaged");
    return WEIR_OK;
}

static const char *find_channel(const exr_reader *reader, const char *letter, const char *word) {
    weir_fields channels = reader->part.channels;
    for (const char *channel; (channel = next_channel(&channels)) != NULL;)
        if (same_layer(layer_of(channel), reader->name) && ENDS_IN_WORD(channel, strlen(channel), letter, word))
            return channel;
    return NULL;
}

/* Red, green and blue; or else the X, Y and Z of a vector; or else one channel as grey. */
static void choose_channels(exr_reader *reader) {
    static const char *const names[4][3] = {
        {"R", "red", "X"}, {"G", "green", "Y"}, {"B", "blue", "Z"}, {"A", "alpha"}};
    const char **channels = reader->layer.channels;
    for (int c = 0; c < 4; c++)
        channels[c] = find_channel(reader, names[c][0], names[c][1]);
    if (channels[0] || channels[1] || channels[2])
        return;
    for (int c = 0; c < 3; c++)
        channels[c] = find_channel(reader, names[c][2], NULL);
    if (channels[0] && channels[1])
        return;
    /* The layer's name is the start of its first channel's. */
    channels[0] = WEIR_OR(channels[1], reader->name.text);
    channels[1] = find_channel(reader, "RY", NULL);
    channels[2] = find_channel(reader, "BY", NULL);
    reader->layer.chroma = channels[1] && channels[2] && !reader->layer.part && strcmp(channels[0], "Y") == 0;
    reader->grey = !reader->layer.chroma;
    if (reader->grey)
        channels[1] = channels[2] = NULL;
    if (channels[3] == channels[0])
        channels[3] = NULL;
}

static void list_dropped(weir_decoder *decoder, const exr_reader *reader) {
    if (reader->part.deep)
        weir_image_drop(&decoder->facts, "its separate deep samples");
    part_list list = list_parts(decoder->file);
    for (exr_part part; next_part(&list, &part);) {
        if (list.index != reader->layer.part) {
            weir_image_drop(&decoder->facts, "part \"%.*s\"", (int)WEIR_MIN(part.name.size, 255),
                            part.name.size ? (const char *)part.name.from : "");
            continue;
        }
        layer_name listed = reader->name;
        const char *const *kept = reader->layer.channels;
        for (const char *channel; (channel = next_channel(&part.channels)) != NULL;) {
            layer_name layer = layer_of(channel);
            if (channel == kept[0] || channel == kept[1] || channel == kept[2] || channel == kept[3])
                continue;
            if (!layer.length || same_layer(layer, reader->name))
                weir_image_drop(&decoder->facts, "channel \"%s\"", channel);
            else if (!same_layer(layer, listed))
                weir_image_drop(&decoder->facts, "layer \"%.*s\"", layer.length, layer.text);
            listed = layer;
        }
    }
}

/* OpenEXR holds a block of scanlines, or a row of tiles, three times: as stored, as unpacked, and in the codec's
 * buffer. */
static weir_status estimate_memory(exr_part part, weir_image_facts *facts, weir_error *error) {
    static const uint16_t block_rows[] = {1, 1, 1, 16, 32, 16, 32, 32, 32, 256}; /* by compression */
    if (part.compression >= WEIR_COUNT(block_rows))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "EXR compression %u%s is not supported: save the image with ZIP",
                         part.compression, part.compression <= 11 ? " (HTJ2K)" : "");
    double rows = WEIR_OR(part.tile[1], block_rows[part.compression]), held = 0;
    while (next_channel(&part.channels))
        held += 3 * rows * WEIR_MAX(facts->width, part.tile[0]) * sizeof(float);
    facts->extra_bytes =
        held > (double)facts->width * WEIR_DECODER_BASE_ROWS * 4 ? (uint64_t)WEIR_MIN(held, 0x1p50) : 0;
    facts->extra_reason = "an EXR image of such large blocks";
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    exr_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, exr_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(choose_layer(decoder->file, reader, error));
    choose_channels(reader);
    list_dropped(decoder, reader);
    weir_image_facts *facts = &decoder->facts;
    const int32_t *window = reader->part.data_window;
    facts->width = (uint32_t)WEIR_MIN((int64_t)window[2] - window[0] + 1, UINT32_MAX);
    facts->height = (uint32_t)WEIR_MIN((int64_t)window[3] - window[1] + 1, UINT32_MAX);
    facts->has_alpha = reader->layer.channels[3];
    facts->deep = facts->hdr = facts->gives_floats = true;
    facts->samples = (weir_deep_samples){.bits = 32, .type = WEIR_SAMPLE_FLOAT};
    facts->grey = reader->grey;
    memcpy(facts->format, "EXR", 4);
    return estimate_memory(reader->part, facts, error);
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    exr_reader *reader = decoder->state;
    size_t width = decoder->facts.width;
    if (!reader->file) {
        reader->strip = WEIR_NEW(&decoder->memory, float, width *STRIP_ROWS * 4);
        if (!reader->strip)
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(weir_exr_open(decoder->file.bytes, decoder->file.size, &reader->layer, reader->part.data_window,
                               &reader->file, error));
    }
    for (uint32_t done = 0; done < rows.count; done += STRIP_ROWS) {
        uint32_t count = WEIR_MIN(rows.count - done, STRIP_ROWS);
        WEIR_TRY(weir_exr_read(reader->file, rows.first + done, count, reader->strip, error));
        weir_decoder_scanned(decoder, decoder->file.size, &(size_t){0});
        for (size_t i = 0; reader->grey && i < width * count * 4; i += 4)
            reader->strip[i + 1] = reader->strip[i + 2] = reader->strip[i];
        /* EXR colour is premultiplied by alpha. Data is taken as it is stored. */
        for (size_t y = 0; y < count; y++)
            weir_row_from_floats(&decoder->reading, reader->strip + y * width * 4, (uint32_t)width,
                                 decoder->reading.color, rows.texels + (done + y) * rows.stride);
    }
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_exr_close(((exr_reader *)state)->file);
}

const weir_image_reader weir_exr_reader = {recognise, open_image, read_rows, close_image};
