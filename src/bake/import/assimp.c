/* Imports FBX, DAE, 3DS, 3MF, OFF, DXF and LWO, by converting the scene that Assimp reads. Assimp picks its
 * parser by the file's extension, so no file reaches one that is not listed here. */
#include "bake/import/assimp_reader.h"
#include "bake/import/files.h"
#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "bake/import/polygons.h"
#include "bake/import/truncation.h"
#include "base/sandbox.h"

#include <assimp/scene.h>
#include <stdio.h>

typedef struct assimp_importer {
    weir_scene *scene;
    const char *path;
    weir_mapping file;
    const struct aiScene *source;
    uint32_t *materials; /* by Assimp's number: the scene's + 1, or 0 until it is added */
    weir_map meshes;     /* the scene's numbers, by a hash of a node's list of meshes */
    weir_map images;     /* the numbers of the embedded ones, by a hash of each name that they go by */
    weir_map animated;   /* has a hash of the name of each node that an animation moves */
    bool colored;        /* some mesh has vertex colours */
    bool dropped_lines;
    uint64_t charged_bytes; /* for `source`, to the scene's heap */
} assimp_importer;

bool weir_assimp_reads(const char *path) {
    static const char *const extensions[] = {"fbx", "dae", "3ds", "3mf", "off", "dxf", "lwo"};
    for (size_t i = 0; i < WEIR_COUNT(extensions); i++)
        if (weir_has_extension(path, extensions[i]))
            return true;
    return false;
}

static const char *copy_name(const assimp_importer *importer, const struct aiString *name) {
    size_t length = strnlen(name->data, sizeof name->data);
    char *kept = weir_scene_keep(importer->scene, length + 1);
    return kept ? memcpy(kept, name->data, length) : "";
}

static uint64_t key_of(const char *name) {
    return weir_hash_bytes(0, name, strlen(name)).low;
}

/* A model names an image that it holds by its number after a star, or by the name of the file that it came from. */
static weir_status index_images(assimp_importer *importer, weir_error *error) {
    if (!weir_map_reserve(importer->scene->memory.heap, &importer->images,
                          2 * (size_t)importer->source->mNumTextures))
        return WEIR_OUT_OF_MEMORY(error);
    for (unsigned i = 0; i < importer->source->mNumTextures; i++) {
        char number[16];
        snprintf(number, sizeof number, "*%u", i);
        weir_map_add(&importer->images, key_of(number), i);
        weir_map_add(&importer->images, key_of(importer->source->mTextures[i]->mFilename.data), i);
    }
    return WEIR_OK;
}

/* False when out of memory. */
static bool index_animated_nodes(assimp_importer *importer) {
    for (unsigned a = 0; a < importer->source->mNumAnimations; a++) {
        const struct aiAnimation *animation = importer->source->mAnimations[a];
        for (unsigned c = 0; c < animation->mNumChannels; c++)
            if (weir_map_put(importer->scene->memory.heap, &importer->animated,
                             key_of(animation->mChannels[c]->mNodeName.data), 0) == WEIR_NONE)
                return false;
    }
    return true;
}

static weir_wrap wrap_of(enum aiTextureMapMode mode) {
    if (mode == aiTextureMapMode_Wrap)
        return WEIR_WRAP_REPEAT;
    return mode == aiTextureMapMode_Mirror ? WEIR_WRAP_MIRROR : WEIR_WRAP_CLAMP;
}

