/* Writes the two bitstreams that glTF's EXT_meshopt_compression calls "attributes" and "triangles". Vertices are
 * delta coded byte by byte and then bit packed. Triangles are coded against FIFOs of recent edges and vertices. */
#include "bake/core/mesh_codec.h"

/* A vertex stream is a header byte, batches of vertices, and a trailer that holds the first vertex. A batch has one
 * plane for each byte of a vertex, and a plane is packed in runs of 16 deltas. */
enum {
    VERTEX_HEADER = 0xa0,
    MAX_BATCH_BYTES = 8192,
    MAX_BATCH_VERTICES = 256,
    RUN_LENGTH = 16,
    MIN_TRAILER_BYTES = 32,
    MAX_PLANE_BYTES = MAX_BATCH_VERTICES + MAX_BATCH_VERTICES / RUN_LENGTH / 4
};

/* How a run is stored. A plane starts with two bits of this for each of its runs. */
typedef enum run_mode { RUN_ZEROS, RUN_2_BITS, RUN_4_BITS, RUN_BYTES } run_mode;

/* Maps 0, -1, 1, -2 ... to 0, 1, 2, 3 ..., so that small deltas of either sign take few bits. */
static uint32_t zigzag(int32_t delta) {
    return delta < 0 ? ~((uint32_t)delta << 1) : (uint32_t)delta << 1;
}

/* The smallest. A tie goes to plain bytes, or else to fewer bits. */
static run_mode choose_run_mode(const uint8_t run[RUN_LENGTH]) {
    uint8_t any_bits = 0;
    uint8_t size_in_2_bits = RUN_LENGTH / 4;
    uint8_t size_in_4_bits = RUN_LENGTH / 2;
    for (int i = 0; i < RUN_LENGTH; i++) {
        any_bits |= run[i];
        size_in_2_bits += run[i] >= 3;
        size_in_4_bits += run[i] >= 15;
    }
    if (!any_bits)
        return RUN_ZEROS;
    if (WEIR_MIN(size_in_2_bits, size_in_4_bits) >= RUN_LENGTH)
        return RUN_BYTES;
    return size_in_2_bits <= size_in_4_bits ? RUN_2_BITS : RUN_4_BITS;
}

/* Fields of `bits` each, highest first. A field of all ones is an escape: its value follows as a byte. */
static inline uint8_t *pack_run(const uint8_t run[RUN_LENGTH], int bits, uint8_t *to) {
    const uint8_t escape = (uint8_t)((1u << bits) - 1);
    const int per_byte = 8 / bits, field_bytes = RUN_LENGTH / per_byte;
    uint8_t fields[RUN_LENGTH];
    for (int i = 0; i < RUN_LENGTH; i++)
        fields[i] = WEIR_MIN(run[i], escape);
    /* A product shifts each field of a word to its place in the word's top byte. */
    for (int i = 0; i < field_bytes; i++) {
        const uint8_t *at = fields + i * per_byte;
        if (bits == 4)
            to[i] = (uint8_t)(at[0] << 4 | at[1]);
        else
            to[i] = (uint8_t)((at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24) * 0x40100401u >> 24);
    }
    uint8_t *escaped = to + field_bytes;
    for (int i = 0; i < RUN_LENGTH; i++) {
        /* Stored always and kept only for an escape, since a branch here would not predict. */
        *escaped = run[i];
        escaped += run[i] >= escape;
    }
    return escaped;
}

