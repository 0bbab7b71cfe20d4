/* Models of very many parts: what importing them holds, the JSON that is parsed an element at a time, and the nodes
 * that must be able to move. */
#include "bake/core/baked.h"
#include "bake/inputs/inputs.h"
#include "import/samples.h"

#include <jansson.h>
#include <malloc.h>

enum { PARTS = 10000 };

/* A # in `format` stands for the element's number. */
static void append_table(FILE *file, const char *name, const char *format) {
    fprintf(file, ", \"%s\": [", name);
    for (int i = 0; i < PARTS; i++) {
        fputs(i ? ",\n" : "", file);
        for (const char *c = format; *c; c++) {
            if (*c == '#')
                fprintf(file, "%d", i);
            else
                fputc(*c == '\'' ? '"' : *c, file);
        }
    }
    fputs("]", file);
}

/* Part n is a triangle of area 3 at Z = n, with a node, mesh, material, accessor and view of its own. */
static const char *write_assembly(void) {
    const char *path = write_text("assembly.gltf", "{'asset': {'version': '2.0'}, " DATA_URI_BUFFER);
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    append_table(file, "nodes", "{'name': 'node #', 'mesh': #, 'translation': [0, 0, #]}");
    append_table(file, "meshes", "{'primitives': [{'attributes': {'POSITION': #}, 'material': #}]}");
    append_table(file, "materials", "{'name': 'paint #'}");
    append_table(file, "accessors", "{'bufferView': #, 'componentType': 5126, 'type': 'VEC3', 'count': 3}");
    append_table(file, "bufferViews", "{'buffer': 0, 'byteLength': 36}");
    fputs("}", file);
    assert_int_equal(fclose(file), 0);
    return path;
}

static size_t json_bytes, json_peak;

static void *counted_malloc(size_t size) {
    void *block = malloc(size);
    json_bytes += malloc_usable_size(block);
    json_peak = WEIR_MAX(json_peak, json_bytes);
    return block;
}

static void counted_free(void *block) {
    json_bytes -= malloc_usable_size(block);
    free(block);
}

TEST(an_assembly_is_imported_in_a_few_bytes_for_each_part) {
    const char *path = write_assembly();
    weir_bake_desc desc = {.inputs = &path, .input_count = 1, .threads = 1};
    weir_heap heap = {0};
    weir_scene scene = {.desc = &desc, .memory = {.heap = &heap}};
    weir_error error;
    json_set_alloc_funcs(counted_malloc, counted_free);
    assert_ok(weir_scene_import(&scene, &error));
    assert_in_range(json_peak, 1, 16 << 10);
    size_t records = scene.nodes.capacity * sizeof(weir_node) + scene.meshes.capacity * sizeof(weir_scene_mesh) +
                     scene.materials.capacity * sizeof(weir_material);
    assert_in_range(heap.used - records, 1, 160 * PARTS);
    weir_scene_free(&scene);
    json_set_alloc_funcs(malloc, free);
    assert_int_equal(json_bytes, 0);
}

TEST(each_part_keeps_its_place_and_material_when_threads_read_the_tables) {
    imported model = import(write_assembly(), &(weir_bake_desc){.threads = 3});
    assert_int_equal(model.triangles, PARTS);
    for (size_t i = 0; i < PARTS; i += 99) {
        assert_at(model.corners[3 * i + 2].position, 0, 3, (double)i);
        assert_string_equal(model.materials[model.corners[3 * i].attributes.material].name, text("paint %zu", i));
    }
}

TEST(brackets_in_strings_escaped_keys_and_empty_tables_are_read_as_json) {
    gltf_document doc = triangle();
    const char *rest = "'extras': {'nodes': [1, 2]}, 'materials': [ ], 'scenes': [{'nodes': [1]}], "
                       "'\\u006eodes': [{'name': '],[\\'{\\\\'}, {'mesh': 0, 'scale': [2, 2, 2]}]";
    imported model = import(write_gltf(&doc, PLAIN, rest), NULL);
    assert_at(area_of(&model), 0, 0, 2);
}

TEST(broken_json_is_found_with_its_line_even_where_nothing_uses_it) {
    gltf_document doc = triangle();
    const char *broken[] = {"'materials': [{},\n\n{} {}]", "'materials': [{},\n\n, {}]", "'materials': [{},\n\n]",
                            "'materials': [{},\n\n{'name': 'a}]", "'materials': [{},\n{}],\n'cameras': [oops]"};
    for (size_t i = 0; i < WEIR_COUNT(broken); i++) {
        weir_error error;
        weir_status status =
            try_import(write_gltf(&doc, PLAIN, broken[i]), (weir_allocator){0}, &(import_outcome){0}, &error);
        assert_int_equal(status, i == 3 ? WEIR_TRUNCATED : WEIR_DAMAGED);
        assert_contains(error.message, "at line 3");
    }
}