/* Fills the map from the material's first texture of that type, unless an earlier type has filled it. */
static weir_status read_map(assimp_importer *importer, const struct aiMaterial *material, enum aiTextureType type,
                            weir_legacy_map *map, weir_error *error) {
    struct aiString name;
    unsigned set = 0;
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap, aiTextureMapMode_Wrap, aiTextureMapMode_Wrap};
    if (map->texture.image.label ||
        aiGetMaterialTexture(material, type, 0, &name, NULL, &set, NULL, NULL, modes, NULL) != aiReturn_SUCCESS ||
        !name.length)
        return WEIR_OK;
    uint32_t embedded_number = weir_map_get(&importer->images, key_of(name.data));
    const struct aiTexture *embedded =
        embedded_number == WEIR_NONE ? NULL : importer->source->mTextures[embedded_number];
    /* An embedded image with a height is raw texels, and one without is a file of `mWidth` bytes. */
    if (set > 1 || (embedded && embedded->mHeight)) {
        weir_log_write(&importer->scene->desc->log, "%s: the map %s is dropped, as it is %s", importer->path,
                       name.data, set > 1 ? "not on the first two UV sets" : "not an image file");
        return WEIR_OK;
    }
    map->placement.uv_set = set;
    for (int axis = 0; axis < 2; axis++)
        map->texture.info.wrap[axis] = wrap_of(modes[axis]);
    if (!embedded)
        return weir_legacy_map_open(importer->scene, importer->path, name.data, map, error);
    size_t size = strlen(importer->path) + strlen(name.data) + sizeof ": ";
    char *label = WEIR_NEW(&importer->scene->memory, char, size);
    map->texture.info.name = weir_scene_stem(importer->scene, name.data);
    if (importer->scene->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(label, size, "%s: %s", importer->path, name.data);
    map->texture.image =
        (weir_image){.label = label, .bytes = (const uint8_t *)embedded->pcData, .size = embedded->mWidth};
    return WEIR_OK;
}

static weir_status add_material(assimp_importer *importer, const struct aiMaterial *source, weir_error *error) {
    static const struct {
        enum aiTextureType type;
        weir_legacy_map_kind kind;
    } maps[] = {
        {aiTextureType_BASE_COLOR, WEIR_LEGACY_COLOR}, {aiTextureType_DIFFUSE, WEIR_LEGACY_COLOR},
        {aiTextureType_OPACITY, WEIR_LEGACY_MASK},     {aiTextureType_DIFFUSE_ROUGHNESS, WEIR_LEGACY_ROUGH},
        {aiTextureType_METALNESS, WEIR_LEGACY_METAL},  {aiTextureType_NORMALS, WEIR_LEGACY_NORMAL},
        {aiTextureType_HEIGHT, WEIR_LEGACY_NORMAL},    {aiTextureType_AMBIENT_OCCLUSION, WEIR_LEGACY_OCCLUSION},
        {aiTextureType_EMISSIVE, WEIR_LEGACY_EMISSIVE}};
    weir_legacy_material legacy = weir_legacy_material_default();
    weir_material *material = &legacy.material;
    struct aiString name;
    struct aiColor4D color;
    float exponent;
    if (aiGetMaterialString(source, AI_MATKEY_NAME, &name) == aiReturn_SUCCESS)
        material->name = copy_name(importer, &name);
    if (aiGetMaterialColor(source, AI_MATKEY_COLOR_DIFFUSE, &color) == aiReturn_SUCCESS)
        vec3_store_float((vec3){color.r, color.g, color.b}, material->base_color);
    if (aiGetMaterialColor(source, AI_MATKEY_COLOR_EMISSIVE, &color) == aiReturn_SUCCESS)
        vec3_store_float((vec3){color.r, color.g, color.b}, material->emissive);
    if (aiGetMaterialFloatArray(source, AI_MATKEY_SHININESS, &exponent, NULL) == aiReturn_SUCCESS)
        material->roughness = weir_roughness_of_exponent(exponent);
    aiGetMaterialFloatArray(source, AI_MATKEY_OPACITY, &material->base_color[3], NULL);
    aiGetMaterialFloatArray(source, AI_MATKEY_METALLIC_FACTOR, &material->metallic, NULL);
    for (size_t i = 0; i < WEIR_COUNT(maps); i++)
        WEIR_TRY(read_map(importer, source, maps[i].type, &legacy.maps[maps[i].kind], error));
    return weir_legacy_material_add(importer->scene, &legacy, error);
}

static vec3 vector_of(struct aiVector3D from) {
    return (vec3){from.x, from.y, from.z};
}

/* The meshes of one node, which differ in material, become one. */
typedef struct mesh_plan {
    const struct aiNode *node;
    uint64_t polygons;
    uint32_t materials[]; /* for each of the node's meshes, its material's number in the joined one */
} mesh_plan;

