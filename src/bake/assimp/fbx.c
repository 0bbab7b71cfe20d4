/* Prepares an FBX file, text or binary. A binary node is the offset of its end, the number and the bytes of its
 * properties, its name, the properties and its children. Those three numbers have 64 bits from version 7.5 on. */
#include "bake/assimp/source.h"
#include "bake/import/text.h"

#include <zlib.h>

static const char SIGNATURE[] = "Kaydara FBX Binary";
enum { VERSION_OFFSET = 23, FIRST_NODE = 27, OLDEST_VERSION = 7100, WIDE_VERSION = 7500, MAX_DEPTH = 64 };
enum { ARRAY_HEADER_BYTES = 13 }; /* its type, count, encoding and size */

static weir_status check_version(uint64_t version, weir_error *error) {
    if (version >= OLDEST_VERSION)
        return WEIR_OK;
    return WEIR_FAIL(
        error, WEIR_UNSUPPORTED,
        "it is FBX %u.%u, and Weir reads only 7.1 (FBX 2011) and later; export it again as that, or as glTF",
        (unsigned)version / 1000, (unsigned)version / 100 % 10);
}

static bool is_translation(text_span property) {
    static const char *const names[] = {"Lcl Translation", "GeometricTranslation", "RotationOffset",
                                        "RotationPivot",   "ScalingOffset",        "ScalingPivot"};
    return text_is_any(property, names, WEIR_COUNT(names));
}

/* Assimp makes a node of each such property, and for some another that undoes it. */
static bool keep_both_ways(model_source *source, vec3 translation) {
    return weir_source_keep_translation(source, translation) &&
           weir_source_keep_translation(source, vec3_scale(translation, -1));
}

/* Binary */

typedef struct binary_scan {
    model_source *source;
    size_t word; /* the bytes of each number in a node's header */
    WEIR_ARRAY(size_t) nodes;
    bool out_of_memory;
} binary_scan;

static uint64_t load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static void store(uint8_t *bytes, size_t size, uint64_t value) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

/* An array that is not sound is left for Assimp to refuse. */
static bool tag_array(model_source *source, size_t start, size_t end) {
    enum { MAX_DEFLATE_RATIO = 1032 };
    const uint8_t *array = source->file.bytes + start;
    if (end - start <= ARRAY_HEADER_BYTES || *array != 'd')
        return true;
    size_t count = load(array + 1, 4), stored = end - start - ARRAY_HEADER_BYTES;
    uLongf size = count * sizeof(double);
    source->numbers.count = 0;
    if (!count || size > stored * MAX_DEFLATE_RATIO)
        return true;
    if (!WEIR_RESERVE(source->memory.heap, &source->numbers, count))
        return false;
    if (!load(array + 5, 4) && stored == size)
        memcpy(source->numbers.data, array + ARRAY_HEADER_BYTES, size);
    else if (uncompress((Bytef *)source->numbers.data, &size, array + ARRAY_HEADER_BYTES, stored) != Z_OK ||
             size != count * sizeof(double))
        return true;
    source->numbers.count = count;
    if (!weir_source_needs_doubles(source))
        return true;
    uint8_t *tagged = WEIR_NEW(&source->memory, uint8_t, ARRAY_HEADER_BYTES + size);
    if (!tagged || !weir_source_tag_positions(source))
        return false;
    memcpy(tagged, array, 5);
    store(tagged + 9, 4, size);
    memcpy(tagged + ARRAY_HEADER_BYTES, source->numbers.data, size);
    return weir_source_edit(source, start, end, tagged, ARRAY_HEADER_BYTES + size);
}

