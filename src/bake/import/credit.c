/* Finds the copyright and the author in PNG's text chunks, the Exif data of JPEG, PNG and WebP, OpenEXR's owner and
 * COLLADA's contributor. Reporting a damaged container is left to the file's reader. */
#include "bake/image/reader.h"
#include "bake/import/files.h"
#include "bake/import/metadata.h"

#include <glib.h>
#include <zlib.h>

static uint32_t big_endian(const uint8_t *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* Steps over a text that ends with a NUL. Gives "" if there is none. */
static const char *take_text(weir_fields *fields) {
    const char *text = (const char *)fields->from + fields->at;
    return weir_fields_skip(fields, strnlen(text, fields->size - fields->at) + 1) ? text : "";
}

/* Steps over a 32-bit size and that many bytes. Gives NULL if they are not there. */
static const uint8_t *take_sized(weir_fields *fields, uint32_t *size) {
    weir_field_bytes(fields, size, sizeof *size);
    const uint8_t *bytes = fields->from + fields->at;
    return weir_fields_skip(fields, *size) ? bytes : NULL;
}

static void read_exif(metadata_importer *importer, const uint8_t *bytes, size_t size) {
    size_t prefix = WEIR_STARTS_WITH(bytes, size, "Exif\0\0") ? 6 : 0;
    weir_metadata_read_tiff(importer, (weir_mapping){bytes + prefix, size - prefix}, true);
}

/* Each marker before the first scan has a length, which counts itself. */
static void read_jpeg(metadata_importer *importer, weir_mapping file) {
    enum { APP1 = 0xe1, START_OF_SCAN = 0xda };
    for (size_t at = 2; at + 4 <= file.size && file.bytes[at] == 0xff && file.bytes[at + 1] != START_OF_SCAN;) {
        size_t length = big_endian(file.bytes + at + 2, 2);
        if (length < 2 || length > file.size - at - 2)
            return;
        if (file.bytes[at + 1] == APP1 && WEIR_STARTS_WITH(file.bytes + at + 4, length - 2, "Exif\0\0")) {
            read_exif(importer, file.bytes + at + 4, length - 2);
            return;
        }
        at += 2 + length;
    }
}

static void read_webp(metadata_importer *importer, weir_mapping file) {
    weir_fields fields = weir_fields_read(file.bytes + 12, file.size - 12);
    while (!fields.failed) {
        char type[4];
        uint32_t size = 0;
        WEIR_FIELD(&fields, type);
        const uint8_t *content = take_sized(&fields, &size);
        if (content && memcmp(type, "EXIF", 4) == 0) {
            read_exif(importer, content, size);
            return;
        }
        weir_fields_skip(&fields, size % 2);
    }
}

/* `form` is the first letter of tEXt, zTXt or iTXt. Only the last is UTF-8, and the others are Latin-1; but many
 * programs put UTF-8 in those too. */
static void read_png_text(const metadata_importer *importer, uint8_t form, weir_fields chunk) {
    const char *keyword = take_text(&chunk);
    bool is_copyright = g_ascii_strcasecmp(keyword, "Copyright") == 0;
    uint32_t kind = is_copyright ? WEIR_ANNOTATION_COPYRIGHT : WEIR_ANNOTATION_AUTHOR;
    if ((!is_copyright && g_ascii_strcasecmp(keyword, "Author") != 0) ||
        weir_annotations_find(weir_node_annotations(importer->asset), kind, &(size_t){0}))
        return;
    uint8_t compressed = form == 'z';
    if (form == 'i')
        WEIR_FIELD(&chunk, compressed);
    weir_fields_skip(&chunk, form != 't'); /* the method of compression */
    if (form == 'i') {
        take_text(&chunk); /* the language, and the keyword in that */
        take_text(&chunk);
    }
    const char *text = (const char *)chunk.from + chunk.at;
    size_t length = chunk.failed ? 0 : WEIR_MIN(chunk.size - chunk.at, WEIR_MAX_ANNOTATION_BYTES);
    uint8_t *inflated = compressed ? g_malloc(WEIR_MAX_ANNOTATION_BYTES) : NULL;
    if (inflated) {
        uLongf size = WEIR_MAX_ANNOTATION_BYTES;
        length = uncompress(inflated, &size, (const uint8_t *)text, length) == Z_DATA_ERROR ? 0 : size;
        text = (const char *)inflated;
    }
    length = strnlen(text, length);
    char *converted = NULL;
    if (!g_utf8_validate(text, (gssize)length, NULL))
        text = converted = g_convert(text, (gssize)length, "UTF-8", "ISO-8859-1", NULL, &length, NULL);
    weir_metadata_add_text(importer, kind, text, length);
    g_free(converted);
    g_free(inflated);
}

/* A chunk is a length, a type, its data and a CRC. */
enum { PNG_CHUNK_FRAME = 12 };

/* Returns where the next chunk starts if this one is of text or Exif and passes its CRC, and otherwise 0. */
static size_t read_png_chunk(metadata_importer *importer, weir_mapping file, size_t at) {
    const uint8_t *type = file.bytes + at + 4;
    bool is_exif = memcmp(type, "eXIf", 4) == 0;
    if (!is_exif && memcmp(type, "tEXt", 4) != 0 && memcmp(type, "zTXt", 4) != 0 && memcmp(type, "iTXt", 4) != 0)
        return 0;
    uint32_t length = big_endian(file.bytes + at, 4);
    if (length > file.size - at - PNG_CHUNK_FRAME ||
        crc32_z(0, type, (size_t)length + 4) != big_endian(type + 4 + length, 4))
        return 0;
    if (is_exif)
        read_exif(importer, type + 4, length);
    else
        read_png_text(importer, type[0], weir_fields_read(type + 4, length));
    return at + PNG_CHUNK_FRAME + length;
}

/* Text may also follow the image data. Walking through that would read the whole file, so the end is searched. */
static void read_png(metadata_importer *importer, weir_mapping file) {
    enum { SIGNATURE_BYTES = 8, SEARCHED_BYTES = 64 << 10 };
    size_t at = SIGNATURE_BYTES;
    for (; at + PNG_CHUNK_FRAME <= file.size && memcmp(file.bytes + at + 4, "IDAT", 4) != 0;
         at += PNG_CHUNK_FRAME + (size_t)big_endian(file.bytes + at, 4))
        read_png_chunk(importer, file, at);
    at = WEIR_MAX(at, file.size - WEIR_MIN(file.size, SEARCHED_BYTES));
    while (at + PNG_CHUNK_FRAME <= file.size) {
        size_t next = read_png_chunk(importer, file, at);
        at = next ? next : at + 1;
    }
}

/* After the signature and the version, each attribute is a name, a type, a size and a value. */
static void read_exr(const metadata_importer *importer, weir_mapping file) {
    weir_fields fields = weir_fields_read(file.bytes, file.size);
    weir_fields_skip(&fields, 8);
    for (const char *name = take_text(&fields); *name; name = take_text(&fields)) {
        const char *type = take_text(&fields);
        uint32_t size = 0;
        const uint8_t *value = take_sized(&fields, &size);
        if (strcmp(name, "owner") == 0 && strcmp(type, "string") == 0)
            weir_metadata_add_text(importer, WEIR_ANNOTATION_COPYRIGHT, (const char *)value, size);
    }
}

static void read_collada(const metadata_importer *importer, weir_mapping file) {
    char *copyright = weir_xml_find_text(file, "copyright"), *author = weir_xml_find_text(file, "author");
    weir_metadata_add_text(importer, WEIR_ANNOTATION_COPYRIGHT, copyright, SIZE_MAX);
    weir_metadata_add_text(importer, WEIR_ANNOTATION_AUTHOR, author, SIZE_MAX);
    g_free(copyright);
    g_free(author);
}

static bool is_tiff(weir_mapping file) {
    static const char signatures[][4] = {
        {'I', 'I', 42, 0}, {'M', 'M', 0, 42}, {'I', 'I', 43, 0}, {'M', 'M', 0, 43}};
    for (size_t i = 0; i < WEIR_COUNT(signatures) && file.size >= 4; i++)
        if (memcmp(file.bytes, signatures[i], 4) == 0)
            return true;
    return false;
}

void weir_metadata_read_file(metadata_importer *importer, weir_mapping file) {
    if (is_tiff(file))
        weir_metadata_read_tiff(importer, file, false);
    else if (WEIR_STARTS_WITH(file.bytes, file.size, WEIR_PNG_SIGNATURE))
        read_png(importer, file);
    else if (WEIR_STARTS_WITH(file.bytes, file.size, WEIR_JPEG_SIGNATURE))
        read_jpeg(importer, file);
    else if (file.size >= 12 && memcmp(file.bytes, "RIFF", 4) == 0 && memcmp(file.bytes + 8, "WEBP", 4) == 0)
        read_webp(importer, file);
    else if (WEIR_STARTS_WITH(file.bytes, file.size, "v/1\x01"))
        read_exr(importer, file);
    else if (weir_has_extension(importer->path, "dae"))
        read_collada(importer, file);
}
