#include "backend.h"
#include "check.h"

#include <GLES2/gl2ext.h>
#include <string.h>

/* As in the shaders. An atlas takes two texture units, to be read as stored and as sRGB. */
enum { UNIT_GEOMETRY, UNIT_TABLE };
enum { BIND_FEEDBACK, BIND_ITEMS, BIND_PLACEMENTS };
enum {
    AT_TO_CLIP,
    AT_FIRST_ITEM,
    AT_SLAB_WORDS,
    AT_FIRST_SLABS,
    AT_PHASE,
    AT_MASK,
    AT_VIEW,
    AT_BASE_COLOR,
    AT_MAP,
    AT_MAP_TRANSFORM,
    AT_ALPHA
};

enum { FEEDBACK_BYTES = WEIR_FEEDBACK_WORDS * sizeof(uint32_t) };

static const GLenum FORMATS[WEIR_FORMAT_COUNT] = {[WEIR_FORMAT_BC7] = GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM_EXT,
                                                  [WEIR_FORMAT_BC5] = GL_COMPRESSED_RED_GREEN_RGTC2_EXT,
                                                  [WEIR_FORMAT_RGBA8] = GL_SRGB8_ALPHA8};

static bool has_extension(const char *name) {
    return strstr((const char *)glGetString(GL_EXTENSIONS), name) != NULL;
}

bool backend_has_blocks(void) {
    return has_extension("GL_EXT_texture_compression_bptc") && has_extension("GL_EXT_texture_compression_rgtc");
}

static GLint limit(GLenum name) {
    GLint value;
    glGetIntegerv(name, &value);
    return value;
}

/* The list's buffers are made anew each frame, so only the device limits them. Placements are the larger. */
uint32_t backend_max_items(void) {
    GLint64 bytes;
    glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &bytes);
    return (uint32_t)((uint64_t)bytes / sizeof(weir_placement));
}

static void fill_buffer(GLuint buffer, size_t bytes, const void *data, GLenum usage) {
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glBufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)bytes, data, usage);
}

static void patch_buffer(GLuint buffer, size_t offset, size_t bytes, const void *data) {
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    glBufferSubData(GL_COPY_WRITE_BUFFER, (GLintptr)offset, (GLsizeiptr)bytes, data);
}

/* Sizes a buffer, and lets shaders read its words from a texture unit. */
static void create_words(GLuint buffer, size_t bytes, GLuint view, GLuint unit) {
    require(bytes / 4 <= (size_t)limit(GL_MAX_TEXTURE_BUFFER_SIZE), "a buffer is too large for the device");
    fill_buffer(buffer, bytes, NULL, GL_DYNAMIC_DRAW);
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_BUFFER, view);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_R32UI, buffer);
}

static void create_atlas(const backend *gl, uint32_t pool) {
    const struct weir_slab_shape *shape = &gl->layout.shapes[pool];
    GLsizei width = (GLsizei)shape->width, height = (GLsizei)(shape->height * gl->layout.fixed_slabs[pool]);
    require(height <= limit(GL_MAX_TEXTURE_SIZE), "an atlas is too large for the device");
    for (uint32_t srgb = 0; srgb < 2; srgb++) {
        glActiveTexture(GL_TEXTURE0 + 2 * pool + srgb);
        glBindTexture(GL_TEXTURE_2D, gl->pools[pool]);
        glBindSampler(2 * pool + srgb, gl->samplers[srgb]);
    }
    glTexStorage2D(GL_TEXTURE_2D, 1, FORMATS[pool], width, height);
}

