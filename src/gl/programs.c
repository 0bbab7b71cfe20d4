/* Builds programs from text: a caller's, and the ready-made ones, of which there is one for each set of the
 * features that are compiled in. */
#include "gl/backend.h"

#include "gl_pbr.h"
#include "gl_prefix.h"

#include <stdarg.h>
#include <stdio.h>

/* A key's bit for sampling more than FEW_SLABS. */
enum { PROGRAM_MANY_SLABS = 1 << 30 };

typedef struct definitions {
    char text[1024];
    size_t length;
} definitions;

static void append(definitions *to, const char *format, ...) WEIR_PRINTF(2, 3);
static void append(definitions *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    to->length += (size_t)vsnprintf(to->text + to->length, sizeof to->text - to->length, format, arguments);
    va_end(arguments);
}

static definitions define_slabs(uint32_t slabs) {
    definitions made = {0};
    append(&made, "#define WEIR_SLABS %u\n#define WEIR_EACH_SLAB(F)", slabs);
    for (uint32_t i = 0; i < slabs; i++)
        append(&made, " F(%u)", i);
    append(&made, "\n");
    return made;
}

/* What a program lacks has no location, which OpenGL ignores. */
static void assign_units(const weir_gl *gl, GLuint program, uint32_t slabs) {
    static const char *const SAMPLERS[] = {[UNIT_TABLES] = "weir_tables",
                                           [UNIT_SHADOW_TABLE] = "shadow_table",
                                           [UNIT_VERTICES] = "weir_vertices",
                                           [UNIT_LIST] = "weir_list"};
    static const char *const BLOCKS[BLOCK_COUNT] = {"weir_frame_block", "view_block", "clip_block",
                                                    "material_block"};
    GLint units[MOST_SLABS];
    gl->api.UseProgram(program);
    for (uint32_t i = 0; i < slabs; i++)
        units[i] = (GLint)(gl->desc.first_unit + i);
    gl->api.Uniform1iv(gl->api.GetUniformLocation(program, "weir_slabs"), (GLsizei)slabs, units);
    for (uint32_t i = 0; i < WEIR_COUNT(SAMPLERS); i++)
        gl->api.Uniform1iv(gl->api.GetUniformLocation(program, SAMPLERS[i]), 1, &(GLint){(GLint)unit_of(gl, i)});
    for (uint32_t i = 0; i < BLOCK_COUNT; i++) {
        GLuint index = gl->api.GetUniformBlockIndex(program, BLOCKS[i]);
        if (index != GL_INVALID_INDEX)
            gl->api.UniformBlockBinding(program, index, gl->desc.first_block + i);
    }
}

static weir_status link_program(const weir_gl *gl, const definitions *defined, const char *const bodies[2],
                                GLuint *program, weir_error *error) {
    GLuint shaders[2];
    *program = gl->api.CreateProgram();
    for (int stage = 0; stage < 2; stage++) {
        const char *parts[] = {gl->is_es ? "#version 300 es\n" : "#version 330\n",
                               stage ? "#define WEIR_FRAGMENT\n" : "#define WEIR_VERTEX\n",
                               defined->text,
                               gl_prefix,
                               "#line 1\n",
                               bodies[stage]};
        shaders[stage] = gl->api.CreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        gl->api.ShaderSource(shaders[stage], WEIR_COUNT(parts), parts, NULL);
        gl->api.CompileShader(shaders[stage]);
        gl->api.AttachShader(*program, shaders[stage]);
    }
    GLint linked = 0;
    gl->api.LinkProgram(*program);
    gl->api.GetProgramiv(*program, GL_LINK_STATUS, &linked);
    char log[sizeof error->message] = "";
    for (int stage = 0; stage < 2; stage++) {
        if (!linked && !log[0])
            gl->api.GetShaderInfoLog(shaders[stage], sizeof log, NULL, log);
        gl->api.DeleteShader(shaders[stage]);
    }
    if (linked)
        return WEIR_OK;
    if (!log[0])
        gl->api.GetProgramInfoLog(*program, sizeof log, NULL, log);
    gl->api.DeleteProgram(*program);
    return WEIR_FAIL(error, WEIR_DEVICE, "a shader did not build: %s", log);
}

