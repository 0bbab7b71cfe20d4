/* Reads glTF accessors as doubles, whatever their component type: dense, sparse, without a buffer view (all zeros),
 * or from a Draco mesh. */
#include "bake/core/vertex_table.h"
#include "bake/import/gltf.h"

/* The values of "componentType". */
enum { BYTE = 5120, UNSIGNED_BYTE, SHORT, UNSIGNED_SHORT, UNSIGNED_INT = 5125, FLOAT };

/* Elements as the file stores them, each of `width` components of that type. */
typedef struct stored_array {
    const uint8_t *bytes; /* NULL for zeros */
    size_t count, width, stride, type;
} stored_array;

/* 0 for an unknown type. */
static size_t type_bytes(size_t type) {
    switch (type) {
    case BYTE:
    case UNSIGNED_BYTE:
        return 1;
    case SHORT:
    case UNSIGNED_SHORT:
        return 2;
    case UNSIGNED_INT:
    case FLOAT:
        return 4;
    default:
        return 0;
    }
}

/* Finds where `array`, whose count, width and type are set, lies in the object's buffer view. */
static weir_status locate(const gltf_importer *gltf, const json_t *object, stored_array *array, weir_error *error) {
    gltf_view view;
    WEIR_TRY(weir_gltf_view_of(gltf, object, &view, error));
    size_t offset = weir_gltf_size(object, "byteOffset");
    size_t element = array->width * type_bytes(array->type);
    array->stride = WEIR_OR(view.stride, element);
    if (!element || array->stride < element || array->stride > 256)
        return WEIR_FAIL(error, WEIR_DAMAGED, "an accessor's type or stride is unsound");
    if (array->count && (!view.bytes || offset + (array->count - 1) * array->stride + element > view.size))
        return WEIR_FAIL(error, WEIR_DAMAGED, "an accessor reaches past the end of its buffer view");
    array->bytes = array->count ? view.bytes + offset : NULL;
    return WEIR_OK;
}

/* One case of convert. A normalised integer is divided by its type's largest value. */
#define CONVERT(type, divisor)                                                                                     \
    for (size_t i = 0; i < array->count; i++) {                                                                    \
        for (size_t c = 0; c < array->width; c++) {                                                                \
            type value;                                                                                            \
            memcpy(&value, array->bytes + i * array->stride + c * sizeof value, sizeof value);                     \
            *to++ = normalized ? WEIR_MAX(value / (divisor), -1) : value;                                          \
        }                                                                                                          \
    }                                                                                                              \
    break

/* `to` is zeroed already. */
static void convert(const stored_array *array, bool normalized, double *to) {
    if (!array->bytes)
        return;
    normalized &= array->type != FLOAT;
    switch (array->type) {
    case BYTE:
        CONVERT(int8_t, 127.0);
    case UNSIGNED_BYTE:
        CONVERT(uint8_t, 255.0);
    case SHORT:
        CONVERT(int16_t, 32767.0);
    case UNSIGNED_SHORT:
        CONVERT(uint16_t, 65535.0);
    case UNSIGNED_INT:
        CONVERT(uint32_t, 4294967295.0);
    case FLOAT:
        CONVERT(float, 1.0);
    default:
        break;
    }
}

static weir_status describe(const gltf_importer *gltf, const json_t *accessor, stored_array *array,
                            weir_error *error) {
    static const struct {
        const char *name;
        size_t width;
    } shapes[] = {{"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT4", 16}};
    *array = (stored_array){.count = weir_gltf_size(accessor, "count"),
                            .type = weir_gltf_size(accessor, "componentType")};
    for (size_t i = 0; i < WEIR_COUNT(shapes); i++)
        if (strcmp(weir_gltf_string(accessor, "type", ""), shapes[i].name) == 0)
            array->width = shapes[i].width;
    const json_t *normalized = json_object_get(accessor, "normalized");
    if (!array->width || !type_bytes(array->type) || (normalized && !json_is_boolean(normalized)) ||
        array->count >> GLTF_COUNT_BITS)
        return WEIR_FAIL(error, WEIR_DAMAGED, "an accessor's type or count is unsound");
    return json_object_get(accessor, "bufferView") ? locate(gltf, accessor, array, error) : WEIR_OK;
}

static bool is_normalized(const json_t *accessor) {
    return json_is_true(json_object_get(accessor, "normalized"));
}

static const json_t *decode_matrix_of(const json_t *accessor) {
    return json_object_get(weir_gltf_extension(accessor, "WEB3D_quantized_attributes"), "decodeMatrix");
}