void backend_create(backend *gl, const weir_layout *layout) {
    require(has_extension("GL_EXT_texture_sRGB_decode") && limit(GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS) >= 2,
            "the device lacks EXT_texture_sRGB_decode, or storage buffers in vertex shaders");
    *gl = (backend){.layout = *layout, .program = program_create()};
    GLuint *buffers[] = {&gl->geometry, &gl->table, &gl->feedback, &gl->items, &gl->placements};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        glGenBuffers(1, buffers[i]);
    fill_buffer(gl->feedback, FEEDBACK_BYTES, NULL, GL_DYNAMIC_COPY);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++) {
        glGenBuffers(1, &gl->flights[i].feedback);
        fill_buffer(gl->flights[i].feedback, FEEDBACK_BYTES, NULL, GL_STREAM_READ);
    }
    glGenSamplers(2, gl->samplers);
    for (int srgb = 0; srgb < 2; srgb++) {
        glSamplerParameteri(gl->samplers[srgb], GL_TEXTURE_MIN_FILTER, GL_LINEAR);
        glSamplerParameteri(gl->samplers[srgb], GL_TEXTURE_SRGB_DECODE_EXT,
                            srgb ? GL_DECODE_EXT : GL_SKIP_DECODE_EXT);
    }

    glGenTextures(1, &gl->table_view);
    glGenTextures(WEIR_FORMAT_COUNT, gl->pools);
    create_words(gl->geometry, layout->fixed_slabs[WEIR_FORMAT_GEOMETRY] * layout->slab_bytes,
                 gl->pools[WEIR_FORMAT_GEOMETRY], UNIT_GEOMETRY);
    for (uint32_t pool = WEIR_FORMAT_BC7; pool < WEIR_FORMAT_COUNT; pool++) {
        gl->first_slab[pool] = gl->first_slab[pool - 1] + layout->fixed_slabs[pool - 1];
        if (layout->fixed_slabs[pool])
            create_atlas(gl, pool);
    }
    glProgramUniform1ui(gl->program, AT_SLAB_WORDS, (GLuint)(layout->slab_bytes / 4));
    glProgramUniform4uiv(gl->program, AT_FIRST_SLABS, 1, gl->first_slab);
}

uint64_t backend_feed(backend *gl, weir_stream *stream) {
    for (; gl->finished < gl->frame; gl->finished++) {
        const struct flight *oldest = &gl->flights[(gl->finished + 1) % FRAMES_IN_FLIGHT];
        GLuint64 patience = gl->frame - gl->finished == FRAMES_IN_FLIGHT ? GL_TIMEOUT_IGNORED : 0;
        if (glClientWaitSync(oldest->done, GL_SYNC_FLUSH_COMMANDS_BIT, patience) == GL_TIMEOUT_EXPIRED)
            break;
        glDeleteSync(oldest->done);
        glBindBuffer(GL_COPY_READ_BUFFER, oldest->feedback);
        const uint32_t *words = glMapBufferRange(GL_COPY_READ_BUFFER, 0, FEEDBACK_BYTES, GL_MAP_READ_BIT);
        require(words, "the feedback could not be read");
        weir_stream_feedback(stream, words, WEIR_FEEDBACK_WORDS);
        glUnmapBuffer(GL_COPY_READ_BUFFER);
    }
    return gl->finished;
}

static void upload(const backend *gl, const weir_command *command) {
    uint32_t pool = command->pool, slab = command->place.slab - gl->first_slab[pool], slot = command->place.slot;
    if (pool == WEIR_FORMAT_GEOMETRY) {
        patch_buffer(gl->geometry, slab * gl->layout.slab_bytes + (size_t)slot * command->slot_bytes,
                     command->bytes, command->data);
        return;
    }
    const struct weir_slab_shape *shape = &gl->layout.shapes[pool];
    GLint x = (GLint)(slot % shape->across * WEIR_PAGE_SIDE),
          y = (GLint)(slab * shape->height + slot / shape->across * WEIR_PAGE_SIDE);
    glActiveTexture(GL_TEXTURE0 + 2 * pool);
    if (pool == WEIR_FORMAT_RGBA8)
        glTexSubImage2D(GL_TEXTURE_2D, 0, x, y, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, GL_RGBA, GL_UNSIGNED_BYTE,
                        command->data);
    else
        glCompressedTexSubImage2D(GL_TEXTURE_2D, 0, x, y, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, FORMATS[pool],
                                  (GLsizei)command->bytes, command->data);
}