/* Codes one byte of `count` vertices, which lie `stride` apart from `bytes` on. Returns the plane's size. */
static size_t encode_plane(const uint8_t *bytes, size_t count, size_t stride, uint8_t previous,
                           uint8_t plane[MAX_PLANE_BYTES]) {
    /* Copied out first, and padded to whole runs with the last value, so that the deltas are taken in vectors. */
    uint8_t values[1 + MAX_BATCH_VERTICES + RUN_LENGTH], deltas[MAX_BATCH_VERTICES];
    values[0] = previous;
    for (size_t i = 0; i < count; i++)
        values[1 + i] = bytes[i * stride];
    memset(values + 1 + count, values[count], RUN_LENGTH);
    size_t runs = weir_divide_up(count, RUN_LENGTH);
    for (size_t i = 0; i < runs * RUN_LENGTH; i++) {
        uint8_t delta = (uint8_t)(values[i + 1] - values[i]);
        deltas[i] = (uint8_t)((delta + delta) ^ (delta > INT8_MAX ? UINT8_MAX : 0));
    }
    size_t mode_bytes = weir_divide_up(runs, 4);
    memset(plane, 0, mode_bytes);
    uint8_t *to = plane + mode_bytes;
    for (size_t i = 0; i < runs; i++) {
        const uint8_t *run = deltas + i * RUN_LENGTH;
        run_mode mode = choose_run_mode(run);
        plane[i / 4] |= (uint8_t)(mode << i % 4 * 2);
        if (mode == RUN_2_BITS) {
            to = pack_run(run, 2, to);
        } else if (mode == RUN_4_BITS) {
            to = pack_run(run, 4, to);
        } else if (mode == RUN_BYTES) {
            memcpy(to, run, RUN_LENGTH);
            to += RUN_LENGTH;
        }
    }
    return (size_t)(to - plane);
}

size_t weir_encode_vertices(uint8_t *stream, size_t capacity, const void *vertices, size_t count, size_t stride) {
    assert(stride && stride % 4 == 0 && stride <= 256);
    const uint8_t *bytes = vertices;
    size_t batch = WEIR_MIN(MAX_BATCH_BYTES / stride / RUN_LENGTH * RUN_LENGTH, MAX_BATCH_VERTICES);
    size_t trailer_bytes = WEIR_MAX(stride, MIN_TRAILER_BYTES);
    size_t size = 1;
    if (size + trailer_bytes > capacity)
        return 0;
    stream[0] = VERTEX_HEADER;

    for (size_t first = 0; first < count; first += batch) {
        const uint8_t *start = bytes + first * stride;
        const uint8_t *previous = first ? start - stride : start;
        for (size_t byte = 0; byte < stride; byte++) {
            uint8_t plane[MAX_PLANE_BYTES];
            size_t plane_bytes =
                encode_plane(start + byte, WEIR_MIN(batch, count - first), stride, previous[byte], plane);
            if (size + plane_bytes + trailer_bytes > capacity)
                return 0;
            memcpy(stream + size, plane, plane_bytes);
            size += plane_bytes;
        }
    }

    memset(stream + size, 0, trailer_bytes);
    size += trailer_bytes;
    if (count)
        memcpy(stream + size - stride, bytes, stride);
    return size;
}

/* An index stream is a header byte, a code byte for each triangle, the extra bytes that the codes call for, and a
 * table. A code's high nibble is the age of an edge that the triangle shares with an earlier one, or NO_EDGE. */
enum { INDEX_HEADER = 0xe1, FIFO_LENGTH = 16, NO_EDGE = 15, TABLE_BYTES = 16 };

/* A nibble that says where a corner comes from. Other values pick one from the vertex FIFO. */
enum {
    CORNER_NEW = 0,        /* the next vertex in order of first use */
    CORNER_DECREMENT = 13, /* the last explicit index - 1; only beside a shared edge */
    CORNER_INCREMENT = 14, /* the last explicit index + 1; likewise */
    CORNER_EXPLICIT = 15   /* a difference from the last explicit index, in the extra bytes */
};

/* After NO_EDGE, a low nibble under FIRST_IS_NEW means a new first corner, and picks the nibbles of the other two
 * from the table. After these two values, those nibbles are an extra byte. */
enum { FIRST_IS_NEW = 14, FIRST_IS_EXPLICIT = 15 };

/* The stream carries its table, so any would decode. Packs have the one that meshoptimizer uses. */
static const uint8_t CORNER_PAIRS[TABLE_BYTES] = {0x00, 0x76, 0x87, 0x56, 0x67, 0x78, 0xa9,
                                                  0x86, 0x65, 0x89, 0x68, 0x98, 0x01, 0x69};

