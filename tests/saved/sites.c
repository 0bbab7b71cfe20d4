/* Generates the inputs of the tests of saved work and shards. */
#include "saved/sites.h"

const char *write_tile(const char *site, int number, uint64_t seed) {
    test_mesh meshes[] = {mesh_sheet(64, 64, 0.05f + 0.01f * (float)number), mesh_torus(12, 8, 0)};
    /* Triangles with no area make the bake count as long, and take no time. */
    uint32_t *padded = keep(PADDED_TRIANGLES, 3 * sizeof *padded);
    meshes->indices = memcpy(padded, meshes->indices, meshes->triangle_count * (3 * sizeof *padded));
    meshes->triangle_count = PADDED_TRIANGLES;
    /* The texture then has gutters. */
    for (size_t i = 0; i < 2; i++)
        for (size_t k = 0; k < 2 * (size_t)meshes[i].vertex_count; k++)
            meshes[i].uvs[k] *= 0.8f;
    picture image = picture_generate(300, 200, seed);
    /* Saved work and shards must carry an asset's annotations too. */
    if (number == 1)
        write_file(scratch(text("%s/tile1_offset.xyz", site)), "1 2 3\n", 6);
    const char *nodes =
        text("{\"mesh\": 0, \"translation\": [%d, 0, 0], \"children\": [1], \"extras\": {\"n\": %d}}, "
             "{\"name\": \"ring\", \"mesh\": 1}",
             2 * number, number);
    return write_model(text("%s/tile%d", site, number), &(test_model){meshes, 2, TEXTURED_MATERIAL, .nodes = nodes,
                                                                      .images = &image, .image_count = 1});
}

const char *write_site(const char *site) {
    for (int i = 0; i < SITE_TILES; i++)
        write_tile(site, i, (uint64_t)i);
    return scratch(site);
}

const char *write_large_mesh(void) {
    test_mesh ground = mesh_sheet(375, 375, 0.1f), part = mesh_torus(20, 20, 0);
    size_t vertices = ground.vertex_count + part.vertex_count, corners = 3 * (size_t)ground.triangle_count;
    /* Unused vertices make it too large to be baked whole. */
    enum { LISTED_VERTICES = 400000 };
    test_mesh both = {.positions = keep(LISTED_VERTICES, 3 * sizeof(float)),
                      .normals = keep(LISTED_VERTICES, 3 * sizeof(float)),
                      .uvs = keep(LISTED_VERTICES, 2 * sizeof(float)),
                      .indices = keep(corners + 3 * (size_t)part.triangle_count, sizeof(uint32_t)),
                      .vertex_count = LISTED_VERTICES,
                      .triangle_count = ground.triangle_count + part.triangle_count};
    for (size_t i = 0; i < vertices; i++) {
        bool in_part = i >= ground.vertex_count;
        const test_mesh *from = in_part ? &part : &ground;
        size_t vertex = in_part ? i - ground.vertex_count : i;
        for (size_t axis = 0; axis < 3; axis++)
            both.positions[3 * i + axis] = from->positions[3 * vertex + axis] * (in_part ? 1e-4f : 1e4f);
        memcpy(both.normals + 3 * i, from->normals + 3 * vertex, 3 * sizeof(float));
        memcpy(both.uvs + 2 * i, from->uvs + 2 * vertex, 2 * sizeof(float));
    }
    memcpy(both.indices, ground.indices, corners * sizeof(uint32_t));
    for (size_t i = 0; i < 3 * (size_t)part.triangle_count; i++)
        both.indices[corners + i] = ground.vertex_count + part.indices[i];
    picture image = picture_generate(64, 64, 1);
    return write_model("large/ground", &(test_model){&both, 1, "{\"normalTexture\": {\"index\": 0}}",
                                                     .images = &image, .image_count = 1});
}