static bool record_regular(const gltf_importer *gltf, const json_t *json, size_t index) {
    stored_array array;
    if (json_object_get(json, "sparse") || decode_matrix_of(json) || describe(gltf, json, &array, NULL) != WEIR_OK)
        return false;
    gltf->accessors[index] = (gltf_accessor){.bytes = array.bytes,
                                             .count = array.count,
                                             .stride = array.stride,
                                             .width = array.width,
                                             .type = (array.type - BYTE) & 7,
                                             .normalized = is_normalized(json)};
    return true;
}

static weir_status open_accessor(const gltf_importer *gltf, const json_t *reference, const gltf_accessor **accessor,
                                 stored_array *array, weir_error *error) {
    size_t index;
    WEIR_TRY(weir_gltf_index(gltf, GLTF_ACCESSORS, reference, &index, error));
    const gltf_accessor *found = *accessor = &gltf->accessors[index];
    if (found->irregular)
        return describe(gltf, found->json, array, error);
    *array = (stored_array){found->bytes, found->count, found->width, found->stride, (size_t)BYTE + found->type};
    return WEIR_OK;
}

weir_status weir_gltf_measure(const gltf_importer *gltf, const json_t *reference, gltf_array *array,
                              weir_error *error) {
    const gltf_accessor *accessor;
    stored_array dense;
    WEIR_TRY(open_accessor(gltf, reference, &accessor, &dense, error));
    *array = (gltf_array){NULL, dense.count, dense.width};
    return WEIR_OK;
}

static weir_status locate_sparse_indices(const gltf_importer *gltf, const json_t *sparse, stored_array *indices,
                                         weir_error *error) {
    const json_t *where = json_object_get(sparse, "indices");
    *indices = (stored_array){
        .count = weir_gltf_size(sparse, "count"), .width = 1, .type = weir_gltf_size(where, "componentType")};
    return locate(gltf, where, indices, error);
}

static void convert_one(stored_array array, size_t index, bool normalized, double *to) {
    array.bytes = array.bytes ? array.bytes + index * array.stride : NULL;
    array.count = 1;
    convert(&array, normalized, to);
}

static double index_at(const stored_array *indices, size_t at) {
    double index = 0;
    convert_one(*indices, at, false, &index);
    return index;
}

static weir_status record_irregular(gltf_importer *gltf, json_t *json, size_t number, weir_error *error) {
    enum { RELEASED_INDICES = 1 << 18 };
    gltf->accessors[number] =
        (gltf_accessor){.json = json_incref(json), .normalized = is_normalized(json), .irregular = true};
    gltf->needs_views = true;
    const json_t *sparse = json_object_get(json, "sparse");
    if (!sparse)
        return WEIR_OK;
    stored_array indices;
    WEIR_TRY(locate_sparse_indices(gltf, sparse, &indices, error));
    WEIR_TRY(weir_scene_charge(gltf->scene, indices.count, error));
    double last = -1;
    double count = (double)weir_gltf_size(json, "count");
    for (size_t i = 0; i < indices.count; i++) {
        double index = index_at(&indices, i);
        if (!(index > last && index < count))
            return WEIR_FAIL(error, WEIR_DAMAGED,
                             "the sparse indices of accessors[%zu] are out of range or of order", number);
        last = index;
        if ((i + 1) % RELEASED_INDICES == 0 || i + 1 == indices.count)
            weir_mapping_release(weir_gltf_file_of(gltf, indices.bytes).mapping);
    }
    return WEIR_OK;
}

weir_status weir_gltf_open_accessors(gltf_importer *gltf, weir_error *error) {
    return weir_gltf_read_table(gltf, GLTF_ACCESSORS, record_regular, record_irregular, error);
}

/* Replaces the selected elements that the sparse indices list, finding each by binary search. */
static weir_status apply_sparse(const gltf_importer *gltf, const json_t *sparse, stored_array values,
                                bool normalized, gltf_selection selection, double *to, weir_error *error) {
    stored_array indices;
    WEIR_TRY(locate_sparse_indices(gltf, sparse, &indices, error));
    values.count = indices.count;
    WEIR_TRY(locate(gltf, json_object_get(sparse, "values"), &values, error));
    for (size_t i = 0; i < selection.count; i++) {
        double wanted = (double)(selection.list ? selection.list[i] : selection.first + i);
        size_t low = 0;
        for (size_t high = indices.count; low < high;) {
            size_t middle = (low + high) / 2;
            if (index_at(&indices, middle) < wanted)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < indices.count && index_at(&indices, low) == wanted)
            convert_one(values, low, normalized, to + i * values.width);
    }
    weir_mapping_release(weir_gltf_file_of(gltf, indices.bytes).mapping);
    weir_mapping_release(weir_gltf_file_of(gltf, values.bytes).mapping);
    return WEIR_OK;
}