/* The state that the decoder will have at the same triangle. The FIFOs are rings, and age 0 is the newest entry. */
typedef struct index_coder {
    uint64_t edges[FIFO_LENGTH];
    uint32_t vertices[FIFO_LENGTH];
    uint8_t latest_pushes[256]; /* by a vertex's low byte: that of the count of vertices pushed before it */
    size_t edges_pushed, vertices_pushed;
    uint32_t next_new, last_explicit;
    uint8_t *extra; /* where the next extra byte goes */
} index_coder;

typedef struct triangle {
    uint32_t a, b, c;
} triangle;

static triangle rotate(triangle corners) {
    return (triangle){corners.b, corners.c, corners.a};
}

static uint64_t edge_key(uint32_t from, uint32_t to) {
    return (uint64_t)from << 32 | to;
}

/* Stores the edge reversed, as the triangle on its other side will have it. */
static void push_edge(index_coder *coder, uint32_t from, uint32_t to) {
    coder->edges[coder->edges_pushed++ % FIFO_LENGTH] = edge_key(to, from);
}

static void push_vertex(index_coder *coder, uint32_t vertex) {
    coder->latest_pushes[(uint8_t)vertex] = (uint8_t)coder->vertices_pushed;
    coder->vertices[coder->vertices_pushed++ % FIFO_LENGTH] = vertex;
}

/* Returns the age of the newest edge that the triangle shares, and rotates it so that this is a-b; or NO_EDGE. */
static unsigned find_shared_edge(const index_coder *coder, triangle *corners) {
    triangle once = rotate(*corners);
    triangle twice = rotate(once);
    for (unsigned age = 0; age < NO_EDGE; age++) {
        uint64_t edge = coder->edges[(coder->edges_pushed - 1 - age) % FIFO_LENGTH];
        if (edge == edge_key(corners->a, corners->b))
            return age;
        if (edge == edge_key(once.a, once.b)) {
            *corners = once;
            return age;
        }
        if (edge == edge_key(twice.a, twice.b)) {
            *corners = twice;
            return age;
        }
    }
    return NO_EDGE;
}

/* `limit` unless the vertex is in the FIFO and younger than that. */
static inline unsigned vertex_age(const index_coder *coder, uint32_t vertex, unsigned limit) {
    /* No younger vertex has its low byte, so the search mostly ends before it starts. */
    unsigned age = (uint8_t)(coder->vertices_pushed - 1 - coder->latest_pushes[(uint8_t)vertex]);
    for (; age < limit; age++)
        if (coder->vertices[(coder->vertices_pushed - 1 - age) % FIFO_LENGTH] == vertex)
            return age;
    return limit;
}

/* As a zigzag LEB128 number. */
static inline void write_explicit(index_coder *coder, uint32_t vertex) {
    uint32_t value = zigzag((int32_t)(vertex - coder->last_explicit));
    for (; value >= 0x80; value >>= 7)
        *coder->extra++ = (uint8_t)(value | 0x80);
    *coder->extra++ = (uint8_t)value;
    coder->last_explicit = vertex;
}

/* For a corner that is not taken from the FIFO. */
static unsigned new_or_explicit(index_coder *coder, uint32_t vertex) {
    if (vertex != coder->next_new)
        return CORNER_EXPLICIT;
    coder->next_new++;
    return CORNER_NEW;
}

/* Codes the corner opposite a shared edge, and returns its nibble. Here a nibble is the age itself, so the newest
 * vertex cannot be picked. */
static unsigned encode_third_corner(index_coder *coder, uint32_t vertex) {
    unsigned age = vertex_age(coder, vertex, CORNER_DECREMENT);
    if (age > 0 && age < CORNER_DECREMENT)
        return age;
    push_vertex(coder, vertex);
    if (new_or_explicit(coder, vertex) == CORNER_NEW)
        return CORNER_NEW;
    if (vertex == coder->last_explicit - 1) {
        coder->last_explicit = vertex;
        return CORNER_DECREMENT;
    }
    if (vertex == coder->last_explicit + 1) {
        coder->last_explicit = vertex;
        return CORNER_INCREMENT;
    }
    write_explicit(coder, vertex);
    return CORNER_EXPLICIT;
}

