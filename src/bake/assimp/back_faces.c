/* SketchUp paints each side of a face by itself, and exports them as two faces that lie back to back. Were both
 * drawn from both sides, one would hide the other. */
#include "bake/assimp/sender.h"

/* The same from whichever corner a face starts. The two sides of a polygon have the same edges, reversed. */
static uint64_t face_key(const scene_sender *sender, const struct aiMesh *part, const struct aiFace *face,
                         bool reversed) {
    uint64_t key = 0;
    for (unsigned c = 0; c < face->mNumIndices; c++) {
        vec3 edge[2];
        for (unsigned end = 0; end < 2; end++) {
            vec3 vertex = vector_of(part->mVertices[face->mIndices[(c + end) % face->mNumIndices]]);
            edge[end ^ reversed] = weir_source_position(sender->source, vertex);
        }
        key += weir_hash_bytes(0, edge, sizeof edge).low;
    }
    return key;
}

/* `faces` is room for the keys of a node's.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than Assimp's own reading */
static bool search_node(scene_sender *sender, const struct aiNode *node, weir_map *faces) {
    if (!weir_map_reset(sender->source->memory.heap, faces, 1))
        return false;
    for (int is_looking = 0; is_looking < 2; is_looking++) {
        for (unsigned m = 0; m < node->mNumMeshes; m++) {
            const struct aiMesh *part = sender->scene->mMeshes[node->mMeshes[m]];
            for (const struct aiFace *face = part->mFaces; face < part->mFaces + part->mNumFaces; face++) {
                uint64_t key = face_key(sender, part, face, is_looking);
                if (is_looking)
                    sender->has_bare_backs[part->mMaterialIndex] |= weir_map_get(faces, key) == WEIR_NONE;
                else if (weir_map_put(sender->source->memory.heap, faces, key, 0) == WEIR_NONE)
                    return false;
            }
        }
    }
    for (unsigned i = 0; i < node->mNumChildren; i++)
        if (!search_node(sender, node->mChildren[i], faces))
            return false;
    return true;
}

bool weir_find_bare_backs(scene_sender *sender) {
    sender->has_bare_backs = WEIR_NEW(&sender->source->memory, bool, sender->scene->mNumMaterials);
    return sender->has_bare_backs && search_node(sender, sender->scene->mRootNode, &(weir_map){0});
}