weir_status weir_gl_create_program(weir_gl *gl, const char *vertex, const char *fragment, unsigned *program,
                                   weir_error *error) {
    definitions defined = define_slabs(gl->slab_count);
    WEIR_TRY(link_program(gl, &defined, (const char *[]){vertex, fragment}, program, error));
    assign_units(gl, *program, gl->slab_count);
    return WEIR_OK;
}

static const struct {
    uint32_t bit;
    const char *name;
} BOOLEANS[] = {{PIPELINE_TEXTURED, "TEXTURED"}, {PIPELINE_LIT, "LIT"},         {PIPELINE_DEBUG, "DEBUG"},
                {PIPELINE_SHADOWED, "SHADOWED"}, {PIPELINE_CLIPPED, "CLIPPED"}, {PIPELINE_IMAGE, "IMAGE"}},
  SWITCHES[] = {{PIPELINE_MASKED, "MASKED"},
                {PIPELINE_DEPTH_ONLY, "DEPTH_ONLY"},
                {PIPELINE_DEPTH_ONLY, "PASSES_POSITION"},
                {PIPELINE_CASTING, "CASTING"},
                {PIPELINE_FEEDBACK_ONLY, "REPORTING"}};

static bool fetches_texels(uint32_t key) {
    return key & PIPELINE_TEXTURED && (!(key & PIPELINE_FEEDBACK_ONLY) || key & PIPELINE_MASKED);
}

/* Leaves the bits that make a difference to the program. */
static uint32_t program_key(const weir_gl *gl, uint32_t key) {
    uint32_t compiled = 0;
    for (size_t i = 0; i < WEIR_COUNT(BOOLEANS); i++)
        compiled |= BOOLEANS[i].bit;
    for (size_t i = 0; i < WEIR_COUNT(SWITCHES); i++)
        compiled |= SWITCHES[i].bit;
    if (key & PIPELINE_FEEDBACK_ONLY)
        compiled &= ~(uint32_t)(PIPELINE_DEBUG | PIPELINE_IMAGE | (key & PIPELINE_SHADOWED ? 0 : PIPELINE_LIT));
    bool samples = fetches_texels(key) || (key & PIPELINE_SHADOWED && !(key & PIPELINE_FEEDBACK_ONLY));
    return (key & compiled) | (samples && gl->samples_many ? PROGRAM_MANY_SLABS : 0);
}

static weir_status build_pbr_program(const weir_gl *gl, gl_program *program, weir_error *error) {
    uint32_t slabs = program->key & PROGRAM_MANY_SLABS ? gl->slab_count : WEIR_MIN(gl->slab_count, FEW_SLABS);
    definitions defined = define_slabs(slabs);
    for (size_t i = 0; i < WEIR_COUNT(BOOLEANS); i++)
        append(&defined, "#define %s %s\n", BOOLEANS[i].name, program->key & BOOLEANS[i].bit ? "true" : "false");
    for (size_t i = 0; i < WEIR_COUNT(SWITCHES); i++)
        if (program->key & SWITCHES[i].bit)
            append(&defined, "#define %s\n", SWITCHES[i].name);
    if (!fetches_texels(program->key))
        append(&defined, "#define WEIR_NO_TEXELS\n");
    WEIR_TRY(link_program(gl, &defined, (const char *[]){gl_pbr, gl_pbr}, &program->name, error));
    assign_units(gl, program->name, slabs);
    program->first_item = gl->api.GetUniformLocation(program->name, "weir_first_item");
    program->pipeline_key = gl->api.GetUniformLocation(program->name, "pipeline_key");
    return WEIR_OK;
}

weir_status weir_gl_pbr_program(weir_gl *gl, uint32_t key, const gl_program **program, weir_error *error) {
    gl_program wanted = {.key = program_key(gl, key)};
    WEIR_EACH (const gl_program, each, &gl->programs) {
        if (each->key == wanted.key) {
            *program = each;
            return WEIR_OK;
        }
    }
    if (!WEIR_RESERVE(&gl->heap, &gl->programs, 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(build_pbr_program(gl, &wanted, error));
    gl->programs.data[gl->programs.count] = wanted;
    *program = &gl->programs.data[gl->programs.count++];
    return WEIR_OK;
}
