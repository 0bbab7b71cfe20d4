// OpenGL ES 3.0's calls, as the run time imports them, on a WebGL 2 context. C names objects by numbers.
import { BLOCKS, DEPTH_FROM_ZERO, SOFTWARE, type Memory } from './runtime';

type Import = (...numbers: number[]) => unknown;

/** These take only numbers, and are the same in both. */
const DIRECT = [
    'activeTexture',
    'blendFuncSeparate',
    'blitFramebuffer',
    'colorMask',
    'copyBufferSubData',
    'depthFunc',
    'depthMask',
    'disable',
    'drawArrays',
    'drawElementsInstanced',
    'enable',
    'flush',
    'frontFace',
    'pixelStorei',
    'polygonOffset',
    'readBuffer',
    'readPixels',
    'renderbufferStorageMultisample',
    'texParameteri',
    'texStorage2D',
    'viewport',
] as const;

/** The others that need only objects in place of names. The digits say which arguments those are. */
const NAMING = {
    attachShader: '01',
    bindBuffer: '1',
    bindBufferRange: '2',
    bindFramebuffer: '1',
    bindRenderbuffer: '1',
    bindSampler: '1',
    bindTexture: '1',
    bindVertexArray: '0',
    compileShader: '0',
    framebufferRenderbuffer: '3',
    framebufferTexture2D: '3',
    linkProgram: '0',
    uniform4f: '0',
    uniformBlockBinding: '0',
    useProgram: '0',
} as const;

const KINDS = ['Buffer', 'Framebuffer', 'Renderbuffer', 'Texture', 'VertexArray'] as const;

function importName(method: string): string {
    return `gl${method.charAt(0).toUpperCase()}${method.slice(1)}`;
}

interface ClipControl {
    LOWER_LEFT_EXT: number;
    ZERO_TO_ONE_EXT: number;
    clipControlEXT(origin: number, depth: number): void;
}

/** Switches on the extensions that help, and returns the bits that describe the device. */
export function prepareDevice(gl: WebGL2RenderingContext): number {
    const clip = gl.getExtension('EXT_clip_control') as ClipControl | null;
    clip?.clipControlEXT(clip.LOWER_LEFT_EXT, clip.ZERO_TO_ONE_EXT);
    const hasBlocks =
        gl.getExtension('EXT_texture_compression_bptc') && gl.getExtension('EXT_texture_compression_rgtc');
    let renderer = gl.getParameter(gl.RENDERER) as string;
    if (renderer.startsWith('WebKit'))
        renderer = gl.getParameter(
            gl.getExtension('WEBGL_debug_renderer_info')?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER,
        ) as string;
    return (
        (/SwiftShader|llvmpipe|Basic Render|Software/i.test(renderer) ? SOFTWARE : 0) |
        (hasBlocks ? BLOCKS : 0) |
        (clip ? DEPTH_FROM_ZERO : 0)
    );
}

