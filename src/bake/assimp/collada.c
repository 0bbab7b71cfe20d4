/* Prepares a COLLADA file. It looks only at tags and the text between them, and passes what is not quite XML, as
 * Assimp's parser does. */
#include "bake/assimp/holes.h"
#include "bake/assimp/source.h"
#include "bake/import/text.h"
#include "base/map.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct number_array {
    size_t start, end;
    uint64_t source_id; /* a hash of that of the <source> around it */
    bool has_triples;
} number_array;

typedef struct collada_scan {
    model_source *source;
    const char *start, *end;
    uint64_t source_id;
    WEIR_ARRAY(number_array) arrays;
    weir_map position_ids; /* has a hash of the id of each <source> of positions */
    size_t first_input;    /* the offset of that of the latest <vertices>; 0 until it is met */
    int64_t depth;
    bool has_root;

    /* For polygons with holes: */
    uint64_t position_id, loaded_id; /* of the latest mesh, and of `positions` */
    WEIR_ARRAY(vec3) positions;
    size_t stride, vertex_offset; /* a corner has that many indices, and this one is of its position */
    size_t polygon_start;         /* of the <ph> that is open, or 0 */
    WEIR_ARRAY(double) indices;
    WEIR_ARRAY(size_t) ring_ends; /* in corners */
} collada_scan;

/* The end of the first `word` in the range, or NULL. */
static const char *find_past(const char *at, const char *end, const char *word) {
    size_t length = strlen(word);
    for (; (at = memchr(at, *word, (size_t)(end - at))) != NULL; at++)
        if ((size_t)(end - at) >= length && memcmp(at, word, length) == 0)
            return at + length;
    return NULL;
}

static text_span attribute(text_span tag, const char *name) {
    const char *end = tag.start + tag.length;
    for (const char *at = tag.start; (at = find_past(at, end, name)) != NULL;) {
        bool starts_word = text_is_space(*(at - strlen(name) - 1));
        while (at < end && (text_is_space(*at) || *at == '='))
            at++;
        const char *close =
            at < end && (*at == '"' || *at == '\'') ? memchr(at + 1, *at, (size_t)(end - at - 1)) : NULL;
        if (starts_word && close)
            return (text_span){at + 1, (size_t)(close - at - 1)};
    }
    return (text_span){"", 0};
}

static uint64_t key_of(text_span id) {
    size_t hash_sign = id.length && *id.start == '#';
    return weir_hash_bytes(0, id.start + hash_sign, id.length - hash_sign).low;
}

/* Assimp takes a space before many values for a fault or a zero, and one around a name for a part of it. */
static bool trim_value(collada_scan *scan, text_span name, size_t start, size_t end) {
    if (scan->end - scan->start < (ptrdiff_t)end + 2 || scan->start[end + 1] != '/')
        return true;
    model_source *source = scan->source;
    size_t first = start, last = end;
    while (first < last && text_is_space(scan->start[first]))
        first++;
    while (last > first && text_is_space(scan->start[last - 1]))
        last--;
    bool lacks_alpha = false;
    if (text_is(name, "color")) {
        if (!weir_source_parse_numbers(source, first, last, false))
            return false;
        lacks_alpha = source->numbers.count == 3;
    }
    return (first == start || weir_source_edit(source, start, first, "", 0)) &&
           ((last == end && !lacks_alpha) || weir_source_edit(source, last, end, " 1", lacks_alpha ? 2 : 0));
}

static bool keep_translation(model_source *source, size_t start, size_t end) {
    if (!weir_source_parse_numbers(source, start, end, false))
        return false;
    const double *numbers = source->numbers.data;
    if (source->numbers.count == 16)
        return weir_source_keep_translation(source, (vec3){numbers[3], numbers[7], numbers[11]});
    return source->numbers.count != 3 || weir_source_keep_translation(source, VEC3(numbers));
}

/* Assimp needs the positions to be the first input of <vertices>, which the format does not ask. */
static bool take_input(collada_scan *scan, text_span tag, bool is_empty) {
    model_source *source = scan->source;
    size_t start = (size_t)(tag.start - 1 - scan->start), size = tag.length + 2;
    scan->first_input = WEIR_OR(scan->first_input, start);
    size_t offset = strtoul(attribute(tag, "offset").start, NULL, 10) % UINT16_MAX;
    scan->stride = WEIR_MAX(scan->stride, offset + 1);
    if (text_is(attribute(tag, "semantic"), "VERTEX"))
        scan->vertex_offset = offset;
    if (!text_is(attribute(tag, "semantic"), "POSITION"))
        return true;
    scan->position_id = key_of(attribute(tag, "source"));
    if (is_empty && start != scan->first_input &&
        !(weir_source_edit(source, scan->first_input, scan->first_input, tag.start - 1, size) &&
          weir_source_edit(source, start, start + size, "", 0)))
        return false;
    return weir_map_put(source->memory.heap, &scan->position_ids, scan->position_id, 0) != WEIR_NONE;
}

