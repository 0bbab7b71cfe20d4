/* Streams the parts of a package. Namespaces are not resolved, as exporters leave prefixes undeclared. */
#include "bake/import/opc.h"

#include <expat.h>
#include <glib.h>
#include <stdio.h>
#include <zip.h>

/* The last two bound what Expat holds. */
enum { PIECE_BYTES = 64 << 10, MAX_TAG_BYTES = 16 << 20, MAX_DEPTH = 256 };

static weir_status zip_failure(zip_error_t *cause, weir_error *error) {
    int code = zip_error_code_zip(cause);
    if (code == ZIP_ER_MEMORY)
        return WEIR_OUT_OF_MEMORY(error);
    if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is encrypted");
    if (code == ZIP_ER_COMPNOTSUPP)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is compressed by another method than deflate");
    if (code == ZIP_ER_OPEN || code == ZIP_ER_READ)
        return WEIR_FAIL(error, WEIR_IO, "cannot read it: %s", zip_error_strerror(cause));
    return WEIR_FAIL(error, WEIR_DAMAGED, "its ZIP archive is damaged: %s", zip_error_strerror(cause));
}

weir_status weir_opc_open(const char *path, weir_mapping file, weir_opc *package, weir_error *error) {
    int code = 0;
    *package = (weir_opc){.archive = zip_open(path, ZIP_RDONLY, &code)};
    if (package->archive)
        return WEIR_OK;
    if (memcmp(file.bytes, "PK", WEIR_MIN(file.size, 2)) != 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a ZIP archive, which a file of this format must be");
    if (code == ZIP_ER_NOZIP)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it lacks the directory that ends a ZIP archive");
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    weir_status status = zip_failure(&cause, error);
    zip_error_fini(&cause);
    return status;
}

static void close_part(weir_opc *package) {
    if (package->reading)
        zip_fclose(package->reading);
    package->reading = NULL;
}

void weir_opc_close(weir_opc *package) {
    close_part(package);
    if (package->archive)
        zip_discard(package->archive);
}

static zip_int64_t locate(const weir_opc *package, const char *name) {
    zip_int64_t number = zip_name_locate(package->archive, name + (*name == '/'), 0);
    return number >= 0 ? number : zip_name_locate(package->archive, name + (*name == '/'), ZIP_FL_NOCASE);
}

uint32_t weir_opc_find(const weir_opc *package, const char *name) {
    zip_int64_t number = locate(package, name);
    char *unescaped = number < 0 ? g_uri_unescape_string(name, NULL) : NULL;
    if (unescaped)
        number = locate(package, unescaped);
    g_free(unescaped);
    return number >= 0 && number < WEIR_NONE ? (uint32_t)number : WEIR_NONE;
}

weir_status weir_opc_open_part(weir_opc *package, uint32_t part, uint64_t *size, weir_error *error) {
    zip_stat_t facts;
    close_part(package);
    if (zip_stat_index(package->archive, part, 0, &facts) == 0)
        package->reading = zip_fopen_index(package->archive, part, 0);
    if (!package->reading)
        return zip_failure(zip_get_error(package->archive), error);
    package->part_name = facts.name;
    *size = facts.size;
    return WEIR_OK;
}

weir_status weir_opc_read(void *user, void *bytes, size_t size, weir_error *error) {
    weir_opc *package = user;
    zip_int64_t got = zip_fread(package->reading, bytes, size);
    if (got < 0)
        return zip_failure(zip_file_get_error(package->reading), error);
    return (size_t)got == size ? WEIR_OK
                               : WEIR_FAIL(error, WEIR_DAMAGED, "%s is shorter than it says", package->part_name);
}

static const char *without_prefix(const char *name) {
    for (const char *at = name; *at; at++)
        if (*at == ':')
            return at + 1;
    return name;
}

const char *weir_xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(without_prefix(*attributes), name) == 0)
            return attributes[1];
    return "";
}

