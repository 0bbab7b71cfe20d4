/* The back end's functions. Nearly all are imported from ../src/webgl.ts. These are the ones that WebGL lacks. */
#include "gl/functions.h"
#include "web/runtime/web.h"

#include <stdlib.h>

void getBufferSubData(GLenum target, GLintptr offset, GLsizeiptr size, void *to);

static void *mapped;

void *glMapBufferRange(GLenum target, GLintptr offset, GLsizeiptr length, GLbitfield access) {
    (void)access;
    mapped = malloc((size_t)length);
    if (mapped)
        getBufferSubData(target, offset, length, mapped);
    return mapped;
}

GLboolean glUnmapBuffer(GLenum target) {
    (void)target;
    free(mapped);
    mapped = NULL;
    return GL_TRUE;
}

const GLubyte *glGetString(GLenum name) {
    (void)name;
    return (const GLubyte *)"OpenGL ES 3.0";
}

/* There is one, which stands for both that block formats need. */
const GLubyte *glGetStringi(GLenum name, GLuint index) {
    (void)name, (void)index;
    return (const GLubyte *)(session.device & DEVICE_BLOCKS ? "texture_compression_bptc texture_compression_rgtc"
                                                            : "");
}

/* Asking would wait for the device, and a browser that runs out of memory loses the context instead. */
GLenum glGetError(void) {
    return GL_NO_ERROR;
}

weir_gl_function webgl_function(const char *name) {
#define ENTRY(function) {"gl" #function, (weir_gl_function)gl##function},
    static const struct {
        const char *name;
        weir_gl_function function;
    } FUNCTIONS[] = {EACH_GL_FUNCTION(ENTRY)};
#undef ENTRY
    for (size_t i = 0; i < WEIR_COUNT(FUNCTIONS); i++)
        if (strcmp(name, FUNCTIONS[i].name) == 0)
            return FUNCTIONS[i].function;
    return NULL;
}