static bool load_positions(collada_scan *scan) {
    model_source *source = scan->source;
    if (scan->loaded_id == scan->position_id)
        return true;
    scan->loaded_id = scan->position_id;
    scan->positions.count = source->numbers.count = 0;
    size_t number = scan->arrays.count;
    while (number && scan->arrays.data[number - 1].source_id != scan->position_id)
        number--;
    const number_array *array = number ? &scan->arrays.data[number - 1] : NULL;
    if (array && array->has_triples && !weir_source_parse_numbers(source, array->start, array->end, false))
        return false;
    for (size_t i = 0; i + 3 <= source->numbers.count; i += 3)
        if (!WEIR_PUSH(source->memory.heap, &scan->positions, VEC3(source->numbers.data + i)))
            return false;
    return true;
}

static bool take_ring(collada_scan *scan, size_t start, size_t end) {
    model_source *source = scan->source;
    if (!weir_source_parse_numbers(source, start, end, false))
        return false;
    for (size_t i = 0; i < source->numbers.count / scan->stride * scan->stride; i++)
        if (!WEIR_PUSH(source->memory.heap, &scan->indices, fmin(fmax(source->numbers.data[i], 0), INT32_MAX)))
            return false;
    return WEIR_PUSH(source->memory.heap, &scan->ring_ends, scan->indices.count / scan->stride);
}

/* Assimp refuses a polygon with holes, as SketchUp writes for a wall with a window. This makes it a plain one. */
static bool end_polygon_with_holes(collada_scan *scan, size_t end) {
    enum { INDEX_BYTES = 11 };
    size_t start = scan->polygon_start, corners = scan->indices.count / scan->stride, count;
    scan->polygon_start = 0;
    if (!corners || scan->ring_ends.data[scan->ring_ends.count - 1] != corners)
        return true;
    weir_scope *memory = &scan->source->memory;
    vec3 *points = WEIR_NEW(memory, vec3, corners);
    if (!points || !load_positions(scan))
        return false;
    for (size_t c = 0; c < corners; c++) {
        size_t index = (size_t)scan->indices.data[c * scan->stride + scan->vertex_offset];
        if (index >= scan->positions.count)
            return true;
        points[c] = scan->positions.data[index];
    }
    const size_t *ring = weir_bridge_holes(points, scan->ring_ends.data, scan->ring_ends.count, memory, &count);
    char *text = ring ? WEIR_NEW(memory, char, count * scan->stride * INDEX_BYTES + sizeof "<p></p>") : NULL;
    if (!text)
        return false;
    size_t length = (size_t)sprintf(text, "<p>");
    for (size_t i = 0; i < count * scan->stride; i++)
        length +=
            (size_t)sprintf(text + length, "%d ",
                            (int)scan->indices.data[ring[i / scan->stride] * scan->stride + i % scan->stride]);
    length += (size_t)sprintf(text + length, "</p>");
    return weir_source_edit(scan->source, start, end, text, length);
}

/* `tag` is what lies between the brackets, and the element's text runs from `start` to `end`. */
static bool open_element(collada_scan *scan, text_span tag, size_t start, size_t end) {
    weir_heap *heap = scan->source->memory.heap;
    text_span name = {tag.start, 0};
    while (name.length < tag.length && !text_is_space(tag.start[name.length]) && tag.start[name.length] != '/')
        name.length++;
    bool is_empty = tag.start[tag.length - 1] == '/';
    scan->depth += !is_empty;
    scan->has_root |= text_is(name, "COLLADA");
    if (text_is(name, "source"))
        scan->source_id = key_of(attribute(tag, "id"));
    if (scan->polygon_start)
        return is_empty || !(text_is(name, "p") || text_is(name, "h")) || take_ring(scan, start, end);
    if (text_is(name, "ph") && !is_empty && scan->stride) {
        scan->polygon_start = (size_t)(tag.start - 1 - scan->start);
        scan->indices.count = scan->ring_ends.count = 0;
        return true;
    }
    if (text_is(name, "polygons"))
        scan->stride = scan->vertex_offset = 0;
    if (text_is(name, "vertices"))
        scan->first_input = 0;
    if (text_is(name, "input"))
        return take_input(scan, tag, is_empty);
    number_array *latest = scan->arrays.count ? &scan->arrays.data[scan->arrays.count - 1] : NULL;
    if (text_is(name, "accessor") && latest && latest->source_id == scan->source_id) {
        text_span offset = attribute(tag, "offset");
        latest->has_triples = text_is(attribute(tag, "stride"), "3") && (!offset.length || text_is(offset, "0"));
    }
    if (is_empty)
        return true;
    if (text_is(name, "float_array"))
        return WEIR_PUSH(heap, &scan->arrays, (number_array){start, end, scan->source_id, false});
    if ((text_is(name, "translate") || text_is(name, "matrix")) && !keep_translation(scan->source, start, end))
        return false;
    return trim_value(scan, name, start, end);
}

