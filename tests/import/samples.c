/* Writes the sample models into the scratch folder, from text and byte arrays. */
#include "import/samples.h"

#include <meshoptimizer.h>

void add_array(gltf_document *doc, const void *bytes, size_t size, const char *view, const char *accessor) {
    memcpy(doc->bytes + doc->size, bytes, size);
    doc->views = text("%s%s{'buffer': 0, 'byteOffset': %zu, 'byteLength': %zu%s}", doc->count ? doc->views : "",
                      doc->count ? ", " : "", doc->size, size, view);
    doc->accessors = text("%s%s{'bufferView': %zu, %s}", doc->count ? doc->accessors : "", doc->count ? ", " : "",
                          doc->count, accessor);
    doc->size += weir_round_up(size, 4);
    doc->count++;
}

const char *accessor_shape(int type, int width, int count) {
    const char *shape = text("VEC%d", width);
    if (width == 1)
        shape = "SCALAR";
    else if (width == 16)
        shape = "MAT4";
    return text("'componentType': %d, 'type': '%s', 'count': %d", type, shape, count);
}

const char *normalised_shape(int type, int width, int count) {
    return text("%s, 'normalized': true", accessor_shape(type, width, count));
}

gltf_document triangle(void) {
    gltf_document doc = {0};
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 3), float, 0, 0, 0, 1, 0, 0, 0, 1, 0);
    return doc;
}

const char *write_gltf(const gltf_document *doc, const char *primitive, const char *rest) {
    write_file(scratch("a b.bin"), doc->bytes, doc->size);
    write_png(scratch("map.png"), flat_picture(200, 100, 50, 128));
    return write_text(
        "model.gltf",
        text("{'asset': {'version': '2.0'}, 'buffers': [{'uri': 'a%%20b.bin', 'byteLength': %zu}], "
             "'bufferViews': [%s], 'accessors': [%s], 'meshes': [{'primitives': [{%s}]}], 'nodes': [{'mesh': 0}], "
             "'images': [{'uri': 'map.png'}], 'textures': [{'source': 0}]%s%s}",
             doc->size, doc->views, doc->accessors, primitive, *rest ? ", " : "", rest));
}

gltf_document draco_triangle(void) {
    /* Draco 1.5.5's encoding of the unit triangle, with byte UVs of 0,0 and 255,0 and 0,51. */
    static const uint8_t packed[] = {68, 82, 65, 67,  79,  2,   2,  1,   0,  0, 0, 1, 3, 1,   0, 1, 2,   1,  2,
                                     0,  9,  3,  0,   0,   3,   2,  2,   0,  1, 0, 1, 0, 0,   0, 0, 0,   0,  0,
                                     0,  0,  0,  0,   0,   0,   0,  128, 63, 0, 0, 0, 0, 0,   0, 0, 0,   0,  0,
                                     0,  0,  0,  0,   128, 63,  0,  0,   0,  0, 0, 1, 1, 0,   8, 3, 173, 42, 19,
                                     85, 21, 3,  160, 122, 129, 36, 48,  3,  0, 0, 0, 0, 255, 0, 0, 0};
    gltf_document doc = {0};
    add_array(&doc, packed, sizeof packed, "", "");
    doc.accessors = text("{%s}, {%s}", accessor_shape(F32, 3, 3), normalised_shape(U8, 2, 3));
    return doc;
}

gltf_document draco_square(void) {
    /* Of side 2, by the Edgebreaker method, quantised and with metadata. */
    static const uint8_t packed[] = {
        68, 82, 65, 67,  79, 2,   2, 1, 1, 0, 128, 0, 1, 1, 97, 1, 98, 0, 0, 4, 2,  0, 2,  0, 0,  1,  31,  255,
        1,  17, 1,  255, 0,  0,   1, 0, 9, 3, 0,   0, 2, 1, 1,  1, 0,  3, 3, 1, 48, 1, 16, 3, 0,  40, 130, 152,
        0,  0,  0,  0,   0,  255, 0, 0, 0, 0, 0,   0, 0, 0, 0,  0, 0,  0, 0, 0, 0,  0, 0,  0, 64, 8};
    gltf_document doc = {0};
    add_array(&doc, packed, sizeof packed, "", "");
    doc.accessors = text("{%s}", accessor_shape(F32, 3, 4));
    return doc;
}

