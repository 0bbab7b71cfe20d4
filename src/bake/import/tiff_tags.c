/* Reads the credit, orientation and GeoTIFF tags from the first image file directory of a TIFF or BigTIFF, or of
 * Exif data, which has the same form. */
#include "bake/image/tiff.h"
#include "bake/import/metadata.h"

#include <glib.h>

enum { TYPE_BYTE = 1, TYPE_ASCII = 2, TYPE_SHORT = 3, TYPE_UNDEFINED = 7, TYPE_FLOAT = 11, TYPE_DOUBLE = 12 };

static size_t value_bytes(uint32_t type) {
    static const uint8_t sizes[] = {[TYPE_BYTE] = 1,      [TYPE_ASCII] = 1, [TYPE_SHORT] = 2,
                                    [TYPE_UNDEFINED] = 1, [TYPE_FLOAT] = 4, [TYPE_DOUBLE] = 8};
    return type < WEIR_COUNT(sizes) ? sizes[type] : 0;
}

static bool has_values(weir_mapping tiff, const weir_tiff_field *field) {
    size_t size = value_bytes(field->type);
    return size && field->offset <= tiff.size && field->count <= (tiff.size - field->offset) / size;
}

/* Exif parts a photographer's copyright from an editor's with a NUL, and cameras fill unset fields with spaces.
 * GeoKeys point into their text, so that stays as it is. */
static void read_text(const metadata_importer *importer, weir_mapping tiff, const weir_tiff_field *field) {
    size_t length = WEIR_MIN(field->count, WEIR_MAX_ANNOTATION_BYTES);
    const char *stored = (const char *)tiff.bytes + field->offset;
    while (length && !stored[length - 1])
        length--;
    bool is_credit = field->tag != WEIR_ANNOTATION_GEO_TEXT;
    char *text = memcpy(g_malloc0(length + 1), stored, length);
    for (size_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = is_credit ? ' ' : '|';
    weir_metadata_add_text(importer, field->tag, is_credit ? g_strstrip(text) : text, length);
    g_free(text);
}

/* Shorts stay shorts, and reals become doubles. One value more than a record may have is enough to drop it. */
static void read_numbers(const metadata_importer *importer, weir_mapping tiff, const weir_tiff_field *field) {
    size_t from_size = value_bytes(field->type), to_size = field->type == TYPE_SHORT ? 2 : 8;
    size_t count = WEIR_MIN(field->count, WEIR_MAX_ANNOTATION_BYTES / to_size + 1);
    uint8_t *values = g_malloc(count * to_size);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = weir_tiff_read_number(tiff, field->offset + i * from_size, from_size);
        if (field->type == TYPE_FLOAT) {
            float single;
            memcpy(&single, &bits, sizeof single);
            memcpy(&bits, &(double){single}, sizeof bits);
        }
        memcpy(values + i * to_size, &bits, to_size);
    }
    weir_metadata_set(importer, field->tag, values, count * to_size);
    g_free(values);
}

void weir_metadata_read_tiff(metadata_importer *importer, weir_mapping tiff, bool is_exif) {
    enum { ORIENTATION = 274 };
    if (tiff.size < 8 || (memcmp(tiff.bytes, "II", 2) != 0 && memcmp(tiff.bytes, "MM", 2) != 0))
        return;
    weir_tiff_field field;
    if (weir_tiff_find_field(tiff, ORIENTATION, &field) && field.type == TYPE_SHORT)
        importer->orientation = (uint32_t)weir_tiff_read_number(tiff, field.offset, 2);
    for (size_t i = 0; i < (is_exif ? WEIR_CREDIT_ANNOTATIONS : WEIR_TIFF_ANNOTATIONS); i++) {
        if (!weir_tiff_find_field(tiff, weir_tiff_annotations[i].kind, &field))
            continue;
        size_t kept_bytes = field.type == TYPE_FLOAT ? sizeof(double) : value_bytes(field.type);
        if (kept_bytes != weir_tiff_annotations[i].value_bytes || !has_values(tiff, &field))
            weir_log_write(&importer->scene->desc->log,
                           "%s: tag %u, of its credit, date or georeferencing, is damaged and is dropped",
                           importer->path, field.tag);
        else if (value_bytes(field.type) == 1)
            read_text(importer, tiff, &field);
        else
            read_numbers(importer, tiff, &field);
    }
}
