/* Importing against Assimp, from a file to indexed triangles with joined vertices.
 *
 *   bench_import [MODEL]
 *
 * writes a generated mesh, or the positions of MODEL's first mesh, into each format in a temporary folder. */
#include "bake/import/importer.h"
#include "bench.h"

#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zip.h>

static void require(bool holds, const char *message) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

typedef struct import_job {
    const char *path;
    uint32_t threads;
    size_t triangles; /* that it must find */
} import_job;

static weir_source_mesh load(const char *path, uint32_t threads, weir_scope *scope) {
    weir_bake_desc desc = {.inputs = &path, .input_count = 1, .threads = threads};
    weir_scene scene = {.desc = &desc, .memory = {.heap = scope->heap}};
    weir_source_mesh mesh = {0};
    weir_error error;
    require(weir_scene_import(&scene, &error) == WEIR_OK &&
                scene.meshes.data->load(scene.meshes.data, scope, &mesh, &error) == WEIR_OK,
            error.message);
    weir_scene_free(&scene);
    return mesh;
}

static void run_weir(void *user) {
    const import_job *job = user;
    weir_heap heap = {0};
    weir_scope scope = {.heap = &heap};
    require(load(job->path, job->threads, &scope).triangle_count == job->triangles, "Weir lost triangles");
    weir_scope_free(&scope);
}

static void run_assimp(void *user) {
    const import_job *job = user;
    const struct aiScene *scene = aiImportFile(job->path, aiProcess_Triangulate | aiProcess_JoinIdenticalVertices);
    require(scene && scene->mMeshes[0]->mNumFaces == job->triangles, "Assimp lost triangles");
    aiReleaseImport(scene);
}

static weir_source_mesh generate(weir_scope *scope) {
    enum { SIDE = 501 };
    weir_source_mesh mesh;
    require(weir_source_mesh_allocate(&mesh, SIDE * SIDE, 2 * (SIDE - 1) * (SIDE - 1), scope, NULL) == WEIR_OK,
            "out of memory");
    for (uint32_t i = 0, *to = mesh.indices; i < SIDE * SIDE; i++) {
        uint32_t x = i % SIDE, y = i / SIDE;
        mesh.positions[i] = (vec3){x + 0.3 * sin(y), 20 * sin(x * 0.05) * cos(y * 0.03), y + 0.3 * sin(x)};
        if (x + 1 == SIDE || y + 1 == SIDE)
            continue;
        memcpy(to, (uint32_t[]){i, i + SIDE, i + 1, i + 1, i + SIDE, i + SIDE + 1}, 6 * sizeof *to);
        to += 6;
    }
    return mesh;
}

static void write_floats(const weir_source_mesh *mesh, FILE *out) {
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        float position[3];
        vec3_store_float(mesh->positions[i], position);
        fwrite(position, sizeof position, 1, out);
    }
}

static void write_glb(const weir_source_mesh *mesh, FILE *out) {
    char json[1024];
    size_t positions = mesh->vertex_count * 12;
    size_t indices = mesh->triangle_count * 12;
    int length = snprintf(
        json, sizeof json,
        "{\"asset\":{\"version\":\"2.0\"},\"scene\":0,\"scenes\":[{\"nodes\":[0]}],\"nodes\":[{\"mesh\":0}],"
        "\"meshes\":[{\"primitives\":[{\"attributes\":{\"POSITION\":0},\"indices\":1}]}],"
        "\"buffers\":[{\"byteLength\":%zu}],\"bufferViews\":[{\"buffer\":0,\"byteLength\":%zu}],\"accessors\":["
        "{\"bufferView\":0,\"componentType\":5126,\"type\":\"VEC3\",\"count\":%zu},"
        "{\"bufferView\":0,\"byteOffset\":%zu,\"componentType\":5125,\"type\":\"SCALAR\",\"count\":%zu}]}   ",
        positions + indices, positions + indices, mesh->vertex_count, positions, mesh->triangle_count * 3);
    /* The JSON ends in spaces, so rounding its length down pads it. */
    uint32_t text = (uint32_t)length / 4 * 4, binary = (uint32_t)(positions + indices);
    fwrite((uint32_t[]){0x46546c67, 2, 28 + text + binary, text, 0x4e4f534a}, 4, 5, out);
    fwrite(json, 1, text, out);
    fwrite((uint32_t[]){binary, 0x004e4942}, 4, 2, out);
    write_floats(mesh, out);
    fwrite(mesh->indices, 1, indices, out);
}