void backend_begin(backend *gl, const weir_commands *commands) {
    gl->frame = commands->frame;
    /* Fixed pools exist already and move nothing, so only uploads need work. */
    for (size_t i = 0; i < commands->slab_command_count; i++)
        if (commands->slab_commands[i].kind == WEIR_COMMAND_UPLOAD)
            upload(gl, &commands->slab_commands[i]);

    if (gl->table_words != commands->table_words)
        create_words(gl->table, commands->table_words * sizeof(uint32_t), gl->table_view, UNIT_TABLE);
    gl->table_words = commands->table_words;
    for (size_t i = 0; i < commands->patch_count; i++) {
        weir_span patch = commands->patches[i];
        patch_buffer(gl->table, patch.first * sizeof(uint32_t), patch.count * sizeof(uint32_t),
                     commands->table + patch.first);
    }

    static const char zeros[FEEDBACK_BYTES];
    patch_buffer(gl->feedback, 0, FEEDBACK_BYTES, zeros);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, BIND_FEEDBACK, gl->feedback);
    glUseProgram(gl->program);
    glUniform2uiv(AT_PHASE, 1, commands->feedback_phase);
    glUniform1ui(AT_MASK, commands->feedback_mask);
}

static void enable_if(GLenum state, bool on) {
    (on ? glEnable : glDisable)(state);
}

static void set_material(const weir_material *material) {
    const weir_material_map *map = &material->maps[WEIR_MAP_BASE_COLOR];
    bool blended = material->alpha == WEIR_ALPHA_BLEND;
    glUniform4fv(AT_BASE_COLOR, 1, material->base_color);
    glUniform2ui(AT_MAP, map->texture, map->uv_set);
    glUniformMatrix2x3fv(AT_MAP_TRANSFORM, 1, GL_FALSE, map->transform[0]);
    glUniform3f(AT_ALPHA, material->alpha == WEIR_ALPHA_MASK ? material->alpha_cutoff : 0, blended,
                material->transmission);
    enable_if(GL_BLEND, blended);
    glDepthMask(!blended);
    enable_if(GL_CULL_FACE, !(material->flags & WEIR_MATERIAL_TWO_SIDED));
    enable_if(GL_POLYGON_OFFSET_FILL, material->flags & WEIR_MATERIAL_PREVIEW);
}

void backend_draw(const backend *gl, const weir_draw_list *list) {
    if (!list->batch_count)
        return;
    fill_buffer(gl->items, list->item_count * sizeof(weir_item), list->items, GL_STREAM_DRAW);
    fill_buffer(gl->placements, list->placement_count * sizeof(weir_placement), list->placements, GL_STREAM_DRAW);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, BIND_ITEMS, gl->items);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, BIND_PLACEMENTS, gl->placements);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, gl->geometry);
    glViewport(0, 0, (GLsizei)list->width, (GLsizei)list->height);
    glUniformMatrix4fv(AT_TO_CLIP, 1, GL_FALSE, list->to_clip);
    glUniform3f(AT_VIEW, (float)list->shrink, list->texture_bias, list->weight);
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_GEQUAL);
    glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    glPolygonOffset(-2, -16);

    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++) {
        set_material(batch->material);
        glFrontFace(batch->mirrored ? GL_CW : GL_CCW);
        for (uint32_t i = 0; i < batch->draw_count; i++) {
            const weir_draw *draw = &list->draws[batch->first_draw + i];
            uintptr_t indices = batch->slab * gl->layout.slab_bytes + draw->first_index * sizeof(uint16_t);
            glUniform1ui(AT_FIRST_ITEM, draw->first_item); /* as OpenGL ES has no base instance */
            glDrawElementsInstanced(GL_TRIANGLES, (GLsizei)draw->index_count, GL_UNSIGNED_SHORT,
                                    (const void *)indices, /* NOLINT(performance-no-int-to-ptr) */
                                    (GLsizei)draw->item_count);
        }
    }
    glDepthMask(GL_TRUE);
}

void backend_end(backend *gl) {
    struct flight *flight = &gl->flights[gl->frame % FRAMES_IN_FLIGHT];
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glBindBuffer(GL_COPY_READ_BUFFER, gl->feedback);
    glBindBuffer(GL_COPY_WRITE_BUFFER, flight->feedback);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, FEEDBACK_BYTES);
    flight->done = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    require(glGetError() == GL_NO_ERROR, "OpenGL refused a call");
}