void add_compressed_array(gltf_document *doc, const void *values, size_t count, size_t stride, const char *mode,
                          const char *filter, const char *accessor) {
    uint8_t packed[1024];
    /* The versions that the extension specifies. */
    meshopt_encodeVertexVersion(0);
    meshopt_encodeIndexVersion(1);
    size_t size;
    if (strcmp(mode, "ATTRIBUTES") == 0)
        size = meshopt_encodeVertexBuffer(packed, sizeof packed, values, count, stride);
    else if (strcmp(mode, "TRIANGLES") == 0)
        size = meshopt_encodeIndexBuffer(packed, sizeof packed, values, count);
    else
        size = meshopt_encodeIndexSequence(packed, sizeof packed, values, count);
    add_array(
        doc, packed, size,
        text(", 'extensions': {'EXT_meshopt_compression': {'buffer': 0, 'byteOffset': %zu, 'byteLength': %zu, "
             "'byteStride': %zu, 'count': %zu, 'mode': '%s', 'filter': '%s'}}",
             doc->size, size, stride, count, mode, filter),
        accessor);
}

size_t glb_join(blob json, blob binary, uint8_t *to) {
    enum { MAGIC = 0x46546c67, JSON_CHUNK = 0x4e4f534a, BINARY_CHUNK = 0x004e4942 };
    enum { JSON_START = 20, CHUNK_HEADER_BYTES = 8 };
    uint32_t padded = (uint32_t)weir_round_up(json.size, 4);
    uint32_t binary_start = JSON_START + padded + CHUNK_HEADER_BYTES;
    uint32_t size = binary_start + (uint32_t)binary.size;
    memset(to, ' ', size);
    memcpy(to, (uint32_t[]){MAGIC, 2, size, padded, JSON_CHUNK}, JSON_START);
    memcpy(to + JSON_START, json.bytes, json.size);
    memcpy(to + JSON_START + padded, (uint32_t[]){(uint32_t)binary.size, BINARY_CHUNK}, CHUNK_HEADER_BYTES);
    memcpy(to + binary_start, binary.bytes, binary.size);
    return size;
}

blob glb_of(const gltf_document *doc, const char *primitive, const char *rest) {
    blob json = read_file(write_gltf(
        doc, primitive, text("'buffers': [{'byteLength': %zu}]%s%s", doc->size, *rest ? ", " : "", rest)));
    blob glb = {keep(json.size + doc->size + GLB_OVERHEAD, 1), 0};
    glb.size = glb_join(json, (blob){(uint8_t *)doc->bytes, doc->size}, glb.bytes);
    return glb;
}

const char *obj_of_seams(int faces) {
    char *content = keep((size_t)faces + 1, 64);
    char *at = content + sprintf(content, SQUARE);
    for (int i = 0; i < faces; i++)
        at += sprintf(at, "vt %d 0\nf 1/-1 2/-1 3/-1\n", i);
    return content;
}

const char *collada(const char *image, const char *nodes, const char *scene) {
    return text("<COLLADA version='1.4.1'><library_images><image id='i'>%s</image></library_images>"
                "<library_effects><effect id='e'><profile_COMMON><technique><lambert><diffuse><texture "
                "texture='i'/></diffuse></lambert></technique></profile_COMMON></effect></library_effects>"
                "<library_materials><material id='m'><instance_effect url='#e'/></material></library_materials>"
                "<library_geometries><geometry id='g'><mesh><source id='p'><float_array id='a' count='9'>0 0 0 1 0 "
                "0 0 1 0</float_array>"
                "<technique_common><accessor source='#a' count='3' stride='3'><param name='X'/><param "
                "name='Y'/><param name='Z'/></accessor></technique_common></source>"
                "<vertices id='v'><input semantic='POSITION' source='#p'/></vertices><triangles count='1' "
                "material='s'><input semantic='VERTEX' source='#v' offset='0'/><p>0 1 "
                "2</p></triangles></mesh></geometry></library_geometries>"
                "<library_nodes>%s</library_nodes><library_visual_scenes><visual_scene "
                "id='top'><node>%s</node></visual_scene></library_visual_scenes>"
                "<scene><instance_visual_scene url='#top'/></scene></COLLADA>",
                image, nodes, scene);
}