/* WEB3D_quantized_attributes: an affine matrix, by columns, that scales and moves each component. */
static weir_status apply_decode_matrix(const json_t *matrix, const gltf_array *array, weir_error *error) {
    size_t width = array->width, side = width + 1;
    if (json_array_size(matrix) != side * side)
        return WEIR_FAIL(error, WEIR_DAMAGED, "an accessor's decodeMatrix has the wrong size");
    for (size_t c = 0; c < width; c++) {
        double scale = json_number_value(json_array_get(matrix, c * side + c));
        double offset = json_number_value(json_array_get(matrix, width * side + c));
        for (size_t i = 0; i < array->count; i++)
            array->values[i * width + c] = array->values[i * width + c] * scale + offset;
    }
    return WEIR_OK;
}

/* Reads the selected elements from their file, and points `array` at them. Reading through the mapping would keep
 * its pages resident. */
static weir_status copy_from_file(const gltf_importer *gltf, gltf_file from, gltf_selection selection,
                                  weir_scope *scope, stored_array *array, weir_error *error) {
    size_t element = array->width * type_bytes(array->type);
    weir_table table = {.record_bytes = element,
                        .gap_bytes = array->stride - element,
                        .offset = from.offset + (uint64_t)(array->bytes - from.mapping.bytes),
                        .beside = from.path};
    uint64_t size;
    table.file = from.is_stashed ? gltf->scene->files.stash : from.held;
    bool opens = !table.file.open;
    if (opens)
        WEIR_TRY(weir_error_name(error, weir_file_open(from.path, &table.file, &size, error), from.path));
    void *copy = NULL;
    weir_status status;
    if (selection.list) {
        status = weir_table_gather(&table, (weir_index_set){selection.list, selection.count}, scope, &copy, error);
        array->stride = element;
    } else {
        size = (selection.count - 1) * array->stride + element;
        copy = weir_scope_alloc(scope, 1, size);
        status = copy ? weir_file_read(table.file, table.offset, copy, size, error) : WEIR_OUT_OF_MEMORY(error);
    }
    array->bytes = copy;
    if (opens)
        weir_file_close(&table.file);
    return status;
}

weir_status weir_gltf_read(const gltf_importer *gltf, const json_t *reference, gltf_selection selection,
                           weir_scope *scope, gltf_array *array, weir_error *error) {
    const gltf_accessor *accessor;
    stored_array dense;
    WEIR_TRY(open_accessor(gltf, reference, &accessor, &dense, error));
    if (dense.count < selection.end)
        return WEIR_FAIL(error, WEIR_DAMAGED, "accessors[%.0f] has %zu elements where %zu are needed",
                         json_number_value(reference), dense.count, selection.end);
    dense.count = selection.count;
    if (dense.bytes)
        dense.bytes += selection.first * dense.stride;
    *array =
        (gltf_array){weir_scope_alloc(scope, dense.count, dense.width * sizeof(double)), dense.count, dense.width};
    if (!array->values)
        return WEIR_OUT_OF_MEMORY(error);
    bool normalized = accessor->normalized;
    gltf_file file = weir_gltf_file_of(gltf, dense.bytes);
    if (file.path && dense.count)
        WEIR_TRY(copy_from_file(gltf, file, selection, scope, &dense, error));
    bool is_scattered = selection.list && !file.path;
    if (!is_scattered)
        convert(&dense, normalized, array->values);
    for (size_t i = 0; is_scattered && i < selection.count; i++)
        convert_one(dense, selection.list[i], normalized, array->values + i * dense.width);
    if (!accessor->irregular)
        return WEIR_OK;
    const json_t *sparse = json_object_get(accessor->json, "sparse"), *matrix = decode_matrix_of(accessor->json);
    if (sparse)
        WEIR_TRY(apply_sparse(gltf, sparse, dense, normalized, selection, array->values, error));
    return matrix ? apply_decode_matrix(matrix, array, error) : WEIR_OK;
}

weir_status weir_gltf_read_draco(const gltf_importer *gltf, const json_t *reference, const weir_draco *draco,
                                 size_t id, weir_scope *scope, gltf_array *array, weir_error *error) {
    size_t index;
    stored_array dense = {.count = draco->vertices};
    WEIR_TRY(weir_gltf_index(gltf, GLTF_ACCESSORS, reference, &index, error));
    if (id > UINT32_MAX || !weir_draco_describe(draco, (uint32_t)id, &dense.type, &dense.width))
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's Draco data lacks attribute %zu", id);
    dense.stride = dense.width * type_bytes(dense.type);
    uint8_t *bytes = weir_scope_alloc(scope, dense.count, dense.stride);
    *array =
        (gltf_array){weir_scope_alloc(scope, dense.count, dense.width * sizeof(double)), dense.count, dense.width};
    if (scope->failed)
        return WEIR_OUT_OF_MEMORY(error);
    weir_draco_values(draco, (uint32_t)id, dense.stride, bytes);
    dense.bytes = bytes;
    convert(&dense, gltf->accessors[index].normalized, array->values);
    return WEIR_OK;
}
