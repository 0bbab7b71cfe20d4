/* Writes FBX as text, and as binary with the offsets of either width. */
#include "import/fbx_files.h"

#include <zlib.h>

const char *write_fbx(const char *name, fbx_file fbx) {
    return write_text(
        name,
        text("; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\nCreator: '%s'\n}\n"
             "GlobalSettings: {\nProperties70: {\n%s\n}\n}\nObjects: {\nGeometry: 10, 'Geometry::g', 'Mesh' {\n"
             "Vertices: *9 {\na: %s\n}\nPolygonVertexIndex: *3 {\na: 0,1,-3\n}\n"
             "LayerElementUV: 0 {\nMappingInformationType: 'ByPolygonVertex'\nReferenceInformationType: 'Direct'\n"
             "UV: *6 {\na: 0,0,1,0,0,1\n}\n}\nLayerElementMaterial: 0 {\nMappingInformationType: 'AllSame'\n"
             "ReferenceInformationType: 'IndexToDirect'\nMaterials: *1 {\na: 0\n}\n}\nLayer: 0 {\n"
             "LayerElement: {\nType: 'LayerElementUV'\nTypedIndex: 0\n}\n"
             "LayerElement: {\nType: 'LayerElementMaterial'\nTypedIndex: 0\n}\n}\n}\n"
             "Model: 20, 'Model::m', 'Mesh' {\nProperties70: {\n%s\n}\n}\n"
             "Material: 30, 'Material::a', '' {\nShadingModel: 'phong'\nProperties70: {\n%s\n}\n}\n%s}\n"
             "Connections: {\nC: 'OO',20,0\nC: 'OO',10,20\nC: 'OO',30,20\n%s}\n",
             WEIR_OR(fbx.creator, ""), WEIR_OR(fbx.settings, ""), WEIR_OR(fbx.vertices, "0,0,0,1,0,0,0,2,3"),
             WEIR_OR(fbx.model, ""), WEIR_OR(fbx.material, ""), WEIR_OR(fbx.objects, ""),
             WEIR_OR(fbx.connections, "")));
}

typedef struct binary_fbx {
    uint8_t bytes[1024];
    size_t size, word;
} binary_fbx;

static void put(binary_fbx *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

static size_t begin_node(binary_fbx *file, const char *name, uint64_t count, const void *properties,
                         uint64_t size) {
    size_t at = file->size;
    file->size += file->word;
    put(file, &count, file->word);
    put(file, &size, file->word);
    put(file, &(uint8_t){(uint8_t)strlen(name)}, 1);
    put(file, name, strlen(name));
    put(file, properties, size);
    memcpy(file->bytes + at, &(uint64_t){file->size}, file->word);
    return at;
}

#define NODE(file, name, count, properties) begin_node(file, name, count, properties, sizeof(properties) - 1)

static void end_children(binary_fbx *file, size_t node) {
    file->size += 3 * file->word + 1;
    memcpy(file->bytes + node, &(uint64_t){file->size}, file->word);
}

const char *write_binary_fbx(uint32_t version) {
    static const double positions[] = {500000.123, 5400000.123, 10,          500001.123, 5400000.123,
                                       10,         500000.123,  5400000.823, 10};
    uint8_t array[160] = {'d', 9, 0, 0, 0, 1};
    uLongf size = sizeof array - 13;
    assert_int_equal(compress(array + 13, &size, (const Bytef *)positions, sizeof positions), Z_OK);
    array[9] = (uint8_t)size;
    binary_fbx file = {.word = version < 7500 ? 4 : 8};
    put(&file, "Kaydara FBX Binary  \0\x1a", 23);
    put(&file, &version, 4);
    size_t header = NODE(&file, "FBXHeaderExtension", 0, "");
    NODE(&file, "FBXVersion", 1, "I\xe8\x1c\0\0");
    end_children(&file, header);
    size_t objects = NODE(&file, "Objects", 0, "");
    size_t geometry = NODE(&file, "Geometry", 3, "L\1\0\0\0\0\0\0\0S\x0b\0\0\0g\0\1GeometryS\4\0\0\0Mesh");
    begin_node(&file, "Vertices", 1, array, 13 + size);
    NODE(&file, "PolygonVertexIndex", 1, "i\3\0\0\0\0\0\0\0\x0c\0\0\0\0\0\0\0\1\0\0\0\xfd\xff\xff\xff");
    end_children(&file, geometry);
    size_t model = NODE(&file, "Model", 3, "L\2\0\0\0\0\0\0\0S\x08\0\0\0m\0\1ModelS\4\0\0\0Mesh");
    size_t properties = NODE(&file, "Properties70", 0, "");
    NODE(&file, "P", 7,
         "S\x0f\0\0\0Lcl TranslationS\x0f\0\0\0Lcl TranslationS\0\0\0\0S\0\0\0\0"
         "D\0\0\0\0\0\0\0\0D\0\0\0\0\0\0\0\0D\0\0\0\x08\0\0\x50\x41"); /* Z is 2^22 + 1/8 */
    end_children(&file, properties);
    end_children(&file, model);
    end_children(&file, objects);
    size_t connections = NODE(&file, "Connections", 0, "");
    NODE(&file, "C", 3, "S\2\0\0\0OOL\2\0\0\0\0\0\0\0L\0\0\0\0\0\0\0\0");
    NODE(&file, "C", 3, "S\2\0\0\0OOL\1\0\0\0\0\0\0\0L\2\0\0\0\0\0\0\0");
    end_children(&file, connections);
    return write_file(scratch("binary.fbx"), file.bytes, file.size + 3 * file.word + 1);
}
