/* Binary numbers are written in the machine's order, which is taken to be little-endian. */
#include "large/ring_file.h"

#include <stdio.h>

typedef struct ring_vertex {
    float position[3], normal[3], uv[2];
} ring_vertex;

typedef struct ring_writer {
    ring_file ring;
    FILE *to;
    size_t vertices, triangles;
} ring_writer;

const char *ring_extension(ring_format format) {
    static const char *const extensions[] = {"ply", "ply", "obj", "stl", "stl", "glb"};
    return extensions[format];
}

/* A Feistel network on the row and the column, each of whose rounds is its own inverse. */
static size_t shuffle(const ring_writer *writer, size_t number, bool inverse) {
    size_t side = writer->ring.side, row = number / side, column = number % side;
    for (uint32_t round = 0; writer->ring.shuffled && round < 3; round++) {
        uint32_t key = inverse ? 2 - round : round;
        uint32_t hash = ((uint32_t)(key % 2 ? row : column) + key) * 2654435761u;
        size_t *changed = key % 2 ? &column : &row;
        *changed = ((hash ^ hash >> 15) % side + side - *changed) % side;
    }
    return row * side + column;
}

static ring_vertex vertex_at(const ring_writer *writer, size_t number) {
    size_t side = writer->ring.side, vertex = shuffle(writer, number, false);
    vec3 position = ring_position(vertex, side);
    ring_vertex result = {.uv = {0}};
    vec3_store_float(position, result.position);
    if (!writer->ring.map)
        return result;
    vec3_store_float(vec3_unit(vec3_sub(position, vec3_unit((vec3){position.x, 0, position.z}))), result.normal);
    size_t along[] = {vertex % side, vertex / side};
    for (int axis = 0; axis < 2; axis++)
        result.uv[axis] = 0.05f + 1.8f * (float)WEIR_MIN(along[axis], side - along[axis]) / (float)side;
    return result;
}

static void corners_of(const ring_writer *writer, size_t number, uint32_t corners[3]) {
    size_t half = number >= writer->vertices;
    size_t triangle = 2 * shuffle(writer, number - half * writer->vertices, false) + half;
    for (size_t c = 0; c < 3; c++)
        corners[c] = (uint32_t)shuffle(
            writer, ring_corner(writer->ring.shuffled ? triangle : number, c, writer->ring.side), true);
}

static void print_numbers(FILE *to, const char *before, const float *numbers) {
    fprintf(to, "%s%.9g %.9g %.9g\n", before, numbers[0], numbers[1], numbers[2]);
}

static void write_ply(const ring_writer *writer, bool text) {
    fprintf(writer->to,
            "ply\nformat %s 1.0\nelement vertex %zu\nproperty float x\nproperty float y\nproperty float z\n"
            "element face %zu\nproperty list uchar uint vertex_indices\nend_header\n",
            text ? "ascii" : "binary_little_endian", writer->vertices, writer->triangles);
    for (size_t i = 0; i < writer->vertices; i++) {
        ring_vertex vertex = vertex_at(writer, i);
        if (text)
            print_numbers(writer->to, "", vertex.position);
        else
            fwrite(vertex.position, sizeof vertex.position, 1, writer->to);
    }
    for (size_t t = 0; t < writer->triangles; t++) {
        uint32_t face[4] = {3u << 24}; /* the count is the byte before the corners */
        corners_of(writer, t, face + 1);
        if (text)
            fprintf(writer->to, "3 %u %u %u\n", face[1], face[2], face[3]);
        else
            fwrite((const char *)face + 3, sizeof face - 3, 1, writer->to);
    }
}

static bool write_mtl(const char *obj, const char *map) {
    char path[4096];
    const char *slash = strrchr(obj, '/');
    snprintf(path, sizeof path, "%.*sring.mtl", slash ? (int)(slash + 1 - obj) : 0, obj);
    FILE *to = fopen(path, "w");
    if (!to)
        return false;
    fprintf(to, "newmtl ring\nmap_Kd %s\nnorm %s\n", map, map);
    return fclose(to) == 0;
}

static void write_obj(const ring_writer *writer) {
    if (writer->ring.map)
        fputs("mtllib ring.mtl\nusemtl ring\n", writer->to);
    for (size_t i = 0; i < writer->vertices; i++) {
        ring_vertex vertex = vertex_at(writer, i);
        print_numbers(writer->to, "v ", vertex.position);
        if (!writer->ring.map)
            continue;
        print_numbers(writer->to, "vn ", vertex.normal);
        fprintf(writer->to, "vt %.9g %.9g\n", vertex.uv[0], 1 - vertex.uv[1]);
    }
    for (size_t t = 0; t < writer->triangles; t++) {
        uint32_t corners[3];
        corners_of(writer, t, corners);
        fputc('f', writer->to);
        for (int c = 0; c < 3; c++) {
            uint32_t number = corners[c] + 1;
            if (writer->ring.map)
                fprintf(writer->to, " %u/%u/%u", number, number, number);
            else
                fprintf(writer->to, " %u", number);
        }
        fputc('\n', writer->to);
    }
}