static weir_attributes attributes_of(const struct aiMesh *part, unsigned vertex) {
    weir_attributes attributes = WEIR_NO_ATTRIBUTES;
    if (part->mNormals)
        attributes.normal = weir_normal_pack(vector_of(part->mNormals[vertex]));
    if (part->mColors[0]) {
        struct aiColor4D color = part->mColors[0][vertex];
        attributes.color = weir_color_pack((double[]){color.r, color.g, color.b}, 1);
    }
    for (int set = 0; set < 2 && part->mTextureCoords[set]; set++) {
        attributes.uv[set][0] = part->mTextureCoords[set][vertex].x;
        attributes.uv[set][1] = 1 - part->mTextureCoords[set][vertex].y;
    }
    return attributes;
}

static void fill_mesh(const weir_scene_mesh *source, const weir_polygons *polygons) {
    weir_source_mesh *mesh = polygons->mesh;
    const assimp_importer *importer = source->importer;
    const mesh_plan *plan = source->item;
    uint32_t first = 0;
    size_t triangle = 0;
    for (unsigned m = 0; m < plan->node->mNumMeshes; m++) {
        const struct aiMesh *part = importer->source->mMeshes[plan->node->mMeshes[m]];
        for (unsigned v = 0; v < part->mNumVertices; v++) {
            mesh->positions[first + v] = vector_of(part->mVertices[v]);
            mesh->attributes[first + v] = attributes_of(part, v);
            mesh->attributes[first + v].material = plan->materials[m];
        }
        for (unsigned f = 0; f < part->mNumFaces; f++) {
            const unsigned *corners = part->mFaces[f].mIndices;
            for (unsigned c = 2; c < part->mFaces[f].mNumIndices; c++, triangle++) {
                uint32_t *to = mesh->indices + 3 * triangle;
                to[0] = first + corners[0];
                to[1] = first + corners[c - 1];
                to[2] = first + corners[c];
                if (c > 2)
                    polygons->continues[triangle] = true;
            }
        }
        first += part->mNumVertices;
    }
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    const mesh_plan *plan = source->item;
    weir_polygons polygons = {.mesh = mesh, .scope = scope};
    WEIR_TRY(weir_polygons_begin(&polygons, source->vertices, plan->polygons == source->triangles,
                                 source->triangles, scope, error));
    fill_mesh(source, &polygons);
    return weir_polygons_end(&polygons, error);
}