ply_file ply_begin(int format, const char *header) {
    ply_file file = {keep(4 << 20, 1), 0, format};
    file.size =
        (size_t)sprintf((char *)file.bytes, "ply\r\nformat %s 1.0\r\n%send_header\n",
                        (const char *[]){"ascii", "binary_little_endian", "binary_big_endian"}[format], header);
    return file;
}

void ply_add(ply_file *file, const char *types, const double *values) {
    for (; *types; types++, values++) {
        union {
            uint8_t bytes[8];
            int32_t i;
            float f;
            double d;
        } value = {.d = *values};
        size_t size = 8;
        if (*types == 'f') {
            value.f = (float)*values;
            size = 4;
        } else if (*types != 'd') {
            value.i = (int32_t)*values;
            size = *types == 'b' ? 1 : 4;
        }
        for (size_t i = 0; file->format != ASCII && i < size; i++)
            file->bytes[file->size++] = value.bytes[file->format == BIG ? size - 1 - i : i];
        if (file->format == ASCII)
            file->size +=
                (size_t)sprintf((char *)file->bytes + file->size, "%.12g %s", *values, types[1] ? "" : "\r\n");
    }
}

const char *ply_end(const ply_file *file, size_t size) {
    return write_file(scratch("scan.ply"), file->bytes, size);
}

ply_file ply_ribbon(int format, int quads) {
    ply_file file = ply_begin(
        format, text("comment by a scanner\nelement camera 1\nproperty float focus\nelement vertex %d\n" XYZ
                     "property float quality\nproperty uchar red\nproperty uchar green\nproperty uchar "
                     "blue\nproperty float nx\n"
                     "property float ny\nproperty float nz\nelement face %d\nproperty uchar flags\n" CORNERS,
                     2 * quads + 2, quads));
    RECORD(&file, "f", 35);
    for (int i = 0; i < 2 * quads + 2; i++)
        RECORD(&file, "dddfbbbfff", 500000.123 + (i >> 1), 5000000.456 + i % 2, 7, 0.5, i % 256, 2, 3, 0, 0, 1);
    for (int i = 0; i < 2 * quads; i += 2)
        RECORD(&file, "bbiiii", 0, 4, i, i + 2, i + 3, i + 1);
    return file;
}

ply_file ply_painted(int format, bool textured) {
    ply_file file =
        ply_begin(format, text("%selement vertex 3\n" XYZ "element face 2\n" CORNERS
                               "property list uchar float texcoord\nproperty int texnumber\nproperty float "
                               "red\nproperty float green\nproperty float blue\n",
                               textured ? "comment TextureFile map.png\ncomment TextureFile two maps.png\n" : ""));
    for (int v = 0; v < 3; v++)
        RECORD(&file, "ddd", v == 1, v == 2, 0);
    for (int face = 0; face < 2; face++)
        RECORD(&file, "biiibffffffifff", 3, 0, 1, 2, 6, 0, 0, 1, 0, face, 0.25, face, face, 0.2, 0);
    return file;
}

blob stl_binary(const char *header, const test_mesh *mesh, const uint16_t *attributes) {
    size_t size = 84 + 50 * (size_t)mesh->triangle_count;
    blob file = {keep(size, 1), size};
    sprintf((char *)file.bytes, "%-80s", header);
    memcpy(file.bytes + 80, &mesh->triangle_count, 4);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        uint8_t *facet = file.bytes + 84 + 50 * t;
        for (size_t c = 0; c < 3; c++)
            memcpy(facet + 12 + 12 * c, mesh->positions + 3 * (size_t)mesh->indices[3 * t + c], 12);
        if (attributes)
            memcpy(facet + 48, &attributes[t], 2);
    }
    return file;
}

