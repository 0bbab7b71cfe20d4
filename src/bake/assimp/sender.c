/* Sends the nodes depth first, each after its mesh. The meshes of one node, which differ in material, become one.
 */
#include "bake/assimp/sender.h"

#include "bake/core/vertex_table.h"
#include "base/srgb.h"

#include <float.h>
#include <stdarg.h>

enum { LINES, SKINS, MORPHS, UV_SETS, COLOR_SETS, VERTEX_ALPHA, ANIMATIONS, CAMERAS, LIGHTS, DROPPED_KINDS };
static const char *const DROPPED[DROPPED_KINDS] = {"points and lines",
                                                   "skins",
                                                   "morph targets",
                                                   "UV sets after the second",
                                                   "sets of vertex colours after the first",
                                                   "vertices' alpha values",
                                                   "animations",
                                                   "cameras",
                                                   "lights"};

typedef struct node_walk {
    scene_sender *sender;
    weir_map meshes;   /* their records' numbers, by a hash of a node's list of meshes */
    weir_map animated; /* has a hash of the name of each node that an animation moves */
    uint32_t *in_mesh; /* by Assimp's material: its number + 1 in the mesh being sent, or 0 */
    assimp_summary summary;
    WEIR_ARRAY(double) mesh_sizes; /* by their records' numbers */
    bool dropped[DROPPED_KINDS];
} node_walk;

void weir_send_notice(scene_sender *sender, const char *format, ...) {
    assimp_text notice = {""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.text, sizeof notice.text, format, arguments);
    va_end(arguments);
    size_t sent = sender->notices.count;
    weir_map_put(sender->source->memory.heap, &sender->notices, key_of_name(notice.text), 0);
    if (sender->notices.count > sent)
        send_record(sender->output, ASSIMP_NOTICE, &notice, sizeof notice);
}

const void *weir_scene_metadata(const struct aiScene *scene, const char *key, aiMetadataType type) {
    const struct aiMetadata *metadata = scene->mMetaData;
    for (unsigned i = 0; metadata && i < metadata->mNumProperties; i++)
        if (strcmp(metadata->mKeys[i].data, key) == 0 && metadata->mValues[i].mType == type)
            return metadata->mValues[i].mData;
    return NULL;
}

static uint32_t color_of(const struct aiMesh *part, unsigned vertex) {
    if (!part->mColors[0])
        return UINT32_MAX;
    struct aiColor4D color = part->mColors[0][vertex];
    return 0xff000000u | weir_unorm8(color.r) | (uint32_t)weir_unorm8(color.g) << 8 |
           (uint32_t)weir_unorm8(color.b) << 16;
}

static void send_vertices(node_walk *walk, const struct aiMesh *part, box3 *bounds) {
    for (unsigned v = 0; v < part->mNumVertices; v++) {
        assimp_vertex vertex = {weir_source_position(walk->sender->source, vector_of(part->mVertices[v])),
                                WEIR_NO_ATTRIBUTES};
        weir_attributes *attributes = &vertex.attributes;
        attributes->material = walk->in_mesh[part->mMaterialIndex] - 1;
        attributes->color = color_of(part, v);
        if (part->mNormals)
            attributes->normal = weir_normal_pack(vector_of(part->mNormals[v]));
        for (int set = 0; set < 2 && part->mTextureCoords[set]; set++) {
            attributes->uv[set][0] = part->mTextureCoords[set][v].x;
            attributes->uv[set][1] = 1 - part->mTextureCoords[set][v].y;
        }
        walk->summary.has_colors |= attributes->color != UINT32_MAX;
        walk->dropped[VERTEX_ALPHA] |= part->mColors[0] && part->mColors[0][v].a < 1;
        *bounds = box3_add(*bounds, vertex.position);
        fwrite(&vertex, sizeof vertex, 1, walk->sender->output);
    }
}

static void send_triangles(node_walk *walk, const struct aiMesh *part, uint32_t first) {
    for (const struct aiFace *face = part->mFaces; face < part->mFaces + part->mNumFaces; face++) {
        const unsigned *corners = face->mIndices;
        for (unsigned c = 2; c < face->mNumIndices; c++) {
            assimp_triangle triangle = {{first + corners[0], first + corners[c - 1], first + corners[c]}, c > 2};
            uint32_t color = color_of(part, corners[0]);
            walk->summary.has_gradients |=
                color != color_of(part, corners[c - 1]) || color != color_of(part, corners[c]);
            fwrite(&triangle, sizeof triangle, 1, walk->sender->output);
        }
    }
}

