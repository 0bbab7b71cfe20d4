/* GLSL ES has no #include, so Weir's files are pasted in here. */
#include "backend.h"
#include "check.h"

static void paste(FILE *to, const char *folder, const char *name) { /* NOLINT(misc-no-recursion) */
    char line[4096], included[64];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "r");
    require(file, "a shader's file is missing");
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "#include \"%63[^\"]", included) == 1)
            paste(to, WEIR_SHADERS, included);
        else
            fputs(line, to);
    }
    fclose(file);
}

static void attach(GLuint program, GLenum stage, const char *name) {
    char *source, log[4096];
    size_t size;
    FILE *text = open_memstream(&source, &size);
    require(text, "out of memory");
    paste(text, OWN_SHADERS, name);
    fclose(text);
    GLuint shader = glCreateShader(stage);
    GLint compiled;
    glShaderSource(shader, 1, (const char *[]){source}, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    glGetShaderInfoLog(shader, sizeof log, NULL, log);
    require(compiled, log);
    glAttachShader(program, shader);
    free(source);
}

GLuint program_create(void) {
    GLuint program = glCreateProgram();
    GLint linked;
    char log[4096];
    attach(program, GL_VERTEX_SHADER, "unlit.vert");
    attach(program, GL_FRAGMENT_SHADER, "unlit.frag");
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    require(linked, log);
    return program;
}