blob stl_text(const char *name, const test_mesh *mesh) {
    char *content = keep((size_t)mesh->triangle_count + 1, 256);
    char *at = content + sprintf(content, "solid %s\n", name);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        at += sprintf(at, " facet normal 0 0 0\n  outer loop\n");
        for (size_t c = 0; c < 3; c++) {
            vec3 position = VEC3(mesh->positions + 3 * (size_t)mesh->indices[3 * t + c]);
            at += sprintf(at, "   vertex %e %e %e\n", position.x, position.y, position.z);
        }
        at += sprintf(at, "  endloop\n endfacet\n");
    }
    at += sprintf(at, "endsolid %s\n", name);
    return (blob){(uint8_t *)content, (size_t)(at - content)};
}

void write_sample_images(void) {
    write_png(scratch("map.png"), flat_picture(200, 100, 50, 128));
    write_png(scratch("two maps.png"), flat_picture(9, 9, 9, 255));
}

static void take_blob(sample_taker *take, blob file) {
    take(file.bytes, file.size);
}

static void take_shapes(sample_taker *take) {
    gltf_document doc = {0};
    add_array(&doc, (int16_t[]){-100, 0, 0, 0, 300, 0, 0, 0, 0, 200, -1, 0, 300, 200, 9, 0}, 32,
              ", 'byteStride': 8", accessor_shape(I16, 3, 4));
    ADD_ARRAY(&doc, accessor_shape(U8, 1, 4), uint8_t, 0, 1, 3, 2);
    ADD_ARRAY(&doc, normalised_shape(U8, 4, 4), uint8_t, 255, 55, 0, 128, 0, 0, 0, 0, 9, 9, 9, 9, 1, 2, 3, 4);
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 2), float, 1, 1, 1, 2, 2, 400);
    ADD_ARRAY(&doc, normalised_shape(I8, 4, 2), int8_t, 0, 0, 0, 127, 0, 0, 90, 90);
    take_blob(
        take,
        glb_of(&doc, "'attributes': {'POSITION': 0, 'COLOR_0': 2}, 'mode': 6, 'indices': 1}, {" PLAIN ", 'mode': 5",
               "'scene': 0, 'scenes': [{'nodes': [0]}], 'extensionsUsed': ['KHR_mesh_quantization'], "
               "'nodes': [{'name': 'top', 'extras': {'k': 0.1}, 'scale': [-2, 1, 1], 'children': [1]}, "
               "{'mesh': 0, 'matrix': [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,3,0,1], 'extensions': "
               "{'EXT_mesh_gpu_instancing': {'attributes': {'TRANSLATION': 3, 'ROTATION': 4, 'SCALE': 3}}}}]"));

    doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(U8, 4, 3), uint8_t, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0);
    ADD_ARRAY(&doc, normalised_shape(U8, 4, 3), uint8_t, 255, 0, 0, 0, 255, 0, 0, 0, 128, 127, 0, 0);
    ADD_ARRAY(&doc, accessor_shape(F32, 16, 2), float, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0,
              0, 1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 1);
    doc.accessors = text("%s, {%s, 'sparse': {'count': 2, 'indices': {'bufferView': 1, 'componentType': 5121}, "
                         "'values': {'bufferView': 0}}}",
                         doc.accessors, accessor_shape(F32, 3, 3));
    take_blob(take, glb_of(&doc,
                           "'attributes': {'POSITION': 0, 'NORMAL': 0, 'JOINTS_0': 1, 'WEIGHTS_0': 2}, "
                           "'targets': [{'POSITION': 4, 'NORMAL': 4}]",
                           "'skins': [{'joints': [1, 2], 'inverseBindMatrices': 3}], 'nodes': [{'mesh': 0, 'skin': "
                           "0, 'weights': [0.5]}, {'translation': [0, 0, 5], 'children': [2]}, "
                           "{'rotation': [0, 0, 1, 1]}]"));
}

