/* The back end's life, the small helpers round its textures and buffers, and the fences that tell which frames have
 * finished. */
#include "gl/backend.h"

void weir_gl_bind_texture(const weir_gl *gl, GLenum unit, GLuint texture) {
    gl->api.ActiveTexture(GL_TEXTURE0 + unit);
    gl->api.BindTexture(GL_TEXTURE_2D, texture);
}

static gl_object charge(weir_gl *gl, GLuint name, uint32_t bytes) {
    gl->stats.device_bytes += bytes;
    gl->stats.peak_device_bytes = WEIR_MAX(gl->stats.peak_device_bytes, gl->stats.device_bytes);
    return (gl_object){name, bytes};
}

gl_object weir_gl_texture_create(weir_gl *gl, GLenum format, uint32_t width, uint32_t height) {
    bool has_blocks = format == GL_BC7_SRGB || format == GL_BC5;
    GLint filter = has_blocks || format == GL_SRGB8_ALPHA8 ? GL_LINEAR : GL_NEAREST;
    GLuint name;
    gl->api.GenTextures(1, &name);
    weir_gl_bind_texture(gl, unit_of(gl, UNIT_UPLOAD), name);
    gl->api.TexStorage2D(GL_TEXTURE_2D, 1, format, (GLsizei)width, (GLsizei)height);
    gl->api.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, filter);
    gl->api.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, filter);
    uint32_t texel_bytes = format == GL_RGBA32UI ? 16 : 4;
    return charge(gl, name, width * height * (has_blocks ? 1 : texel_bytes));
}

gl_object weir_gl_buffer_create(weir_gl *gl, GLenum target, uint32_t bytes, GLenum usage) {
    GLuint name;
    gl->api.GenBuffers(1, &name);
    gl->api.BindBuffer(target, name);
    gl->api.BufferData(target, (GLsizeiptr)bytes, NULL, usage);
    return charge(gl, name, bytes);
}

void weir_gl_texture_destroy(weir_gl *gl, gl_object *texture) {
    gl->api.DeleteTextures(1, &texture->name);
    gl->stats.device_bytes -= texture->bytes;
    *texture = (gl_object){0};
}

void weir_gl_buffer_destroy(weir_gl *gl, gl_object *buffer) {
    gl->api.DeleteBuffers(1, &buffer->name);
    gl->stats.device_bytes -= buffer->bytes;
    *buffer = (gl_object){0};
}

/* As the end of one row, some whole rows, and the start of another. */
void weir_gl_upload_words(const weir_gl *gl, GLuint texture, uint32_t channels, weir_span span, const void *words) {
    weir_gl_bind_texture(gl, unit_of(gl, UNIT_UPLOAD), texture);
    for (uint32_t done = 0, width, rows; done < span.count; done += width * rows) {
        uint32_t at = span.first + done, left = span.count - done;
        width = WEIR_MIN(left, ROW_WORDS - at % ROW_WORDS);
        rows = width == ROW_WORDS ? left / ROW_WORDS : 1;
        gl->api.TexSubImage2D(GL_TEXTURE_2D, 0, (GLint)(at % ROW_WORDS / channels), (GLint)(at / ROW_WORDS),
                              (GLsizei)(width / channels), (GLsizei)rows,
                              channels == 1 ? GL_RED_INTEGER : GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                              (const uint32_t *)words + done);
    }
}

void weir_gl_attach(const weir_gl *gl, GLuint framebuffer, GLuint color, GLuint depth) {
    GLenum buffer = color ? GL_COLOR_ATTACHMENT0 : GL_NONE;
    gl->api.BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    gl->api.FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, color, 0);
    gl->api.FramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, depth, 0);
    gl->api.DrawBuffers(1, &buffer);
    gl->api.ReadBuffer(buffer);
}

/* The other bindings have a fixed place each. Materials take turns in the rest of the buffer. */
void weir_gl_bind_block(weir_gl *gl, block_binding binding, const void *block, size_t size) {
    uint32_t stride = (uint32_t)weir_round_up(sizeof(material_block), gl->block_alignment),
             offset = binding * stride;
    if (binding == BLOCK_MATERIAL) {
        gl->block_offset = (gl->block_offset + stride) % (BLOCK_RING_BYTES / 2);
        offset += gl->block_offset;
    }
    gl->api.BindBufferRange(GL_UNIFORM_BUFFER, gl->desc.first_block + binding, gl->blocks.name, (GLintptr)offset,
                            (GLsizeiptr)stride);
    gl->api.BufferSubData(GL_UNIFORM_BUFFER, (GLintptr)offset, (GLsizeiptr)size, block);
}

static weir_status load_functions(weir_gl *gl, weir_error *error) {
#define ENTRY(name) {"gl" #name, offsetof(gl_functions, name)},
    static const struct {
        const char *name;
        size_t offset;
    } FUNCTIONS[] = {EACH_GL_FUNCTION(ENTRY)};
#undef ENTRY
    for (size_t i = 0; i < WEIR_COUNT(FUNCTIONS); i++) {
        weir_gl_function function = gl->desc.get_function(FUNCTIONS[i].name);
        if (!function)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "this OpenGL has no %s", FUNCTIONS[i].name);
        memcpy((char *)&gl->api + FUNCTIONS[i].offset, &function, sizeof function);
    }
    return WEIR_OK;
}