/* Past the markup that starts at `at`, or NULL if the file ends in it. */
static const char *skip_markup(const char *at, const char *end) {
    if (end - at > 3 && memcmp(at, "<!--", 4) == 0)
        return find_past(at + 4, end, "-->");
    if (end - at > 2 && memcmp(at, "<![", 3) == 0)
        return find_past(at, end, "]]>");
    for (char quote = 0; ++at < end;) {
        if (*at == '>' && !quote)
            return at + 1;
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
    }
    return NULL;
}

static bool scan_elements(collada_scan *scan) {
    const char *at = memchr(scan->start, '<', (size_t)(scan->end - scan->start));
    while (at) {
        const char *text = skip_markup(at, scan->end);
        if (!text)
            break;
        const char *next = memchr(text, '<', (size_t)(scan->end - text));
        if (scan->polygon_start && strncmp(at, "</ph", WEIR_MIN(4, (size_t)(text - at))) == 0 &&
            !end_polygon_with_holes(scan, (size_t)(text - scan->start)))
            return false;
        if (at[1] == '/')
            scan->depth--;
        else if (!strchr("!?>", at[1]) &&
                 !open_element(scan, (text_span){at + 1, (size_t)(text - at - 2)}, (size_t)(text - scan->start),
                               (size_t)(WEIR_OR(next, scan->end) - scan->start)))
            return false;
        at = next;
    }
    if (at || scan->depth)
        scan->source->fault = "its XML elements are not all closed";
    return true;
}

static weir_status tag_positions(collada_scan *scan, weir_error *error) {
    model_source *source = scan->source;
    WEIR_EACH (number_array, array, &scan->arrays) {
        if (weir_map_get(&scan->position_ids, array->source_id) == WEIR_NONE)
            continue;
        if (!weir_source_parse_numbers(source, array->start, array->end, false) ||
            (array->has_triples && !weir_source_tag_text(source, array->start, array->end, ' ')))
            return WEIR_OUT_OF_MEMORY(error);
        /* Positions that are interleaved with other numbers cannot be tagged. Floats step by 1/128 from here. */
        WEIR_EACH (double, number, &source->numbers)
            if (!array->has_triples && fabs(*number) > 65536 && *number != floor(*number))
                return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its positions " SOURCE_NEEDS_PRECISION);
    }
    return WEIR_OK;
}

static weir_status convert_from_utf16(model_source *source, weir_error *error) {
    size_t left = source->file.size, size = left / 2 * 3, room = size;
    char *from = (char *)source->file.bytes, *converted = WEIR_NEW(&source->memory, char, size), *to = converted;
    iconv_t converter = iconv_open("UTF-8", *from == '<' ? "UTF-16LE" : "UTF-16");
    if (!converted || (intptr_t)converter == -1)
        return WEIR_OUT_OF_MEMORY(error);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    source->file = (weir_mapping){(const uint8_t *)converted, size - room};
    return WEIR_OK;
}

static weir_status scan_and_edit(collada_scan *scan, weir_error *error) {
    model_source *source = scan->source;
    if (!scan_elements(scan))
        return WEIR_OUT_OF_MEMORY(error);
    if (source->fault)
        return WEIR_OK;
    if (!scan->has_root)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a DAE: it has no <COLLADA> element");
    WEIR_TRY(tag_positions(scan, error));
    return weir_source_apply_edits(source) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_collada_prepare(model_source *source, weir_error *error) {
    if (weir_check_encoding(source->file, NULL) != WEIR_OK)
        WEIR_TRY(convert_from_utf16(source, error));
    const char *start = (const char *)source->file.bytes;
    collada_scan scan = {.source = source, .start = start, .end = start + source->file.size};
    weir_status status = scan_and_edit(&scan, error);
    void *blocks[] = {scan.arrays.data, scan.positions.data, scan.indices.data, scan.ring_ends.data,
                      scan.position_ids.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(source->memory.heap, blocks[i]);
    return status;
}