/* Its name comes first, and three doubles last, each after a letter for its type. */
static bool keep_translation(model_source *source, size_t start, size_t end) {
    enum {
        STRING_HEADER_BYTES = 5,
        DOUBLE_BYTES = 1 + sizeof(double),
        FIXED_BYTES = STRING_HEADER_BYTES + 3 * DOUBLE_BYTES
    };
    const uint8_t *bytes = source->file.bytes;
    if (end - start < FIXED_BYTES || load(bytes + start + 1, 4) > end - start - FIXED_BYTES ||
        !is_translation((text_span){(const char *)bytes + start + STRING_HEADER_BYTES, load(bytes + start + 1, 4)}))
        return true;
    double values[3];
    for (size_t i = 0; i < 3; i++)
        memcpy(&values[i], bytes + end - (3 - i) * DOUBLE_BYTES + 1, sizeof *values);
    return keep_both_ways(source, VEC3(values));
}

/* False unless the nodes fit in their range. A list ends with a header of zeros, which the file's must have.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static bool scan_nodes(binary_scan *scan, size_t at, size_t limit, int depth, bool in_mesh) {
    model_source *source = scan->source;
    const uint8_t *bytes = source->file.bytes;
    size_t header_bytes = 3 * scan->word + 1;
    while (limit - at >= header_bytes && depth < MAX_DEPTH) {
        uint64_t end = load(bytes + at, scan->word), size = load(bytes + at + 2 * scan->word, scan->word);
        text_span name = {(const char *)bytes + at + header_bytes, bytes[at + header_bytes - 1]};
        size_t start = at + header_bytes + name.length;
        if (!end)
            return true;
        if (end > limit || end < start || size > end - start)
            return false;
        bool fits = WEIR_PUSH(source->memory.heap, &scan->nodes, at);
        if (in_mesh && text_is(name, "Vertices"))
            fits = fits && tag_array(source, start, start + size);
        else if (text_is(name, "P"))
            fits = fits && keep_translation(source, start, start + size);
        scan->out_of_memory |= !fits;
        /* A blend shape has vertices too, which are offsets. */
        bool is_mesh = text_is(name, "Geometry") && size > 4 && memcmp(bytes + start + size - 4, "Mesh", 4) == 0;
        if (!fits || !scan_nodes(scan, start + size, end, depth + 1, is_mesh))
            return false;
        at = end;
    }
    return depth > 0 && at == limit;
}

static void move_offsets(const binary_scan *scan, const uint8_t *original) {
    const model_source *source = scan->source;
    size_t word = scan->word;
    WEIR_EACH (size_t, at, &scan->nodes) {
        uint8_t *header = (uint8_t *)source->file.bytes + weir_source_moved(source, *at);
        size_t start = *at + 3 * word + 1 + original[*at + 3 * word];
        size_t end = start + load(original + *at + 2 * word, word);
        store(header, word, weir_source_moved(source, load(original + *at, word)));
        store(header + 2 * word, word, weir_source_moved(source, end) - weir_source_moved(source, start));
    }
}

static weir_status scan_and_edit(binary_scan *scan, weir_error *error) {
    model_source *source = scan->source;
    const uint8_t *original = source->file.bytes;
    if (!scan_nodes(scan, FIRST_NODE, source->file.size, 0, false))
        return scan->out_of_memory ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
    source->fault = NULL;
    if (!weir_source_apply_edits(source))
        return WEIR_OUT_OF_MEMORY(error);
    if (scan->word == 4 && source->file.size > UINT32_MAX)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its positions " SOURCE_NEEDS_PRECISION);
    if (source->edits.count)
        move_offsets(scan, original);
    return WEIR_OK;
}

static weir_status prepare_binary(model_source *source, weir_error *error) {
    source->fault = "its nodes do not fit in it";
    if (source->file.size < FIRST_NODE)
        return WEIR_OK;
    uint64_t version = load(source->file.bytes + VERSION_OFFSET, 4);
    WEIR_TRY(check_version(version, error));
    binary_scan scan = {.source = source, .word = version < WIDE_VERSION ? 4 : 8};
    weir_status status = scan_and_edit(&scan, error);
    weir_free(source->memory.heap, scan.nodes.data);
    return status;
}

/* Text */

typedef struct text_scan {
    model_source *source;
    size_t at;
    int64_t depth;
    uint64_t version;
    bool in_mesh, in_vertices, has_connections;
} text_scan;