static void write_ply_header(const weir_source_mesh *mesh, const char *format, FILE *out) {
    fprintf(out,
            "ply\nformat %s 1.0\nelement vertex %zu\nproperty float x\nproperty float y\nproperty float z\n"
            "element face %zu\nproperty list uchar int vertex_indices\nend_header\n",
            format, mesh->vertex_count, mesh->triangle_count);
}

static void write_binary_ply(const weir_source_mesh *mesh, FILE *out) {
    write_ply_header(mesh, "binary_little_endian", out);
    write_floats(mesh, out);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        fputc(3, out);
        fwrite(mesh->indices + 3 * t, 4, 3, out);
    }
}

static void write_positions(const weir_source_mesh *mesh, const char *word, FILE *out) {
    for (const vec3 *p = mesh->positions; p < mesh->positions + mesh->vertex_count; p++)
        fprintf(out, "%s%.6f %.6f %.6f\n", word, p->x, p->y, p->z);
}

static void write_faces(const weir_source_mesh *mesh, const char *word, uint32_t first, FILE *out) {
    for (const uint32_t *t = mesh->indices; t < mesh->indices + 3 * mesh->triangle_count; t += 3)
        fprintf(out, "%s %u %u %u\n", word, t[0] + first, t[1] + first, t[2] + first);
}

static void write_text_ply(const weir_source_mesh *mesh, FILE *out) {
    write_ply_header(mesh, "ascii", out);
    write_positions(mesh, "", out);
    write_faces(mesh, "3", 0, out);
}

static void write_obj(const weir_source_mesh *mesh, FILE *out) {
    write_positions(mesh, "v ", out);
    write_faces(mesh, "f", 1, out);
}

static void write_full_obj(const weir_source_mesh *mesh, FILE *out) {
    write_positions(mesh, "v ", out);
    for (const vec3 *p = mesh->positions; p < mesh->positions + mesh->vertex_count; p++)
        fprintf(out, "vt %.6f %.6f\nvn %.4f %.4f 0.5\n", sin(p->x), sin(p->z), sin(p->y) / 2, cos(p->y) / 2);
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        uint32_t v = mesh->indices[i] + 1;
        fprintf(out, "%s %u/%u/%u%s", i % 3 ? "" : "f", v, v, v, i % 3 == 2 ? "\n" : "");
    }
}

/* In both forms all facets have one normal, or Assimp would join none of their corners. */
static void write_binary_stl(const weir_source_mesh *mesh, FILE *out) {
    fprintf(out, "%80s", "");
    fwrite(&(uint32_t){(uint32_t)mesh->triangle_count}, 4, 1, out);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        float facet[4][3] = {{0, 0, 1}};
        for (size_t c = 0; c < 3; c++)
            vec3_store_float(mesh->positions[mesh->indices[3 * t + c]], facet[1 + c]);
        fwrite(facet, sizeof facet, 1, out);
        fwrite(&(uint16_t){0}, 2, 1, out);
    }
}

static void write_text_stl(const weir_source_mesh *mesh, FILE *out) {
    fprintf(out, "solid mesh\n");
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        fprintf(out, "facet normal %e %e %e\n outer loop\n", 0.0, 0.0, 1.0);
        for (size_t c = 0; c < 3; c++) {
            vec3 p = mesh->positions[mesh->indices[3 * t + c]];
            fprintf(out, "  vertex %e %e %e\n", p.x, p.y, p.z);
        }
        fprintf(out, " endloop\nendfacet\n");
    }
    fprintf(out, "endsolid mesh\n");
}

static void write_off(const weir_source_mesh *mesh, FILE *out) {
    fprintf(out, "OFF\n%zu %zu 0\n", mesh->vertex_count, mesh->triangle_count);
    write_positions(mesh, "", out);
    write_faces(mesh, "3", 0, out);
}

static void write_dxf(const weir_source_mesh *mesh, FILE *out) {
    fprintf(out, "0\nSECTION\n2\nENTITIES\n");
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        fprintf(out, "0\n3DFACE\n8\n0\n");
        for (size_t c = 0; c < 4; c++) {
            vec3 p = mesh->positions[mesh->indices[3 * t + WEIR_MIN(c, 2)]];
            fprintf(out, "1%zu\n%.6f\n2%zu\n%.6f\n3%zu\n%.6f\n", c, p.x, c, p.y, c, p.z);
        }
    }
    fprintf(out, "0\nENDSEC\n0\nEOF\n");
}