/* Adds one of Assimp's meshes to the counts of the joined one, and notes what it loses. */
static void count_part(node_walk *walk, const struct aiMesh *part, assimp_mesh *mesh) {
    mesh->vertices += part->mNumVertices;
    for (unsigned f = 0; f < part->mNumFaces; f++) {
        walk->dropped[LINES] |= part->mFaces[f].mNumIndices < 3;
        mesh->triangles += WEIR_MAX(part->mFaces[f].mNumIndices, 2) - 2;
    }
    mesh->parts |= (part->mNormals ? WEIR_RECORD_NORMAL : 0) | (part->mColors[0] ? WEIR_RECORD_COLOR : 0) |
                   (part->mTextureCoords[0] ? WEIR_RECORD_UV0 : 0) |
                   (part->mTextureCoords[1] ? WEIR_RECORD_UV1 : 0);
    walk->dropped[SKINS] |= part->mNumBones != 0;
    walk->dropped[MORPHS] |= part->mNumAnimMeshes != 0;
    walk->dropped[UV_SETS] |= part->mTextureCoords[2] != NULL;
    walk->dropped[COLOR_SETS] |= part->mColors[1] != NULL;
}

/* Gives the mesh's size, or a negative number when out of memory. */
static double send_mesh(node_walk *walk, const struct aiNode *node) {
    scene_sender *sender = walk->sender;
    struct aiMesh **parts = sender->scene->mMeshes;
    assimp_mesh mesh = {.name = text_from(&parts[node->mMeshes[0]]->mName),
                        .parts = sender->source->positions.count ? WEIR_RECORD_DOUBLES : 0};
    uint32_t *materials = WEIR_NEW(&sender->source->memory, uint32_t, node->mNumMeshes);
    if (!materials)
        return -1;
    for (unsigned m = 0; m < node->mNumMeshes; m++) {
        const struct aiMesh *part = parts[node->mMeshes[m]];
        count_part(walk, part, &mesh);
        if (walk->in_mesh[part->mMaterialIndex])
            continue;
        materials[mesh.materials++] = weir_send_material(sender, part->mMaterialIndex);
        walk->in_mesh[part->mMaterialIndex] = mesh.materials;
    }
    mesh.parts |= mesh.materials > 1 ? WEIR_RECORD_MATERIAL : 0;
    send_record(sender->output, ASSIMP_MESH, &mesh, sizeof mesh);
    fwrite(materials, sizeof *materials, mesh.materials, sender->output);
    box3 bounds = BOX3_EMPTY;
    for (unsigned m = 0; m < node->mNumMeshes; m++)
        send_vertices(walk, parts[node->mMeshes[m]], &bounds);
    for (uint32_t m = 0, first = 0; m < node->mNumMeshes; m++) {
        const struct aiMesh *part = parts[node->mMeshes[m]];
        send_triangles(walk, part, first);
        first += part->mNumVertices;
        walk->in_mesh[part->mMaterialIndex] = 0;
    }
    return fmax(vec3_largest(box3_size(bounds)), 0);
}

/* A right angle in floats is off by 4e-8, which would move a model in map coordinates by decimetres. */
static void snap_right_angles(weir_transform *transform) {
    for (int column = 0; column < 3; column++) {
        double slack = 2 * FLT_EPSILON * vec3_length(transform_column(transform, column));
        for (int row = 0; row < 3; row++) {
            double *entry = &transform->m[row][column];
            if (fabs(*entry - round(*entry)) < slack)
                *entry = round(*entry) + 0;
        }
    }
}

/* `doubt` is how far the translation may be from the file's. */
static weir_transform transform_of(const scene_sender *sender, const struct aiNode *node, double *doubt) {
    const struct aiMatrix4x4 *m = &node->mTransformation;
    vec3 move = {m->a4, m->b4, m->c4};
    bool has_doubles = sender->source->format == SOURCE_FBX || sender->source->format == SOURCE_COLLADA;
    *doubt = has_doubles ? weir_source_restore_translation(sender->source, &move) : 0;
    weir_transform transform = {
        {{m->a1, m->a2, m->a3, move.x}, {m->b1, m->b2, m->b3, move.y}, {m->c1, m->c2, m->c3, move.z}}};
    snap_right_angles(&transform);
    /* An FBX has no transform at its root. From 5.4 on, Assimp puts one there that turns and scales the model, and
     * still reports the file's axes. */
    bool is_fbx_root = sender->source->format == SOURCE_FBX && !node->mParent;
    return is_fbx_root ? transform_scale_and_move(1, (vec3){0, 0, 0}) : transform;
}

/* `scale` is the parent's in the scene, and `doubt` how far that may be from its place.
 * NOLINTNEXTLINE(misc-no-recursion): the reader stops at a pack's depth */