static void take_compressed(sample_taker *take) {
    gltf_document doc = {0};
    add_compressed_array(&doc, (int32_t[]){0, 0, 0, 4, 0, 0, 0, 1, 0}, 3, 12, "ATTRIBUTES", "EXPONENTIAL",
                         accessor_shape(F32, 3, 3));
    add_compressed_array(&doc, (int8_t[]){0, 0, 127, 0, 0, 0, 127, 0, 0, 0, 127, 0}, 3, 4, "ATTRIBUTES",
                         "OCTAHEDRAL", normalised_shape(I8, 3, 3));
    add_compressed_array(&doc, (uint32_t[]){0, 1, 2}, 3, 2, "TRIANGLES", "NONE", accessor_shape(U16, 1, 3));
    add_compressed_array(&doc, (uint32_t[]){2, 1, 0}, 3, 4, "INDICES", "NONE", accessor_shape(U32, 1, 3));
    add_compressed_array(&doc, (int16_t[]){0, 0, 0, 2047}, 1, 8, "ATTRIBUTES", "QUATERNION",
                         normalised_shape(I16, 4, 1));
    take_blob(take,
              glb_of(&doc, "'attributes': {'POSITION': 0, 'NORMAL': 1}, 'indices': 2}, {" PLAIN ", 'indices': 3",
                     "'nodes': [{'mesh': 0, 'extensions': {'EXT_mesh_gpu_instancing': {'attributes': "
                     "{'ROTATION': 4}}}}]"));
    doc = draco_square();
    take_blob(take, glb_of(&doc, DRACO_POSITIONS, ""));
    doc = draco_triangle();
    take_blob(take, glb_of(&doc, DRACO_PRIMITIVE, "'extensionsRequired': ['KHR_draco_mesh_compression']"));
}

static void take_materials(sample_taker *take) {
    static const char *const materials[] = {
        "'name': 'leaf', 'alphaMode': 'MASK', 'alphaCutoff': 0.3, 'doubleSided': true, 'pbrMetallicRoughness': "
        "{'baseColorFactor': [1, 1, 1, 1], 'roughnessFactor': 0.5, 'baseColorTexture': {'index': 0}, "
        "'metallicRoughnessTexture': {'index': 0}}, 'normalTexture': {'index': 0, 'scale': 2}, "
        "'occlusionTexture': {'index': 0, 'strength': 0.5, 'texCoord': 1}",
        "'emissiveFactor': [1, 0.5, 0], 'emissiveTexture': {'index': 0, 'extensions': {'KHR_texture_transform': "
        "{'offset': [0.25, 0.5], 'rotation': 1.5, 'scale': [2, -3]}}}, 'extensions': {'KHR_materials_unlit': {}, "
        "'KHR_materials_emissive_strength': {'emissiveStrength': 4}, 'KHR_materials_transmission': "
        "{'transmissionFactor': 0.75}}",
        "'extensions': {'KHR_materials_pbrSpecularGlossiness': {'diffuseFactor': [0.5, 0, 0, 1], 'specularFactor': "
        "[1, 1, 1], 'glossinessFactor': 0.5, 'diffuseTexture': {'index': 0}, 'specularGlossinessTexture': "
        "{'index': 0}}}",
        "'extensions': {'KHR_techniques_webgl': {'values': {'u_diffuse': [1, 0, 0, 1]}}, "
        "'KHR_materials_transmission': "
        "{'transmissionFactor': 1, 'transmissionTexture': {'index': 0}}, 'KHR_materials_volume': "
        "{'thicknessFactor': 1, "
        "'attenuationDistance': 2, 'attenuationColor': [1, 0.5, 0]}}"};
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(F32, 4, 3), float, 0, 1, 0, -1, 1, 1, 0, -1, 0, 0, 1, 1);
    blob image = read_file(scratch("map.png"));
    add_array(&doc, image.bytes, image.size, "", accessor_shape(U8, 1, 3));
    for (size_t i = 0; i < WEIR_COUNT(materials); i++)
        take_blob(
            take,
            glb_of(&doc, "'attributes': {'POSITION': 0, 'NORMAL': 0, 'TANGENT': 1, 'TEXCOORD_0': 1}, 'material': 0",
                   text("'materials': [{%s}], 'samplers': [{'wrapS': 33071, 'wrapT': 33648, 'magFilter': 9728}], %s"
                        "'textures': [{'source': 0, 'sampler': 0}]",
                        materials[i], i ? "" : "'images': [{'bufferView': 2}], ")));
}

void gltf_samples(sample_taker *take) {
    write_sample_images();
    take_shapes(take);
    take_compressed(take);
    take_materials(take);
    gltf_document doc = triangle();
    take_blob(take, read_file(write_gltf(&doc, PLAIN, DATA_URI_BUFFER)));
}