static void add_part(zip_t *archive, const char *name, const char *bytes, size_t size) {
    require(zip_file_add(archive, name, zip_source_buffer(archive, bytes, size, 0), 0) >= 0, "cannot zip a part");
}

static void write_threemf(const weir_source_mesh *mesh, FILE *out) {
    static const char relationships[] =
        "<Relationships><Relationship Id='a' Target='/3D/3dmodel.model' "
        "Type='http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel'/></Relationships>";
    char *model, piece[4096];
    size_t size;
    FILE *xml = open_memstream(&model, &size);
    fprintf(xml, "<model><resources><object id='1'><mesh><vertices>\n");
    for (const vec3 *p = mesh->positions; p < mesh->positions + mesh->vertex_count; p++)
        fprintf(xml, "<vertex x='%.6f' y='%.6f' z='%.6f'/>\n", p->x, p->y, p->z);
    fprintf(xml, "</vertices><triangles>\n");
    for (const uint32_t *t = mesh->indices; t < mesh->indices + 3 * mesh->triangle_count; t += 3)
        fprintf(xml, "<triangle v1='%u' v2='%u' v3='%u'/>\n", t[0], t[1], t[2]);
    fprintf(xml, "</triangles></mesh></object></resources><build><item objectid='1'/></build></model>");
    fclose(xml);
    zip_source_t *zipped = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_source_keep(zipped);
    zip_t *archive = zip_open_from_source(zipped, ZIP_TRUNCATE, NULL);
    add_part(archive, "_rels/.rels", relationships, strlen(relationships));
    add_part(archive, "3D/3dmodel.model", model, size);
    require(zip_close(archive) == 0 && zip_source_open(zipped) == 0, "cannot zip a model");
    for (zip_int64_t got; (got = zip_source_read(zipped, piece, sizeof piece)) > 0;)
        fwrite(piece, 1, (size_t)got, out);
    zip_source_free(zipped);
    free(model);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name, *extension;
        void (*write)(const weir_source_mesh *mesh, FILE *out);
    } formats[] = {{"GLB", "glb", write_glb},
                   {"PLY, binary", "ply", write_binary_ply},
                   {"PLY, text", "ply", write_text_ply},
                   {"OBJ", "obj", write_obj},
                   {"OBJ, UVs and normals", "obj", write_full_obj},
                   {"STL, binary", "stl", write_binary_stl},
                   {"STL, text", "stl", write_text_stl},
                   {"3MF", "3mf", write_threemf},
                   {"OFF", "off", write_off},
                   {"DXF", "dxf", write_dxf}};
    weir_heap heap = {0};
    weir_scope scope = {.heap = &heap};
    weir_source_mesh mesh = argc > 1 ? load(argv[1], 0, &scope) : generate(&scope);
    char folder[] = "/tmp/weir-bench-XXXXXX";
    char path[64];
    char name[64];
    require(mkdtemp(folder), "cannot make a temporary folder");
    for (size_t i = 0; i < WEIR_COUNT(formats); i++) {
        snprintf(path, sizeof path, "%s/mesh.%s", folder, formats[i].extension);
        FILE *out = fopen(path, "wb");
        require(out, "cannot write a temporary file");
        formats[i].write(&mesh, out);
        require(fclose(out) == 0, "cannot write a temporary file");
        import_job one = {path, 1, mesh.triangle_count};
        import_job all = {path, 0, mesh.triangle_count};
        bench_contender contenders[] = {{"1 thread", run_weir, .user = &one},
                                        {"all threads", run_weir, .user = &all},
                                        {"Assimp", run_assimp, .user = &one}};
        bench_race(contenders, WEIR_COUNT(contenders), 5);
        for (int which = 0; which < 2; which++) {
            snprintf(name, sizeof name, "%s, %s", formats[i].name, contenders[which].name);
            bench_row(name, "ms", BENCH_COST, contenders[which].seconds * 1e3, "Assimp",
                      contenders[2].seconds * 1e3);
        }
        unlink(path);
    }
    rmdir(folder);
    weir_scope_free(&scope);
    return 0;
}
