/* Lines may end in LF, CRLF or CR. Each is copied, so that it ends in a line feed. */
#include "bake/import/lines.h"

#include "bake/import/text.h"

enum { MAX_LINE_BYTES = 64 << 20, MAX_RESIDENT_BYTES = 4 << 20 };

weir_status weir_lines_begin(weir_heap *heap, weir_mapping file, weir_lines *lines, weir_error *error) {
    *lines = (weir_lines){.heap = heap, .file = file, .next = weir_bom_bytes(file)};
    return weir_check_encoding(file, error);
}

weir_status weir_lines_next(weir_lines *lines, const char **line, weir_error *error) {
    const uint8_t *bytes = lines->file.bytes;
    size_t start = lines->next, end = start, size = lines->file.size;
    *line = NULL;
    if (start == size)
        return WEIR_OK;
    if (start - lines->released > MAX_RESIDENT_BYTES) {
        weir_input_release(lines->file);
        lines->released = start;
    }
    for (size_t limit = WEIR_MIN(size, start + MAX_LINE_BYTES); end < limit; end++)
        if (bytes[end] == '\n' || bytes[end] == '\r')
            break;
    if (end - start == MAX_LINE_BYTES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a line is longer than %d bytes", MAX_LINE_BYTES);
    lines->line.count = 0;
    if (!WEIR_RESERVE(lines->heap, &lines->line, end - start + 1))
        return WEIR_OUT_OF_MEMORY(error);
    *line = memcpy(lines->line.data, bytes + start, end - start);
    lines->line.data[end - start] = '\n';
    if (end + 1 < size && bytes[end] == '\r' && bytes[end + 1] == '\n')
        end++;
    lines->next = WEIR_MIN(end + 1, size);
    lines->number++;
    return WEIR_OK;
}

weir_status weir_lines_fail(const weir_lines *lines, const char *cause, weir_error *error) {
    uint8_t last = lines->file.bytes[lines->file.size - 1];
    bool is_cut = lines->next == lines->file.size && last != '\n' && last != '\r';
    text_span line = text_rest(lines->line.data);
    return WEIR_FAIL(error, is_cut ? WEIR_TRUNCATED : WEIR_DAMAGED, "%sline %" PRIu64 " %s: %.*s",
                     is_cut ? "truncated: " : "", lines->number, cause, text_quoted_length(line), line.start);
}