/* By the end of its name, since the prefix differs between the two OpenGLs. */
static bool has_extension(const weir_gl *gl, const char *ending) {
    GLint count = 0;
    gl->api.GetIntegerv(GL_NUM_EXTENSIONS, &count);
    for (GLint i = 0; i < count; i++)
        if (strstr((const char *)gl->api.GetStringi(GL_EXTENSIONS, (GLuint)i), ending))
            return true;
    return false;
}

static weir_status identify_device(weir_gl *gl, weir_error *error) {
    const char *version = (const char *)gl->api.GetString(GL_VERSION);
    if (!version)
        return WEIR_FAIL(error, WEIR_INVALID, "no OpenGL context is current");
    gl->is_es = strstr(version, "OpenGL ES") != NULL;
    const char *number = version + strcspn(version, "0123456789");
    if (strcmp(number, gl->is_es ? "3.0" : "3.3") < 0 ||
        !(gl->is_es || strcmp(number, "4.2") >= 0 || has_extension(gl, "ARB_texture_storage")))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "Weir needs OpenGL ES 3.0, or OpenGL 3.3 with ARB_texture_storage, and this is %s",
                         version);
    gl->has_blocks = !gl->desc.no_blocks && has_extension(gl, "texture_compression_bptc") &&
                     (!gl->is_es || has_extension(gl, "texture_compression_rgtc"));
    return WEIR_OK;
}

static void create_fixed_objects(weir_gl *gl) {
    GLint alignment = 0;
    gl->api.GetIntegerv(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT, &alignment);
    gl->block_alignment = (uint32_t)WEIR_MAX(alignment, 1);
    gl->api.GenVertexArrays(1, &gl->vertex_array);
    gl->api.GenFramebuffers(1, &gl->from_framebuffer);
    gl->api.GenFramebuffers(1, &gl->to_framebuffer);
    gl->blocks = weir_gl_buffer_create(gl, GL_UNIFORM_BUFFER, BLOCK_RING_BYTES, GL_DYNAMIC_DRAW);
    gl->shadow_table =
        weir_gl_texture_create(gl, GL_RGBA32UI, ROW_WORDS / 4, gl->desc.shadows ? SHADOW_TABLE_ROWS : 1);
}

weir_status weir_gl_create(const weir_gl_desc *desc, weir_gl **created, weir_error *error) {
    if (!desc->get_function || !desc->budget_bytes || desc->anisotropy > 4)
        return WEIR_FAIL(
            error, WEIR_INVALID,
            "the OpenGL back end needs a way to get functions, a budget, and an anisotropy of up to 4");
    weir_gl *gl = weir_object_create(desc->allocator, 0, sizeof *gl);
    if (!gl)
        return WEIR_OUT_OF_MEMORY(error);
    gl->desc = *desc;
    gl->desc.anisotropy = WEIR_OR(desc->anisotropy, 4);
    weir_status status = load_functions(gl, error);
    if (status == WEIR_OK)
        status = identify_device(gl, error);
    if (status == WEIR_OK)
        status = weir_gl_plan(gl, error);
    if (status != WEIR_OK) {
        weir_object_destroy(gl);
        return status;
    }
    create_fixed_objects(gl);
    *created = gl;
    return WEIR_OK;
}

void weir_gl_destroy(weir_gl *gl) {
    if (!gl)
        return;
    for (uint32_t i = 0; i < gl->slab_count; i++)
        weir_gl_slab_destroy(gl, i);
    gl_object *textures[] = {&gl->tables, &gl->list, &gl->shadow_table, &gl->shadow_depth};
    for (size_t i = 0; i < WEIR_COUNT(textures); i++)
        weir_gl_texture_destroy(gl, textures[i]);
    weir_gl_buffer_destroy(gl, &gl->blocks);
    weir_gl_feedback_destroy(gl);
    WEIR_EACH (const gl_program, program, &gl->programs)
        gl->api.DeleteProgram(program->name);
    for (uint32_t i = 0; i < gl->fence_count; i++)
        gl->api.DeleteSync(gl->fences[i].sync);
    gl->api.DeleteVertexArrays(1, &gl->vertex_array);
    gl->api.DeleteFramebuffers(2, (GLuint[]){gl->from_framebuffer, gl->to_framebuffer});
    weir_free(&gl->heap, gl->programs.data);
    weir_object_destroy(gl);
}

weir_gl_stats weir_gl_get_stats(const weir_gl *gl) {
    return gl->stats;
}

uint64_t weir_gl_feed(weir_gl *gl, weir_stream *stream, weir_shadows *shadows) {
    while (gl->fence_count && gl->api.ClientWaitSync(gl->fences->sync, 0, 0) != GL_TIMEOUT_EXPIRED) {
        gl->api.DeleteSync(gl->fences->sync);
        gl->finished = gl->fences->frame;
        memmove(gl->fences, gl->fences + 1, --gl->fence_count * sizeof *gl->fences);
    }
    weir_gl_feedback_read(gl, stream, shadows);
    return gl->finished;
}

/* With too many frames in flight, the newest fence moves on to this one. */
void weir_gl_end(weir_gl *gl) {
    if (gl->fence_count == MOST_FENCES)
        gl->api.DeleteSync(gl->fences[--gl->fence_count].sync);
    gl->fences[gl->fence_count++] =
        (frame_fence){gl->commands->frame, gl->api.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0)};
    gl->api.Flush();
    gl->commands = NULL;
}