static void write_stl(const ring_writer *writer, bool text) {
    uint32_t header[21] = {[20] = (uint32_t)writer->triangles};
    if (text)
        fputs("solid ring\n", writer->to);
    else
        fwrite(header, sizeof header, 1, writer->to);
    for (size_t t = 0; t < writer->triangles; t++) {
        uint32_t corners[3];
        float facet[5][3] = {{0}}; /* a normal, the corners, and room for the attribute */
        corners_of(writer, t, corners);
        for (int c = 0; c < 3; c++)
            memcpy(facet[c + 1], vertex_at(writer, corners[c]).position, sizeof *facet);
        if (!text) {
            fwrite(facet, 4 * sizeof *facet + sizeof(uint16_t), 1, writer->to);
            continue;
        }
        fputs("facet normal 0 0 0\n outer loop\n", writer->to);
        for (int c = 0; c < 3; c++)
            print_numbers(writer->to, "  vertex ", facet[c + 1]);
        fputs(" endloop\nendfacet\n", writer->to);
    }
    if (text)
        fputs("endsolid ring\n", writer->to);
}

static void write_glb(const ring_writer *writer) {
    enum { JSON_BYTES = 2048, HEADER_BYTES = 28 };
    const char *map = writer->ring.map;
    size_t stride = map ? sizeof(ring_vertex) : sizeof(float[3]), count = writer->vertices;
    size_t vertex_bytes = count * stride, index_bytes = writer->triangles * sizeof(uint32_t[3]);
    char json[JSON_BYTES], mapped[JSON_BYTES / 2] = "";
    if (map)
        snprintf(mapped, sizeof mapped,
                 ",{'bufferView':0,'byteOffset':12,'componentType':5126,'count':%zu,'type':'VEC3'},"
                 "{'bufferView':0,'byteOffset':24,'componentType':5126,'count':%zu,'type':'VEC2'}],"
                 "'images':[{'uri':'%s'}],'textures':[{'source':0}],'materials':[{'normalTexture':{'index':0},"
                 "'pbrMetallicRoughness':{'metallicFactor':0,'baseColorTexture':{'index':0}}}",
                 count, count, map);
    int length = snprintf(
        json, sizeof json,
        "{'asset':{'version':'2.0'},'scenes':[{'nodes':[0]}],'nodes':[{'mesh':0}],'buffers':[{'byteLength':%zu}],"
        "'meshes':[{'primitives':[{'indices':1,'attributes':{'POSITION':0%s}]}],"
        "'bufferViews':[{'buffer':0,'byteLength':%zu,'byteStride':%zu},{'buffer':0,'byteOffset':%zu,"
        "'byteLength':%zu}],'accessors':[{'bufferView':0,'componentType':5126,'count':%zu,'type':'VEC3'},"
        "{'bufferView':1,'componentType':5125,'count':%zu,'type':'SCALAR'}%s]}",
        vertex_bytes + index_bytes, map ? ",'NORMAL':2,'TEXCOORD_0':3},'material':0" : "}", vertex_bytes, stride,
        vertex_bytes, index_bytes, count, 3 * writer->triangles, mapped);
    memset(json + length, ' ', sizeof json - (size_t)length);
    for (char *quote = json; (quote = memchr(quote, '\'', (size_t)(json + length - quote))) != NULL;)
        *quote = '"';
    uint32_t binary_bytes = (uint32_t)(vertex_bytes + index_bytes);
    fwrite((uint32_t[]){0x46546c67, 2, HEADER_BYTES + JSON_BYTES + binary_bytes, JSON_BYTES, 0x4e4f534a},
           sizeof(uint32_t), 5, writer->to);
    fwrite(json, sizeof json, 1, writer->to);
    fwrite((uint32_t[]){binary_bytes, 0x004e4942}, sizeof(uint32_t), 2, writer->to);
    for (size_t i = 0; i < count; i++) {
        ring_vertex vertex = vertex_at(writer, i);
        fwrite(&vertex, stride, 1, writer->to);
    }
    for (size_t t = 0; t < writer->triangles; t++) {
        uint32_t corners[3];
        corners_of(writer, t, corners);
        fwrite(corners, sizeof corners, 1, writer->to);
    }
}

bool write_ring(const char *path, ring_file ring) {
    assert(ring.side > 0);
    ring_writer writer = {ring, fopen(path, "wb"), ring.side * ring.side, 2 * ring.side * ring.side};
    if (!writer.to)
        return false;
    if (ring.format == RING_PLY || ring.format == RING_PLY_TEXT)
        write_ply(&writer, ring.format == RING_PLY_TEXT);
    else if (ring.format == RING_STL || ring.format == RING_STL_TEXT)
        write_stl(&writer, ring.format == RING_STL_TEXT);
    else if (ring.format == RING_OBJ)
        write_obj(&writer);
    else
        write_glb(&writer);
    bool ok = !ferror(writer.to);
    ok &= fclose(writer.to) == 0;
    return ok && (ring.format != RING_OBJ || !ring.map || write_mtl(path, ring.map));
}