/* The offset of the next of those characters, or the file's size. */
static size_t find_any(weir_mapping file, size_t at, const char *characters) {
    while (at < file.size && !(file.bytes[at] && strchr(characters, file.bytes[at])))
        at++;
    return at;
}

static size_t find(weir_mapping file, size_t at, char character) {
    const uint8_t *found = memchr(file.bytes + at, character, file.size - at);
    return found ? (size_t)(found - file.bytes) : file.size;
}

/* The scan is just past the key's colon. */
static bool take_key(text_scan *scan, text_span key) {
    model_source *source = scan->source;
    size_t start = scan->at;
    if (text_is(key, "a")) {
        scan->at = find(source->file, start, '}');
        size_t end = scan->at;
        while (text_is_space((char)source->file.bytes[end - 1]))
            end--;
        return !scan->in_vertices || (weir_source_parse_numbers(source, start, end, true) &&
                                      weir_source_tag_text(source, start, end, ','));
    }
    scan->in_vertices = scan->in_mesh && text_is(key, "Vertices");
    scan->has_connections |= text_is(key, "Connections");
    if (!text_is(key, "FBXVersion"))
        return true;
    if (!weir_source_parse_numbers(source, start, find_any(source->file, start, "\r\n"), true))
        return false;
    if (source->numbers.count && source->numbers.data[0] > 0)
        scan->version = (uint64_t)fmin(source->numbers.data[0], UINT32_MAX);
    return true;
}

/* The scan is just past the closing quote. */
static bool take_string(text_scan *scan, text_span string) {
    model_source *source = scan->source;
    if (scan->depth == 1)
        scan->in_mesh = text_is(string, "Mesh");
    if (!is_translation(string))
        return true;
    if (!weir_source_parse_numbers(source, scan->at, find_any(source->file, scan->at, "\r\n"), true))
        return false;
    size_t count = source->numbers.count;
    return count < 3 || keep_both_ways(source, VEC3(source->numbers.data + count - 3));
}

static bool scan_text(text_scan *scan) {
    weir_mapping file = scan->source->file;
    const char *text = (const char *)file.bytes;
    for (size_t word = scan->at; scan->at < file.size;) {
        size_t at = scan->at++;
        bool fits = true;
        if (text[at] == ';') {
            scan->at = find_any(file, at, "\r\n");
        } else if (text[at] == '"') {
            size_t close = find(file, at + 1, '"');
            scan->at = WEIR_MIN(close + 1, file.size);
            fits = take_string(scan, (text_span){text + at + 1, close - at - 1});
        } else if (text[at] == ':') {
            fits = take_key(scan, (text_span){text + word, at - word});
        } else if (text[at] == '{' || text[at] == '}') {
            scan->depth += text[at] == '{' ? 1 : -1;
        } else if (!text_is_space(text[at])) {
            continue;
        }
        if (!fits)
            return false;
        word = scan->at;
    }
    return true;
}

weir_status weir_fbx_prepare(model_source *source, weir_error *error) {
    if (memcmp(source->file.bytes, SIGNATURE, WEIR_MIN(source->file.size, strlen(SIGNATURE))) == 0)
        return prepare_binary(source, error);
    WEIR_TRY(weir_check_encoding(source->file, error));
    text_scan scan = {.source = source, .at = weir_bom_bytes(source->file)};
    if ((scan.at && !weir_source_edit(source, 0, scan.at, "", 0)) || !scan_text(&scan))
        return WEIR_OUT_OF_MEMORY(error);
    if (!scan.version && source->file.bytes[0] != ';' && !scan.has_connections)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not an FBX: it has neither the signature nor an FBXVersion");
    if (scan.version && scan.depth == 0)
        WEIR_TRY(check_version(scan.version, error));
    if (scan.depth)
        source->fault = "its braces are not all closed";
    else if (!scan.has_connections)
        source->fault = "it lacks its \"Connections\"";
    return weir_source_apply_edits(source) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
