/* The OpenGL functions that the back end calls. OpenGL ES 3.0 has them all, as does OpenGL 3.3 with
 * ARB_texture_storage. */
#ifndef WEIR_GL_FUNCTIONS_H
#define WEIR_GL_FUNCTIONS_H

#include <GLES3/gl3.h>

/* clang-format off */
#define EACH_GL_FUNCTION(F) \
    F(ActiveTexture) F(AttachShader) F(BindBuffer) F(BindBufferRange) F(BindFramebuffer) F(BindSampler) \
    F(BindTexture) F(BindVertexArray) F(BlendFuncSeparate) F(BlitFramebuffer) F(BufferData) F(BufferSubData) \
    F(ClearBufferfv) F(ClearBufferuiv) F(ClientWaitSync) F(ColorMask) F(CompileShader) F(CompressedTexSubImage2D) \
    F(CopyBufferSubData) F(CreateProgram) F(CreateShader) F(DeleteBuffers) F(DeleteFramebuffers) F(DeleteProgram) \
    F(DeleteShader) F(DeleteSync) F(DeleteTextures) F(DeleteVertexArrays) F(DepthFunc) F(DepthMask) F(Disable) \
    F(DrawBuffers) F(DrawElementsInstanced) F(Enable) F(FenceSync) F(Flush) F(FramebufferTexture2D) F(FrontFace) \
    F(GenBuffers) F(GenFramebuffers) F(GenTextures) F(GenVertexArrays) F(GetError) F(GetIntegerv) \
    F(GetProgramInfoLog) F(GetProgramiv) F(GetShaderInfoLog) F(GetString) F(GetStringi) F(GetUniformBlockIndex) \
    F(GetUniformLocation) F(LinkProgram) F(MapBufferRange) F(PixelStorei) F(PolygonOffset) F(ReadBuffer) \
    F(ReadPixels) F(ShaderSource) F(TexParameteri) F(TexStorage2D) F(TexSubImage2D) F(Uniform1iv) F(Uniform1ui) \
    F(UniformBlockBinding) F(UnmapBuffer) F(UseProgram) F(Viewport)
/* clang-format on */

typedef struct gl_functions {
#define DECLARE(name) __typeof__(gl##name) *(name);
    EACH_GL_FUNCTION(DECLARE)
#undef DECLARE
} gl_functions;

/* Of extensions, and of desktop OpenGL. */
enum { GL_BC7_SRGB = 0x8e8d, GL_BC5 = 0x8dbd, GL_DESKTOP_FRAMEBUFFER_SRGB = 0x8db9 };

#endif