/* Their names, each after a space. */
static const char *movable_nodes(const char *path, const char *separate) {
    weir_baker baker;
    weir_baked baked;
    weir_error error;
    weir_baker_init(&(weir_bake_desc){&path, 1, .separate = &separate, .separate_count = separate ? 1 : 0}, &baker,
                    &baked);
    assert_ok(weir_inputs_import(&baker, &baked.scene, &error));
    const char *names = "";
    WEIR_EACH (const weir_node, node, &baked.scene.nodes)
        if (node->flags & WEIR_NODE_MOVABLE)
            names = text("%s %s", names, node->name);
    weir_baker_free(&baker, &baked);
    return names;
}

TEST(nodes_that_gltf_animates_or_the_caller_names_are_movable) {
    gltf_document doc = triangle();
    const char *path = write_gltf(
        &doc, PLAIN,
        "'scenes': [{'nodes': [0, 2, 3, 4, 5, 6]}], 'skins': [{'joints': [1]}, {'joints': [2]}], 'nodes': ["
        "{'name': 'hinge', 'children': [1]}, {'name': 'door', 'mesh': 0}, {'name': 'face', 'mesh': 0}, "
        "{'name': 'door', 'mesh': 0}, {'name': 'lift', 'mesh': 0}, {'name': 'cloth', 'mesh': 0, 'skin': 0}, "
        "{'name': 'statue', 'mesh': 0, 'skin': 1}], 'animations': ["
        "{'channels': [{'target': {'node': 0, 'path': 'rotation'}}, {'target': {'node': 2, 'path': 'weights'}}]}, "
        "{'channels': [{'target': {'node': 4, 'path': 'translation'}}, {'target': {'node': 9, 'path': 'scale'}}, "
        "{'target': {'path': 'scale'}}]}]");
    assert_string_equal(movable_nodes(path, NULL), " hinge lift cloth");
    assert_string_equal(movable_nodes(path, "door"), " hinge door door lift cloth");
    assert_string_equal(movable_nodes(path, "model"), " model hinge lift cloth");
    const char *const unknown[] = {"Door", ""};
    for (size_t i = 0; i < WEIR_COUNT(unknown); i++)
        assert_contains(
            bake_refusal(path, &(weir_bake_desc){.separate = &unknown[i], .separate_count = 1}, WEIR_NOT_FOUND),
            text("model.gltf: no node is named \"%s\"", unknown[i]));
}

TEST(an_obj_files_objects_and_groups_become_meshes_only_when_they_are_named) {
    const char *path = write_text("car.obj", SQUARE "f 1 2 3\no left door\nf 1 2 3 4\ng handle chrome\nf 1 2 4\n"
                                                    "g panel\nf 2 3 4\no body\nf 1 3 4\ng handle\nf 3 2 1\n");
    assert_int_equal(import(path, NULL).mesh_count, 1);
    assert_string_equal(movable_nodes(path, "handle"), " handle");
    const char *names[] = {"left door", "handle", "handle"};
    imported model = import(path, &(weir_bake_desc){.separate = names, .separate_count = 3});
    assert_int_equal(model.mesh_count, 3);
    assert_int_equal(model.triangles, 7);
    /* The rest has two triangles, and the door three. Then come the handles. */
    assert_at(model.corners[3 * 1 + 2].position, 0, 1, 0);
    assert_at(model.corners[3 * 4].position, 1, 0, 0);
    assert_at(model.corners[3 * 6].position, 1, 1, 0);
}

/* A COLLADA source of the numbers 0 and 1. */
static const char *number_source(const char *id) {
    return text("<source id='%s'><float_array id='%s-values' count='2'>0 1</float_array><technique_common>"
                "<accessor source='#%s-values' count='2'><param name='X' type='float'/></accessor>"
                "</technique_common></source>",
                id, id, id);
}

TEST(nodes_that_assimp_finds_animated_are_movable) {
    write_png(scratch("paint.png"), flat_picture(1, 2, 3, 255));
    const char *model = collada("<init_from>paint.png</init_from>", "",
                                "<node id='a' name='arm'><translate sid='t'>0 0 0</translate>" COLLADA_TRIANGLE
                                "</node><node id='b' name='base'>" COLLADA_TRIANGLE "</node>");
    const char *animation =
        text("<library_animations><animation>%s%s<sampler id='s'><input semantic='INPUT' source='#in'/><input "
             "semantic='OUTPUT' source='#out'/></sampler><channel source='#s' target='a/t.X'/></animation>"
             "</library_animations>",
             number_source("in"), number_source("out"));
    const char *rest = strstr(model, "<library_images>");
    const char *path = write_text("arm.dae", text("%.*s%s%s", (int)(rest - model), model, animation, rest));
    assert_string_equal(movable_nodes(path, NULL), " arm");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_assembly_is_imported_in_a_few_bytes_for_each_part),
        cmocka_unit_test(each_part_keeps_its_place_and_material_when_threads_read_the_tables),
        cmocka_unit_test(brackets_in_strings_escaped_keys_and_empty_tables_are_read_as_json),
        cmocka_unit_test(broken_json_is_found_with_its_line_even_where_nothing_uses_it),
        cmocka_unit_test(nodes_that_gltf_animates_or_the_caller_names_are_movable),
        cmocka_unit_test(an_obj_files_objects_and_groups_become_meshes_only_when_they_are_named),
        cmocka_unit_test(nodes_that_assimp_finds_animated_are_movable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
