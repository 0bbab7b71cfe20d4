/* Carries out a stream's commands: creates and destroys slabs, copies pages into and between their slots, and
 * patches the page tables. */
#include "gl/backend.h"
#include "page/formats.h"

static const GLenum ATLAS_FORMATS[WEIR_FORMAT_COUNT] = {
    [WEIR_FORMAT_BC7] = GL_BC7_SRGB, [WEIR_FORMAT_BC5] = GL_BC5, [WEIR_FORMAT_RGBA8] = GL_SRGB8_ALPHA8};

static uint32_t geometry_slot_rows(void) {
    return weir_format_page_bytes(WEIR_FORMAT_GEOMETRY) / 4 / ROW_WORDS;
}

/* A slab of another pool is created when its first use shows what it is for. */
static void create_slab(weir_gl *gl, uint32_t number, uint32_t pool) {
    gl_slab *slab = &gl->slabs[number];
    if (pool == WEIR_FORMAT_GEOMETRY) {
        uint32_t rows = gl->layout.shapes[pool].down * geometry_slot_rows();
        slab->texture = weir_gl_texture_create(gl, GL_R32UI, ROW_WORDS, rows);
        slab->buffer = weir_gl_buffer_create(gl, GL_ELEMENT_ARRAY_BUFFER, slab->texture.bytes, GL_DYNAMIC_DRAW);
    } else if (pool < WEIR_FORMAT_COUNT) {
        const struct weir_slab_shape *shape = &gl->layout.shapes[pool];
        slab->texture = weir_gl_texture_create(gl, ATLAS_FORMATS[pool], shape->width, shape->height);
        gl->srgb_slabs |= (uint32_t)(pool != WEIR_FORMAT_BC5) << number;
        gl->samples_many |= number >= FEW_SLABS;
    }
}

void weir_gl_slab_destroy(weir_gl *gl, uint32_t number) {
    /* A texture lives on while a framebuffer has it. */
    weir_gl_attach(gl, gl->from_framebuffer, 0, 0);
    weir_gl_attach(gl, gl->to_framebuffer, 0, 0);
    weir_gl_texture_destroy(gl, &gl->slabs[number].texture);
    weir_gl_buffer_destroy(gl, &gl->slabs[number].buffer);
    gl->srgb_slabs &= ~(1u << number);
}

GLuint weir_gl_shadow_slab(weir_gl *gl, uint32_t number) {
    gl_object *texture = &gl->slabs[number].texture;
    if (!texture->name)
        *texture = weir_gl_texture_create(gl, GL_DEPTH_COMPONENT32F, gl->shadows_across * WEIR_SHADOW_PAGE_SIDE,
                                          gl->shadows_down * WEIR_SHADOW_PAGE_SIDE);
    gl->samples_many |= number >= FEW_SLABS;
    return texture->name;
}

void weir_gl_shadow_corner(const weir_gl *gl, uint32_t slot, uint32_t corner[2]) {
    corner[0] = slot % gl->shadows_across * WEIR_SHADOW_PAGE_SIDE;
    corner[1] = slot / gl->shadows_across * WEIR_SHADOW_PAGE_SIDE;
}

static void bind_buffer_for_writing(weir_gl *gl, uint32_t number) {
    gl_object *buffer = &gl->slabs[number].buffer;
    if (!buffer->name)
        *buffer = weir_gl_buffer_create(gl, GL_COPY_WRITE_BUFFER, (uint32_t)gl->layout.slab_bytes, GL_DYNAMIC_DRAW);
    gl->api.BindBuffer(GL_COPY_WRITE_BUFFER, buffer->name);
}

unsigned weir_gl_slab_buffer(const weir_gl *gl, uint32_t number) {
    return number < gl->slab_count ? gl->slabs[number].buffer.name : 0;
}

static void atlas_corner(const weir_gl *gl, uint32_t pool, uint32_t slot, uint32_t corner[2]) {
    corner[0] = slot % gl->layout.shapes[pool].across * WEIR_PAGE_SIDE;
    corner[1] = slot / gl->layout.shapes[pool].across * WEIR_PAGE_SIDE;
}

static bool is_atlas(uint32_t pool) {
    return pool != WEIR_FORMAT_GEOMETRY && pool < WEIR_FORMAT_COUNT;
}

static void upload(weir_gl *gl, const weir_command *command) {
    GLuint texture = gl->slabs[command->place.slab].texture.name;
    if (!is_atlas(command->pool)) {
        uint32_t offset = command->place.slot * command->slot_bytes;
        bind_buffer_for_writing(gl, command->place.slab);
        gl->api.BufferSubData(GL_COPY_WRITE_BUFFER, (GLintptr)offset, (GLsizeiptr)command->bytes, command->data);
        if (command->pool == WEIR_FORMAT_GEOMETRY)
            weir_gl_upload_words(gl, texture, 1, (weir_span){offset / 4, command->bytes / 4}, command->data);
        return;
    }
    uint32_t at[2];
    atlas_corner(gl, command->pool, command->place.slot, at);
    weir_gl_bind_texture(gl, unit_of(gl, UNIT_UPLOAD), texture);
    if (command->pool == WEIR_FORMAT_RGBA8)
        gl->api.TexSubImage2D(GL_TEXTURE_2D, 0, (GLint)at[0], (GLint)at[1], WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, GL_RGBA,
                              GL_UNSIGNED_BYTE, command->data);
    else
        gl->api.CompressedTexSubImage2D(GL_TEXTURE_2D, 0, (GLint)at[0], (GLint)at[1], WEIR_PAGE_SIDE,
                                        WEIR_PAGE_SIDE, ATLAS_FORMATS[command->pool], (GLsizei)command->bytes,
                                        command->data);
}