/* Gives the scene's number for the node's joined meshes, and adds them unless an earlier node has the same list. */
static weir_status add_mesh(assimp_importer *importer, const struct aiNode *node, uint32_t *number,
                            weir_error *error) {
    weir_scene *scene = importer->scene;
    uint64_t key = weir_hash_bytes(0, node->mMeshes, node->mNumMeshes * sizeof *node->mMeshes).low;
    *number = weir_map_put(scene->memory.heap, &importer->meshes, key, (uint32_t)scene->meshes.count);
    if (*number < scene->meshes.count)
        return WEIR_OK;
    mesh_plan *plan =
        weir_scope_alloc(&scene->memory, 1, sizeof *plan + node->mNumMeshes * sizeof *plan->materials);
    if (!plan || *number == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    plan->node = node;
    weir_scene_mesh mesh = {.name = copy_name(importer, &importer->source->mMeshes[node->mMeshes[0]]->mName),
                            .file = importer->path,
                            .first_material = (uint32_t)scene->mesh_materials.count,
                            .load = load_mesh,
                            .importer = importer,
                            .item = plan};
    for (unsigned m = 0; m < node->mNumMeshes; m++) {
        const struct aiMesh *part = importer->source->mMeshes[node->mMeshes[m]];
        uint32_t *material = &importer->materials[part->mMaterialIndex];
        if (!*material) {
            WEIR_TRY(add_material(importer, importer->source->mMaterials[part->mMaterialIndex], error));
            *material = (uint32_t)scene->materials.count;
        }
        WEIR_TRY(weir_scene_use_material(scene, &mesh, *material - 1, &plan->materials[m], error));
        mesh.vertices += part->mNumVertices;
        WEIR_TRY(weir_scene_charge(scene, (uint64_t)part->mNumVertices + part->mNumFaces, error));
        for (unsigned f = 0; f < part->mNumFaces; f++) {
            unsigned corners = part->mFaces[f].mNumIndices;
            if (corners < 3) {
                importer->dropped_lines = true;
                continue;
            }
            mesh.triangles += corners - 2;
            plan->polygons++;
        }
        importer->colored |= part->mColors[0] != NULL;
    }
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static weir_status add_node(assimp_importer *importer, const struct aiNode *source, int depth, weir_error *error) {
    const struct aiMatrix4x4 *m = &source->mTransformation;
    weir_node node = {
        .name = copy_name(importer, &source->mName),
        .mesh = WEIR_NONE,
        .transform = {{{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}}};
    WEIR_TRY(weir_scene_check_depth(depth, error));
    if (weir_map_get(&importer->animated, key_of(node.name)) != WEIR_NONE)
        node.flags = WEIR_NODE_MOVABLE;
    if (source->mNumMeshes)
        WEIR_TRY(add_mesh(importer, source, &node.mesh, error));
    size_t at = importer->scene->nodes.count;
    WEIR_TRY(weir_scene_add_node(importer->scene, node, error));
    for (unsigned i = 0; i < source->mNumChildren; i++)
        WEIR_TRY(add_node(importer, source->mChildren[i], depth + 1, error));
    weir_scene_close_node(importer->scene, at);
    return WEIR_OK;
}

/* FBX states its axis, and 3MF has Z up. Assimp turns the others to Y. */
static void set_up_axis(const assimp_importer *importer) {
    const struct aiMetadata *metadata = importer->source->mMetaData;
    uint32_t axis = weir_has_extension(importer->path, "3mf") ? WEIR_AXIS_Z : WEIR_AXIS_Y;
    for (unsigned i = 0; metadata && i < metadata->mNumProperties; i++)
        if (strcmp(metadata->mKeys[i].data, "UpAxis") == 0 && metadata->mValues[i].mType == AI_INT32)
            axis = *(const uint32_t *)metadata->mValues[i].mData % 3;
    if (weir_has_extension(importer->path, "off"))
        weir_scene_guess_up_axis(importer->scene, importer->path, BOX3_EMPTY, WEIR_AXIS_Y);
    else
        weir_scene_set_up_axis(importer->scene, axis);
}

static void release(void *state) {
    assimp_importer *importer = state;
    weir_assimp_free(importer->source);
    weir_heap_refund(importer->scene->memory.heap, importer->charged_bytes);
    weir_free(importer->scene->memory.heap, importer->meshes.cells);
    weir_free(importer->scene->memory.heap, importer->images.cells);
    weir_free(importer->scene->memory.heap, importer->animated.cells);
}

static weir_status read_source(assimp_importer *importer, weir_error *error) {
    WEIR_TRY(weir_assimp_read(weir_base_name(importer->path), importer->file.bytes, importer->file.size,
                              &importer->source, error));
    /* Assimp checks an incomplete scene less strictly. */
    if (importer->source->mFlags & AI_SCENE_FLAGS_INCOMPLETE || !importer->source->mNumMaterials)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its scene has no triangles");
    return WEIR_OK;
}

/* Runs in the sandbox's process, where none of the caller's hooks may be called. Only the status comes back. */
static weir_status read_in_sandbox(void *user, weir_error *error) {
    assimp_importer copy = *(assimp_importer *)user;
    return read_source(&copy, error);
}

static const char CANNOT_STREAM[] = "Assimp cannot read a file in parts, so it";

/* Assimp believes the counts and references in a file, and a damaged one can crash it or take all memory. So a file
 * that is small enough to read twice is first read in a sandbox, with memory and time in proportion to its size. A
 * larger one is too if it might not fit in the bake's memory. */
static weir_status try_in_sandbox(assimp_importer *importer, weir_error *error) {
    enum {
        MAX_SANDBOXED_BYTES = 16 << 20,
        BASE_BYTES = 512 << 20,
        BYTES_PER_BYTE = 512,
        USUAL_BYTES_PER_BYTE = 64,
        BASE_SECONDS = 10,
        BYTES_PER_SECOND = 64 << 10
    };
    uint64_t size = importer->file.size;
    uint64_t room = weir_scene_memory_room(importer->scene) - size, allowed = BASE_BYTES + size * BYTES_PER_BYTE;
    if (size > MAX_SANDBOXED_BYTES && size * USUAL_BYTES_PER_BYTE <= room)
        return WEIR_OK;
    weir_status status = weir_os_run_sandboxed(read_in_sandbox, importer, WEIR_MIN(allowed, room),
                                               (uint32_t)(BASE_SECONDS + size / BYTES_PER_SECOND), error);
    if (status != WEIR_NO_MEMORY)
        return status;
    if (room < allowed)
        return WEIR_FAIL(error, WEIR_NO_MEMORY,
                         "%s needs more memory than the %" PRIu64 " bytes that --max-ram allows", CANNOT_STREAM,
                         importer->scene->desc->max_ram);
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it expands too far: Assimp ran out of memory on it");
}

/* What Assimp holds until the bake ends. Each face's corners are a block of their own. */
static uint64_t held_bytes(const struct aiScene *source) {
    enum { FACE_BYTES = sizeof(struct aiFace) + 32 };
    uint64_t bytes = 0;
    for (unsigned i = 0; i < source->mNumMeshes; i++) {
        const struct aiMesh *part = source->mMeshes[i];
        uint64_t arrays = 1 + !!part->mNormals + 2 * !!part->mTangents + 2 * !!part->mColors[0];
        for (int set = 0; set < AI_MAX_NUMBER_OF_TEXTURECOORDS; set++)
            arrays += !!part->mTextureCoords[set];
        bytes += sizeof *part + arrays * part->mNumVertices * sizeof *part->mVertices +
                 (uint64_t)part->mNumFaces * FACE_BYTES;
    }
    for (unsigned i = 0; i < source->mNumTextures; i++)
        bytes += source->mTextures[i]->mWidth * WEIR_MAX(sizeof(struct aiTexel) * source->mTextures[i]->mHeight, 1);
    return bytes;
}

static weir_status read_guarded(assimp_importer *importer, weir_error *error) {
    WEIR_TRY(try_in_sandbox(importer, error));
    WEIR_TRY(read_source(importer, error));
    uint64_t held = held_bytes(importer->source);
    WEIR_TRY(weir_scene_check_memory(importer->scene, CANNOT_STREAM, held, error));
    importer->charged_bytes = weir_heap_charge(importer->scene->memory.heap, held) ? held : 0;
    return WEIR_OK;
}

static void warn_of_dropped(const assimp_importer *importer) {
    const struct {
        bool present;
        const char *what;
    } dropped[] = {{importer->source->mNumAnimations, "animations"},
                   {importer->source->mNumCameras, "cameras"},
                   {importer->source->mNumLights, "lights"},
                   {importer->dropped_lines, "points and lines"}};
    for (size_t i = 0; i < WEIR_COUNT(dropped); i++)
        if (dropped[i].present)
            weir_log_write(&importer->scene->desc->log, "%s: its %s are dropped", importer->path, dropped[i].what);
}

weir_status weir_import_assimp(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    assimp_importer *importer = weir_scene_new_importer(scene, sizeof *importer, release);
    if (!importer)
        return WEIR_OUT_OF_MEMORY(error);
    *importer = (assimp_importer){.scene = scene, .path = path, .file = file};
    /* The file, Assimp's copy of it, and the least that it becomes. */
    WEIR_TRY(weir_scene_check_memory(scene, CANNOT_STREAM, 4 * (uint64_t)file.size, error));
    WEIR_TRY(weir_check_truncation(scene, path, file, error));
    WEIR_TRY(read_guarded(importer, error));
    WEIR_TRY(index_images(importer, error));
    importer->materials = WEIR_NEW(&scene->memory, uint32_t, importer->source->mNumMaterials);
    if (!importer->materials || !index_animated_nodes(importer))
        return WEIR_OUT_OF_MEMORY(error);
    size_t first_material = scene->materials.count;
    WEIR_TRY(add_node(importer, importer->source->mRootNode, 0, error));
    weir_legacy_materials_finish(scene, first_material, importer->colored, true);
    set_up_axis(importer);
    warn_of_dropped(importer);
    return WEIR_OK;
}