static weir_status send_node(node_walk *walk, const struct aiNode *source, double scale, double doubt,
                             weir_error *error) {
    static const double MAX_DOUBT = 0x1p-6; /* as a share of a mesh's size */
    weir_heap *heap = walk->sender->source->memory.heap;
    double added_doubt;
    assimp_node node = {.name = text_from(&source->mName),
                        .transform = transform_of(walk->sender, source, &added_doubt),
                        .mesh = WEIR_NONE};
    node.animated = weir_map_get(&walk->animated, key_of_name(node.name.text)) != WEIR_NONE;
    doubt += added_doubt * scale;
    scale *= transform_stretch(&node.transform);
    if (source->mNumMeshes) {
        uint64_t key = weir_hash_bytes(0, source->mMeshes, source->mNumMeshes * sizeof *source->mMeshes).low;
        node.mesh = weir_map_put(heap, &walk->meshes, key, (uint32_t)walk->mesh_sizes.count);
        if (node.mesh == walk->mesh_sizes.count) {
            double size = send_mesh(walk, source);
            if (size < 0 || !WEIR_PUSH(heap, &walk->mesh_sizes, size))
                return WEIR_OUT_OF_MEMORY(error);
        }
        if (node.mesh == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
        double size = walk->mesh_sizes.data[node.mesh] * scale;
        if (size > 0 && doubt > MAX_DOUBT * size)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the places of its nodes " SOURCE_NEEDS_PRECISION);
    }
    send_record(walk->sender->output, ASSIMP_NODE, &node, sizeof node);
    for (unsigned i = 0; i < source->mNumChildren; i++)
        WEIR_TRY(send_node(walk, source->mChildren[i], scale, doubt, error));
    send_record(walk->sender->output, ASSIMP_NODE_END, "", 0);
    return WEIR_OK;
}

/* False when out of memory. */
static bool index_animated_nodes(node_walk *walk) {
    const struct aiScene *scene = walk->sender->scene;
    for (unsigned a = 0; a < scene->mNumAnimations; a++)
        for (unsigned c = 0; c < scene->mAnimations[a]->mNumChannels; c++)
            if (weir_map_put(walk->sender->source->memory.heap, &walk->animated,
                             key_of_name(scene->mAnimations[a]->mChannels[c]->mNodeName.data), 0) == WEIR_NONE)
                return false;
    return true;
}

weir_status weir_send_scene(scene_sender *sender, weir_error *error) {
    const struct aiScene *scene = sender->scene;
    weir_scope *memory = &sender->source->memory;
    /* Assimp checks an incomplete scene less strictly. */
    if (scene->mFlags & AI_SCENE_FLAGS_INCOMPLETE || !scene->mNumMaterials)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its scene has no triangles");
    node_walk walk = {.sender = sender, .in_mesh = WEIR_NEW(memory, uint32_t, scene->mNumMaterials)};
    sender->materials = WEIR_NEW(memory, uint32_t, scene->mNumMaterials);
    sender->images = WEIR_NEW(memory, uint32_t, scene->mNumTextures);
    if (memory->failed || !index_animated_nodes(&walk))
        return WEIR_OUT_OF_MEMORY(error);
    walk.summary.is_drawn = weir_is_written_by(sender, "SketchUp");
    if (walk.summary.is_drawn && !weir_find_bare_backs(sender))
        return WEIR_OUT_OF_MEMORY(error);
    weir_source_sort_translations(sender->source);
    WEIR_TRY(send_node(&walk, scene->mRootNode, 1, 0, error));
    walk.dropped[ANIMATIONS] = scene->mNumAnimations;
    walk.dropped[CAMERAS] = scene->mNumCameras;
    walk.dropped[LIGHTS] = scene->mNumLights;
    for (int kind = 0; kind < DROPPED_KINDS; kind++)
        if (walk.dropped[kind])
            weir_send_notice(sender, "its %s are dropped", DROPPED[kind]);
    /* FBX states its axis. Assimp turns the others to Y. */
    const uint32_t *up_axis = weir_scene_metadata(scene, "UpAxis", AI_INT32);
    walk.summary.up_axis = up_axis ? *up_axis : WEIR_AXIS_Y;
    const float *centimetres = weir_scene_metadata(scene, "UnitScaleFactor", AI_FLOAT);
    walk.summary.metres_per_unit = centimetres ? *centimetres / 100.0 : 0;
    send_record(sender->output, ASSIMP_SUMMARY, &walk.summary, sizeof walk.summary);
    return WEIR_OK;
}
