/* Runs an Assimp::Importer on a file system that holds only the model. None of the formats that it reads for Weir
 * keeps geometry in a second file, and Weir opens the images itself. */
#include "bake/assimp/importer.h"

#include <algorithm>
#include <assimp/IOStream.hpp>
#include <assimp/IOSystem.hpp>
#include <assimp/Importer.hpp>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <cstring>

namespace {

class memory_stream : public Assimp::IOStream {
    const uint8_t *bytes;
    size_t size;
    size_t position = 0;

  public:
    memory_stream(const uint8_t *content, size_t content_size) : bytes(content), size(content_size) {
    }

    size_t Read(void *to, size_t item_size, size_t count) override {
        count = item_size ? std::min(count, (size - position) / item_size) : 0;
        if (count)
            std::memcpy(to, bytes + position, item_size * count);
        position += item_size * count;
        return count;
    }

    aiReturn Seek(size_t offset, aiOrigin origin) override {
        if (origin == aiOrigin_CUR)
            offset += position;
        else if (origin == aiOrigin_END)
            offset += size;
        if (offset > size)
            return aiReturn_FAILURE;
        position = offset;
        return aiReturn_SUCCESS;
    }

    size_t Tell() const override {
        return position;
    }
    size_t FileSize() const override {
        return size;
    }
    size_t Write(const void *, size_t, size_t) override {
        return 0;
    }
    void Flush() override {
    }
};

class one_file_system : public Assimp::IOSystem {
    const char *name;
    const uint8_t *bytes;
    size_t size;

  public:
    one_file_system(const char *file_name, const uint8_t *content, size_t content_size)
        : name(file_name), bytes(content), size(content_size) {
    }

    bool Exists(const char *path) const override {
        return std::strcmp(path, name) == 0;
    }
    char getOsSeparator() const override {
        return '/';
    }
    Assimp::IOStream *Open(const char *path, const char *) override {
        return Exists(path) ? new memory_stream(bytes, size) : nullptr;
    }
    void Close(Assimp::IOStream *stream) override {
        delete stream;
    }

    /* The inherited one would change the working directory of the whole process. */
    bool ChangeDirectory(const std::string &) override {
        return false;
    }
};

weir_status failure(const char *cause, weir_error *error) {
    if (std::strstr(cause, "bad_alloc"))
        return weir_error_set(error, WEIR_NO_MEMORY, "Assimp ran out of memory on it");
    return weir_error_set(error, WEIR_UNSUPPORTED, "%s", cause);
}

} // namespace

weir_status weir_assimp_read(const char *name, const uint8_t *bytes, size_t size, const aiScene **scene,
                             weir_error *error) try {
    Assimp::Importer importer;
    importer.SetPropertyInteger(AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    importer.SetPropertyInteger(AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, 1);
    importer.SetPropertyInteger(AI_CONFIG_IMPORT_FBX_EMBEDDED_TEXTURES_LEGACY_NAMING, 1);
    importer.SetIOHandler(new one_file_system(name, bytes, size)); /* the importer deletes it */
    const aiScene *read = importer.ReadFile(name, aiProcess_ValidateDataStructure | aiProcess_GenUVCoords |
                                                      aiProcess_TransformUVCoords);
    if (!read || !read->mRootNode)
        return failure(importer.GetErrorString(), error);
    *scene = importer.GetOrphanedScene();
    return WEIR_OK;
} catch (const std::exception &thrown) {
    return failure(thrown.what(), error);
}