void weir_gl_copy(const weir_gl *gl, GLbitfield what, const texture_copy *copy) {
    const bool is_depth = what == GL_DEPTH_BUFFER_BIT;
    const GLint from[2] = {(GLint)copy->from[0], (GLint)copy->from[1]},
                to[2] = {(GLint)copy->to[0], (GLint)copy->to[1]};
    const GLint width = (GLint)copy->width, height = (GLint)copy->height;
    weir_gl_attach(gl, gl->from_framebuffer, is_depth ? 0 : copy->source, is_depth ? copy->source : 0);
    weir_gl_attach(gl, gl->to_framebuffer, is_depth ? 0 : copy->target, is_depth ? copy->target : 0);
    gl->api.BindFramebuffer(GL_READ_FRAMEBUFFER, gl->from_framebuffer);
    gl->api.BlitFramebuffer(from[0], from[1], from[0] + width, from[1] + height, to[0], to[1], to[0] + width,
                            to[1] + height, what, GL_NEAREST);
}

static void move(weir_gl *gl, const weir_command *command) {
    const gl_slab *from = &gl->slabs[command->from.slab];
    if (from->buffer.name) {
        bind_buffer_for_writing(gl, command->place.slab);
        gl->api.BindBuffer(GL_COPY_READ_BUFFER, from->buffer.name);
        gl->api.CopyBufferSubData(
            GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)command->from.slot * (GLintptr)command->slot_bytes,
            (GLintptr)command->place.slot * (GLintptr)command->slot_bytes, (GLsizeiptr)command->slot_bytes);
    }
    if (!from->texture.name)
        return;
    texture_copy copy = {from->texture.name, gl->slabs[command->place.slab].texture.name, .width = WEIR_PAGE_SIDE,
                         .height = WEIR_PAGE_SIDE};
    if (command->pool == WEIR_FORMAT_GEOMETRY) {
        copy.width = ROW_WORDS;
        copy.height = geometry_slot_rows();
        copy.from[1] = command->from.slot * copy.height;
        copy.to[1] = command->place.slot * copy.height;
    } else if (is_atlas(command->pool)) {
        atlas_corner(gl, command->pool, command->from.slot, copy.from);
        atlas_corner(gl, command->pool, command->place.slot, copy.to);
    } else {
        copy.target = weir_gl_shadow_slab(gl, command->place.slab);
        copy.width = copy.height = WEIR_SHADOW_PAGE_SIDE;
        weir_gl_shadow_corner(gl, command->from.slot, copy.from);
        weir_gl_shadow_corner(gl, command->place.slot, copy.to);
    }
    weir_gl_copy(gl, command->pool < WEIR_FORMAT_COUNT ? GL_COLOR_BUFFER_BIT : GL_DEPTH_BUFFER_BIT, &copy);
}

static weir_status patch_tables(weir_gl *gl, const weir_commands *commands, weir_error *error) {
    uint32_t rows = (uint32_t)weir_divide_up(commands->table_words, ROW_WORDS);
    if (rows > gl->most_side)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the page tables have %u words, and this device holds %u",
                         commands->table_words, gl->most_side * ROW_WORDS);
    if (gl->tables.bytes != 4 * rows * ROW_WORDS) {
        weir_gl_texture_destroy(gl, &gl->tables);
        gl->tables = weir_gl_texture_create(gl, GL_R32UI, ROW_WORDS, rows);
    }
    for (const weir_span *patch = commands->patches; patch < commands->patches + commands->patch_count; patch++)
        weir_gl_upload_words(gl, gl->tables.name, 1, *patch, commands->table + patch->first);
    return WEIR_OK;
}

/* Whatever the caller has left that would alter a copy. */
static void reset_state(const weir_gl *gl) {
    static const GLenum ZEROS[] = {GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS,
                                   GL_PACK_ROW_LENGTH,   GL_PACK_SKIP_ROWS,   GL_PACK_SKIP_PIXELS};
    for (size_t i = 0; i < WEIR_COUNT(ZEROS); i++)
        gl->api.PixelStorei(ZEROS[i], 0);
    gl->api.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    gl->api.BindVertexArray(gl->vertex_array);
    gl->api.Disable(GL_SCISSOR_TEST);
}

weir_status weir_gl_begin(weir_gl *gl, const weir_commands *commands, weir_error *error) {
    gl->commands = commands;
    gl->uploaded_list = NULL;
    gl->has_shadows = false;
    reset_state(gl);
    bool has_allocated = false;
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        if (command->place.slab >= gl->slab_count)
            return WEIR_FAIL(error, WEIR_INVALID, "the stream's budget is above that of weir_gl_stream_desc");
        has_allocated |= command->kind == WEIR_COMMAND_CREATE_SLAB;
        if (command->kind == WEIR_COMMAND_CREATE_SLAB)
            create_slab(gl, command->place.slab, command->pool);
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB)
            weir_gl_slab_destroy(gl, command->place.slab);
        else if (command->kind == WEIR_COMMAND_UPLOAD)
            upload(gl, command);
        else if (command->kind == WEIR_COMMAND_MOVE)
            move(gl, command);
    }
    /* Asking can stall a driver, so it is done only then. */
    if (has_allocated && gl->api.GetError() == GL_OUT_OF_MEMORY)
        return WEIR_FAIL(error, WEIR_DEVICE, "the device has no memory for another slab; lower the budget");
    return patch_tables(gl, commands, error);
}