/** A driver starts its compilers at the first draw, which can be while the run time's code is still coming. */
export function warmUp(gl: WebGL2RenderingContext): void {
    const program = gl.createProgram();
    const bodies = [
        [gl.VERTEX_SHADER, 'void main() { gl_Position = vec4(0); }'],
        [gl.FRAGMENT_SHADER, 'out lowp vec4 c; void main() { c = vec4(0); }'],
    ] as const;
    for (const [type, body] of bodies) {
        const shader = gl.createShader(type);
        if (!shader) return;
        gl.shaderSource(shader, `#version 300 es\n${body}`);
        gl.compileShader(shader);
        gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
    gl.flush();
}

export function webglImports(gl: WebGL2RenderingContext, memory: Memory): Record<string, Import> {
    const objects = new Map<number, object | null>();
    const locations = new Map<string, number>();
    let lastName = 0;
    const add = (object: object | null): number => {
        objects.set(++lastName, object);
        return lastName;
    };
    // WebGL checks the kind of each object itself.
    const get = (name: number): never => (objects.get(name) ?? null) as never;
    const take = (name: number): never => {
        const object = get(name);
        objects.delete(name);
        return object;
    };
    const call = (method: keyof WebGL2RenderingContext, values: unknown[]): unknown =>
        (gl[method] as (...all: unknown[]) => unknown).apply(gl, values);
    const putLog = (log: string | null, room: number, to: number): void => {
        memory.putText(log ?? '', to, room);
    };

    const imports: Record<string, Import> = {
        glBufferData: (target: number, size: number, _data: number, usage: number) =>
            gl.bufferData(target, size, usage),
        glBufferSubData: (target: number, offset: number, size: number, data: number) =>
            gl.bufferSubData(target, offset, memory.bytes(data, size)),
        glClearBufferfv: (buffer: number, index: number, at: number) =>
            gl.clearBufferfv(buffer, index, new Float32Array(memory.memory.buffer, at, 4)),
        glClearBufferuiv: (buffer: number, index: number, at: number) =>
            gl.clearBufferuiv(buffer, index, memory.words(at, 4)),
        glClientWaitSync: (sync: number) => gl.clientWaitSync(get(sync), 0, 0),
        glCompressedTexSubImage2D: (
            target: number,
            level: number,
            x: number,
            y: number,
            width: number,
            height: number,
            format: number,
            size: number,
            data: number,
        ) => {
            gl.compressedTexSubImage2D(target, level, x, y, width, height, format, memory.bytes(data, size));
        },
        glCreateProgram: () => add(gl.createProgram()),
        glCreateShader: (type: number) => add(gl.createShader(type)),
        glDeleteProgram: (name: number) => gl.deleteProgram(take(name)),
        glDeleteShader: (name: number) => gl.deleteShader(take(name)),
        glDeleteSync: (name: number) => gl.deleteSync(take(name)),
        glDrawBuffers: (count: number, at: number) => gl.drawBuffers([...memory.words(at, count)]),
        glFenceSync: (condition: number) => add(gl.fenceSync(condition, 0)),
        glGetIntegerv: (name: number, to: number) => {
            const NUM_EXTENSIONS = 0x821d;
            memory.words(to, 1)[0] = name === NUM_EXTENSIONS ? 1 : (gl.getParameter(name) as number);
        },
        glGetProgramInfoLog: (name: number, room: number, _length: number, to: number) =>
            putLog(gl.getProgramInfoLog(get(name)), room, to),
        glGetProgramiv: (name: number, what: number, to: number) =>
            (memory.words(to, 1)[0] = Number(gl.getProgramParameter(get(name), what))),
        glGetShaderInfoLog: (name: number, room: number, _length: number, to: number) =>
            putLog(gl.getShaderInfoLog(get(name)), room, to),
        glGetUniformBlockIndex: (program: number, name: number) =>
            gl.getUniformBlockIndex(get(program), memory.text(name)),
        glGetUniformLocation: (program: number, name: number) => {
            const key = `${program} ${memory.text(name)}`;
            if (!locations.has(key))
                locations.set(key, add(gl.getUniformLocation(get(program), memory.text(name))));
            return locations.get(key);
        },
        glShaderSource: (shader: number, count: number, parts: number) => {
            gl.shaderSource(get(shader), Array.from(memory.words(parts, count), at => memory.text(at)).join(''));
        },
        // The texels are of four bytes, or of one or four words.
        glTexSubImage2D: (
            target: number,
            level: number,
            x: number,
            y: number,
            width: number,
            height: number,
            format: number,
            type: number,
            data: number,
        ) => {
            const words = width * height * (format === gl.RGBA_INTEGER ? 4 : 1);
            gl.texSubImage2D(
                target,
                level,
                x,
                y,
                width,
                height,
                format,
                type,
                type === gl.UNSIGNED_INT ? memory.words(data, words) : memory.bytes(data, 4 * words),
            );
        },
        glUniform1iv: (location: number, count: number, at: number) =>
            gl.uniform1iv(get(location), [...memory.words(at, count)]),
        glUniform1ui: (location: number, value: number) => gl.uniform1ui(get(location), value),
        getBufferSubData: (target: number, offset: number, size: number, to: number) =>
            gl.getBufferSubData(target, offset, memory.bytes(to, size)),
    };
    for (const method of DIRECT) imports[importName(method)] = (gl[method] as Import).bind(gl);
    for (const [method, places] of Object.entries(NAMING))
        imports[importName(method)] = (...values) =>
            call(
                method as keyof typeof NAMING,
                values.map((value, i) => (places.includes(String(i)) ? get(value) : value)),
            );
    for (const kind of KINDS) {
        imports[`glGen${kind}s`] = (count: number, to: number) =>
            memory.words(to, count).set(Array.from({ length: count }, () => add(gl[`create${kind}`]())));
        imports[`glDelete${kind}s`] = (count: number, at: number) =>
            memory.words(at, count).forEach(name => gl[`delete${kind}`](take(name)));
    }
    return imports;
}