/* For the second and third corners of a triangle that shares no edge, where a nibble is the age + 1. */
static unsigned classify_corner(index_coder *coder, uint32_t vertex) {
    enum { AGES = CORNER_EXPLICIT - 1 };
    unsigned age = vertex_age(coder, vertex, AGES);
    return age < AGES ? age + 1 : new_or_explicit(coder, vertex);
}

static inline void commit_corner(index_coder *coder, uint32_t vertex, unsigned nibble) {
    if (nibble == CORNER_EXPLICIT)
        write_explicit(coder, vertex);
    if (nibble == CORNER_EXPLICIT || nibble == CORNER_NEW)
        push_vertex(coder, vertex);
}

/* Codes a triangle that shares no edge, and returns its low nibble. Rotates a new vertex to the front. */
static unsigned encode_all_corners(index_coder *coder, triangle *corners) {
    if (corners->b == coder->next_new)
        *corners = rotate(*corners);
    else if (corners->c == coder->next_new)
        *corners = rotate(rotate(*corners));

    /* A later triangle 0, 1, 2 starts the numbering again. It is told by three new corners that skip the table. */
    bool restart = coder->next_new > 0 && corners->a == 0 && corners->b == 1 && corners->c == 2;
    if (restart) {
        coder->next_new = 0;
        memset(coder->vertices, 0xff, sizeof coder->vertices);
    }

    unsigned first = new_or_explicit(coder, corners->a);
    unsigned second = classify_corner(coder, corners->b);
    unsigned third = classify_corner(coder, corners->c);
    uint8_t pair = (uint8_t)(second << 4 | third);
    unsigned nibble = first == CORNER_NEW ? FIRST_IS_NEW : FIRST_IS_EXPLICIT;
    for (unsigned i = 0; nibble == FIRST_IS_NEW && !restart && i < FIRST_IS_NEW; i++)
        if (CORNER_PAIRS[i] == pair)
            nibble = i;
    if (nibble >= FIRST_IS_NEW)
        *coder->extra++ = pair;
    commit_corner(coder, corners->a, first);
    commit_corner(coder, corners->b, second);
    commit_corner(coder, corners->c, third);
    return nibble;
}

size_t weir_encode_indices(uint8_t *stream, size_t capacity, const uint32_t *indices, size_t index_count) {
    assert(index_count % 3 == 0);
    size_t triangles = index_count / 3;
    if (1 + triangles + TABLE_BYTES > capacity)
        return 0;
    stream[0] = INDEX_HEADER;
    uint8_t *codes = stream + 1;
    index_coder coder = {.extra = codes + triangles};
    memset(coder.edges, 0xff, sizeof coder.edges);
    memset(coder.vertices, 0xff, sizeof coder.vertices);

    /* A triangle adds at most 16 extra bytes, so one that passes this limit only runs into the table's room. */
    const uint8_t *limit = stream + capacity - TABLE_BYTES;
    for (size_t i = 0; i < triangles; i++) {
        triangle corners = {indices[3 * i], indices[3 * i + 1], indices[3 * i + 2]};
        unsigned edge = find_shared_edge(&coder, &corners);
        unsigned nibble;
        if (edge == NO_EDGE) {
            nibble = encode_all_corners(&coder, &corners);
            push_edge(&coder, corners.a, corners.b);
        } else {
            nibble = encode_third_corner(&coder, corners.c);
        }
        push_edge(&coder, corners.b, corners.c);
        push_edge(&coder, corners.c, corners.a);
        codes[i] = (uint8_t)(edge << 4 | nibble);
        if (coder.extra > limit)
            return 0;
    }
    memcpy(coder.extra, CORNER_PAIRS, TABLE_BYTES);
    return (size_t)(coder.extra - stream) + TABLE_BYTES;
}