void obj_samples(sample_taker *take) {
    static const char *const samples[] = {
        SQUARE "v 0.5 0.25 1e-1\no arrow\ns off\nf 1 5 2 3 \\\n 4\nl 1 2\nf -1 -2 -3 # back\n",
        "\xef\xbb\xbfv 500000.123 5000000 7 255 0 0\r\nv 500001,5 5000000 7 0 9 0\r\nv 500000 5000001 +8 0 0 0\r\n"
        "f 1 2 3\r\n",
        "mtllib model.mtl\n" SQUARE "vt 0 0\nvt 1 0.5\nvn 0 0 1\nusemtl a\nf 1/1/1 2/2/1 3/1/1\nusemtl b\n"
        "f 1/2 3/1 4/1\nf 1//1 2//1 4//1\n\f"
        "newmtl a\nKd 1 0.5 0\nKe 0 0 2\nd 0.5\nNs 10\nmap_Kd -s 2 4 -o 0.5 0.25 -clamp on map.png\n"
        "newmtl b\nTr 0.9\nPm 0.25\nPr 1\nmap_Ks map.png\n",
        "mtllib gone.mtl model.mtl\n" SQUARE "vt 0 0\nvt 1 1\nf 1/1 2/2 3/1\n\f"
        "newmtl only\nmap_d C:\\Maps\\Two Maps.png\nmap_Pr map.png\nbump -bm 0.5 -type cube -mm 0 1 map.png\n"};
    write_sample_images();
    for (size_t i = 0; i < WEIR_COUNT(samples); i++)
        take(samples[i], strlen(samples[i]));
}

ply_file ply_strips(int format) {
    ply_file file =
        ply_begin(format, "element vertex 8\n" XYZ "property uchar r\nproperty uchar g\nproperty uchar b\n"
                          "property uchar a\nelement face 0\n" CORNERS
                          "element tristrips 1\nproperty list int int vertex_indices\n");
    for (int x = 0; x < 4; x++)
        for (int y = 1; y >= 0; y--)
            RECORD(&file, "dddbbbb", x, y, 0, 255, 0, 0, 80 * x);
    RECORD(&file, "iiiiiiiiiiiiiiiii", 16, 0, 1, 2, 3, -1, 2, 3, 4, 5, 5, 4, 4, 5, 6, 7, -1);
    return file;
}

void ply_samples(sample_taker *take) {
    write_sample_images();
    for (int format = ASCII; format < FORMATS; format++) {
        ply_file files[] = {ply_ribbon(format, 2), ply_painted(format, false), ply_painted(format, true),
                            ply_strips(format)};
        for (size_t i = 0; i < WEIR_COUNT(files); i++)
            take(files[i].bytes, files[i].size);
    }
}

void stl_samples(sample_taker *take) {
    static const char solids[] = "\xef\xbb\xbfSOLID left wing\r\n" STL_CONCAVE_FACET
                                 "END SOLID\r\nsolid\nendsolid\nsolid b\n" STL_FACET "endsolid";
    test_mesh sheet = mesh_sheet(2, 1, 0.1f);
    const uint16_t colors[] = {0x001f, 0x8000, 0xfc00, 0};
    take(solids, strlen(solids));
    take_blob(take, stl_text("sheet", &sheet));
    take_blob(take, stl_binary("solid sheet", &sheet, colors));
    take_blob(take, stl_binary("COLOR=\xff\x01\x01\xff", &sheet, colors));
}

const char *write_sample(const char *path, const void *bytes, size_t size) {
    static const char *library;
    /* A file that is written over in place makes ext4 wait for the disk. */
    remove(path);
    if (!weir_has_extension(path, "obj"))
        return write_file(path, bytes, size);
    library = WEIR_OR(library, scratch("model.mtl"));
    const char *end = (const char *)bytes + size;
    const char *feed = memchr(bytes, '\f', size);
    const char *rest = feed ? feed + 1 : end;
    remove(library);
    write_file(library, rest, (size_t)(end - rest));
    return write_file(path, bytes, feed ? (size_t)(feed - (const char *)bytes) : size);
}
