/* Edits a model's file, and keeps the coordinates that floats cannot hold. */
#include "bake/assimp/source.h"

#include "bake/import/text.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

/* A tag is a position's number in two digits of this base, and then the mark. */
enum { TAG_BASE = 1 << 22, TAG_MARK = -16777213, TAG_TEXT_BYTES = 32 };

bool weir_source_edit(model_source *source, size_t start, size_t end, const void *bytes, size_t size) {
    return WEIR_PUSH(source->memory.heap, &source->edits, (source_edit){start, end, bytes, size, 0});
}

static int compare_edits(const void *a, const void *b) {
    const source_edit *first = a, *second = b;
    if (first->start == second->start)
        return (first->end > second->end) - (first->end < second->end);
    return first->start > second->start ? 1 : -1;
}

bool weir_source_apply_edits(model_source *source) {
    if (!source->edits.count)
        return true;
    qsort(source->edits.data, source->edits.count, sizeof *source->edits.data, compare_edits);
    int64_t shift = 0;
    WEIR_EACH (source_edit, edit, &source->edits) {
        shift += (int64_t)edit->size - (int64_t)(edit->end - edit->start);
        edit->shift = shift;
    }
    size_t size = (size_t)((int64_t)source->file.size + shift), from = 0;
    uint8_t *copy = WEIR_NEW(&source->memory, uint8_t, size), *to = copy;
    if (!copy)
        return false;
    WEIR_EACH (source_edit, edit, &source->edits) {
        memcpy(to, source->file.bytes + from, edit->start - from);
        to += edit->start - from;
        memcpy(to, edit->bytes, edit->size);
        to += edit->size;
        from = edit->end;
    }
    memcpy(to, source->file.bytes + from, source->file.size - from);
    source->file = (weir_mapping){copy, size};
    return true;
}

size_t weir_source_moved(const model_source *source, size_t offset) {
    size_t low = 0, high = source->edits.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (source->edits.data[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (size_t)((int64_t)offset + source->edits.data[low - 1].shift) : offset;
}

bool weir_source_parse_numbers(model_source *source, size_t start, size_t end, bool comma_separates) {
    char word[64];
    size_t length = 0;
    source->numbers.count = 0;
    for (size_t at = start; at <= end; at++) {
        char c = (char)(at < end ? source->file.bytes[at] : ' ');
        if (!text_is_space(c) && !(c == ',' && comma_separates)) {
            if (length < sizeof word - 1)
                word[length++] = c;
        } else if (length) {
            const char *cursor = word;
            double value;
            word[length] = '\n';
            length = 0;
            if (!WEIR_PUSH(source->memory.heap, &source->numbers, text_number(&cursor, &value) ? value : NAN))
                return false;
        }
    }
    return true;
}

/* Floats hold a mesh about the origin to 2^-24 of its size. Each axis is judged alone, as two may be in degrees. */
bool weir_source_needs_doubles(const model_source *source) {
    static const double TOLERANCE = 0x1p-21;
    const double *numbers = source->numbers.data;
    box3 bounds = BOX3_EMPTY;
    double losses[3] = {0};
    if (source->numbers.count % 3)
        return false;
    for (size_t i = 0; i < source->numbers.count; i += 3) {
        if (!(fabs(numbers[i]) + fabs(numbers[i + 1]) + fabs(numbers[i + 2]) < FLT_MAX))
            continue;
        bounds = box3_add(bounds, VEC3(numbers + i));
        /* Assimp's parser may miss the nearest float, so even a number that a float holds is at risk. */
        for (size_t axis = 0; axis < 3; axis++)
            losses[axis] = WEIR_MAX(losses[axis], fabs(numbers[i + axis]) * FLT_EPSILON / 2);
    }
    if (box3_empty(bounds))
        return false;
    vec3 size = box3_size(bounds);
    const double sizes[3] = {size.x, size.y, size.z};
    for (int axis = 0; axis < 3; axis++)
        if (losses[axis] > TOLERANCE * (sizes[axis] > 0 ? sizes[axis] : vec3_largest(size)))
            return true;
    return false;
}

bool weir_source_tag_positions(model_source *source) {
    double *numbers = source->numbers.data;
    for (size_t i = 0; i < source->numbers.count; i += 3) {
        size_t low = source->positions.count % TAG_BASE, high = source->positions.count / TAG_BASE;
        if (!WEIR_PUSH(source->memory.heap, &source->positions, VEC3(numbers + i)))
            return false;
        numbers[i] = (double)low;
        numbers[i + 1] = (double)high;
        numbers[i + 2] = TAG_MARK;
    }
    return true;
}

bool weir_source_tag_text(model_source *source, size_t start, size_t end, char separator) {
    if (!weir_source_needs_doubles(source))
        return true;
    char *text = WEIR_NEW(&source->memory, char, source->numbers.count / 3 * TAG_TEXT_BYTES);
    if (!text || !weir_source_tag_positions(source))
        return false;
    size_t length = 0;
    WEIR_EACH (double, number, &source->numbers)
        length += (size_t)sprintf(text + length, "%d%c", (int)*number, separator);
    return weir_source_edit(source, start, end, text, length - 1);
}

vec3 weir_source_position(const model_source *source, vec3 vertex) {
    double number = vertex.x + vertex.y * TAG_BASE;
    if (vertex.z == TAG_MARK && number >= 0 && number < (double)source->positions.count)
        return source->positions.data[(size_t)number];
    return vertex;
}

bool weir_source_keep_translation(model_source *source, vec3 translation) {
    return !vec3_finite(translation) || WEIR_PUSH(source->memory.heap, &source->translations, translation);
}

/* Weights that are unrelated keep the points of a grid apart. */
static double sort_key(vec3 point) {
    return point.x + 0.7548776662 * point.y + 0.5698402910 * point.z;
}

static int compare_translations(const void *a, const void *b) {
    const vec3 *first = a, *second = b;
    return (sort_key(*first) > sort_key(*second)) - (sort_key(*first) < sort_key(*second));
}

void weir_source_sort_translations(model_source *source) {
    vec3 *all = source->translations.data;
    size_t distinct = 0;
    if (all)
        qsort(all, source->translations.count, sizeof *all, compare_translations);
    for (size_t i = 0; all && i < source->translations.count; i++)
        if (!distinct || vec3_distance(all[i], all[distinct - 1]) > 0)
            all[distinct++] = all[i];
    source->translations.count = distinct;
}

double weir_source_restore_translation(const model_source *source, vec3 *translation) {
    const vec3 *all = source->translations.data, rounded = *translation;
    vec3 slack = vec3_scale((vec3){fabs(rounded.x), fabs(rounded.y), fabs(rounded.z)}, FLT_EPSILON);
    size_t low = 0, high = source->translations.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sort_key(all[middle]) < sort_key(rounded) - sort_key(slack))
            low = middle + 1;
        else
            high = middle;
    }
    box3 matches = BOX3_EMPTY;
    for (; low < source->translations.count && sort_key(all[low]) <= sort_key(rounded) + sort_key(slack); low++) {
        vec3 gap = vec3_sub(all[low], rounded);
        if (fabs(gap.x) <= slack.x && fabs(gap.y) <= slack.y && fabs(gap.z) <= slack.z)
            matches = box3_add(matches, all[low]);
    }
    if (box3_empty(matches))
        return vec3_largest(slack) / 2;
    *translation = box3_centre(matches);
    return vec3_largest(box3_size(matches)) / 2;
}