typedef struct xml_stream {
    XML_Parser parser;
    weir_xml_handler handler;
    weir_status status;
    weir_error *error;
    size_t bytes_since_tag;
    int depth;
} xml_stream;

static void record_outcome(xml_stream *stream, weir_status status) {
    stream->status = status;
    stream->bytes_since_tag = 0;
    if (status != WEIR_OK)
        XML_StopParser(stream->parser, XML_FALSE);
}

static void open_element(void *user, const char *name, const char **attributes) {
    xml_stream *stream = user;
    if (++stream->depth > MAX_DEPTH)
        record_outcome(stream, WEIR_FAIL(stream->error, WEIR_UNSUPPORTED, "it nests more than %d deep", MAX_DEPTH));
    else
        record_outcome(stream,
                       stream->handler.open(stream->handler.user, without_prefix(name), attributes, stream->error));
}

static void close_element(void *user, const char *name) {
    xml_stream *stream = user;
    stream->depth--;
    if (stream->status == WEIR_OK && stream->handler.close)
        record_outcome(stream, stream->handler.close(stream->handler.user, without_prefix(name), stream->error));
}

static void take_text(void *user, const char *piece, int length) {
    xml_stream *stream = user;
    stream->handler.text(stream->handler.user, piece, length);
}

/* The conventions forbid one, as its entities could expand without bound. */
static void refuse_doctype(void *user, const char *name, const char *system, const char *public, int has_subset) {
    (void)name, (void)system, (void)public;
    xml_stream *stream = user;
    if (has_subset)
        record_outcome(stream, WEIR_FAIL(stream->error, WEIR_UNSUPPORTED, "it declares a document type"));
}

/* It reads past the part's end, which is when libzip checks its CRC. */
static weir_status feed(weir_opc *package, xml_stream *stream, weir_error *error) {
    for (zip_int64_t got = 1; got;) {
        void *piece = XML_GetBuffer(stream->parser, PIECE_BYTES);
        if (!piece)
            return WEIR_OUT_OF_MEMORY(error);
        got = zip_fread(package->reading, piece, PIECE_BYTES);
        if (got < 0)
            return zip_failure(zip_file_get_error(package->reading), error);
        stream->bytes_since_tag += (size_t)got;
        if (stream->bytes_since_tag > MAX_TAG_BYTES)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "an element is longer than %d bytes", MAX_TAG_BYTES);
        if (XML_ParseBuffer(stream->parser, (int)got, !got) == XML_STATUS_OK)
            continue;
        WEIR_TRY(stream->status);
        enum XML_Error code = XML_GetErrorCode(stream->parser);
        if (code == XML_ERROR_NO_MEMORY)
            return WEIR_OUT_OF_MEMORY(error);
        return WEIR_FAIL(error, WEIR_DAMAGED, "it is not valid XML: %s", XML_ErrorString(code));
    }
    return WEIR_OK;
}

weir_status weir_opc_parse(weir_opc *package, uint32_t part, weir_xml_handler handler, weir_error *error) {
    WEIR_TRY(weir_opc_open_part(package, part, &(uint64_t){0}, error));
    xml_stream stream = {.parser = XML_ParserCreate(NULL), .handler = handler, .error = error};
    if (!stream.parser)
        return WEIR_OUT_OF_MEMORY(error);
    XML_SetUserData(stream.parser, &stream);
    XML_SetElementHandler(stream.parser, open_element, close_element);
    XML_SetCharacterDataHandler(stream.parser, handler.text ? take_text : NULL);
    XML_SetStartDoctypeDeclHandler(stream.parser, refuse_doctype);
    weir_status status = feed(package, &stream, error);
    char place[160];
    snprintf(place, sizeof place, "%.120s, line %lu", package->part_name,
             status == WEIR_OK ? 0 : (unsigned long)XML_GetCurrentLineNumber(stream.parser));
    XML_ParserFree(stream.parser);
    return weir_error_name(error, status, place);
}
