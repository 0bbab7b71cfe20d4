// The worker of one element. It holds the run time and the WebGL context, so that the page's thread does no decoding
// and no drawing. It steps the run time when something has happened or that asks for it, and otherwise sleeps.
import {
    FAILURES,
    STATES,
    type AssetInfo,
    type Command,
    type FromWorker,
    type Point,
    type ProblemKind,
    type Start,
    type ToWorker,
} from './messages';
import { RelayedReply, Requests } from './requests';
import { DENSE, HIT, Memory, WAITING, type Runtime } from './runtime';
import { prepareDevice, warmUp, webglImports } from './webgl';

/** A pack may have more, but a page has no room to credit them. */
const MOST_ASSETS = 1000;

const memory = new Memory(new WebAssembly.Memory({ initial: 0 }));
const first = new RelayedReply();
let runtime: Runtime | undefined;
let gl: WebGL2RenderingContext | null = null;
let giveCode: (bytes: ArrayBuffer) => void;
const code = new Promise<ArrayBuffer>(resolve => (giveCode = resolve));

let commands: Command[] = []; // that wait for the run time, the pack or a page
let assets: AssetInfo[] = [];
let isOpen = false;
let isVisible = true;
let hasSize = false;
let hasEnded = false;
let ignoresRanges = false;
let lacksCors: Promise<boolean> | undefined;
let lastStatus = '';
let lastCamera = '';

function post(message: FromWorker): void {
    self.postMessage(message);
}

function end(message: FromWorker): void {
    if (!hasEnded) post(message);
    hasEnded = true;
}

function fail(kind: ProblemKind, detail: string): void {
    end(
        gl?.isContextLost()
            ? { type: 'lost' }
            : { type: 'status', state: 'failed', progress: 1, problem: { kind, detail }, isFinal: true },
    );
}

function crash(error: unknown): void {
    fail('device', String(error));
}

function pointAt(at: number): Point {
    return [...memory.doubles(at, 3)] as Point;
}

// Stepping

const soon = new MessageChannel();
let isDueSoon = false;
let frameRequest = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

/** After the events that are already waiting, and without a timer's delay. */
function stepSoon(): void {
    if (!isDueSoon) soon.port2.postMessage(0);
    isDueSoon = true;
}

soon.port1.onmessage = () => {
    isDueSoon = false;
    step();
};

function stepInNextFrame(): void {
    frameRequest ||= requestAnimationFrame(() => {
        frameRequest = 0;
        step();
    });
}

/** False if it has to wait. */
function obey(running: Runtime, command: Command): boolean {
    if (command.type === 'resize') {
        running.resize(command.width, command.height);
        hasSize = true;
    } else if (command.type === 'light') {
        running.light(Number(command.unlit), Number(command.shadows));
    } else if (!isOpen) {
        return command.type !== 'camera' && command.type !== 'pick';
    } else if (command.type === 'drag') {
        running.drag(command.kind, command.dx, command.dy);
    } else if (command.type === 'zoom') {
        running.zoom(command.x, command.y, command.factor);
    } else if (command.type === 'focus') {
        return running.focus(command.x, command.y) !== WAITING;
    } else if (command.type === 'pick') {
        const result = running.pick(command.x, command.y);
        if (result === WAITING) return false;
        post({ type: 'picked', id: command.id, point: result === HIT ? pointAt(running.numbers()) : null });
    } else if (command.type === 'camera' && command.camera) {
        memory.doubles(running.numbers(), 6).set([...command.camera.eye, ...command.camera.target]);
        running.setCamera();
    } else if (command.type === 'camera') {
        running.home();
    }
    return true;
}

function obeyCommands(): void {
    const running = runtime;
    commands = commands.filter(command => !running || !obey(running, command));
}

function postCamera(running: Runtime): void {
    const isHome = Boolean(running.getCamera());
    const camera = { eye: pointAt(running.numbers()), target: pointAt(running.numbers() + 24) };
    const text = JSON.stringify([camera, isHome]);
    if (text !== lastCamera) post({ type: 'camera', camera, isHome });
    lastCamera = text;
}

function step(): void {
    if (!runtime || hasEnded) return;
    clearTimeout(timer);
    try {
        obeyCommands();
        if (isOpen) postCamera(runtime);
        if (!hasSize || !(isVisible || commands.length)) return;
        const seconds = runtime.step();
        if (assets.length) post({ type: 'assets', assets });
        assets = [];
        if (seconds === 0 || (isOpen && commands.length)) stepInNextFrame();
        else if (seconds < Infinity) timer = setTimeout(step, seconds * 1000);
    } catch (error) {
        crash(error);
    }
}

// The run time's imports

async function refine(kind: ProblemKind, requests: Requests): Promise<ProblemKind> {
    if (kind === 'unsupported' && ignoresRanges && isOpen) return 'ranges';
    if (kind !== 'network') return kind;
    if (requests.lastStatus === 401 || requests.lastStatus === 403) return 'denied';
    return !isOpen && (await (lacksCors ??= requests.lacksCors())) ? 'cors' : kind;
}

function sessionImports(canvas: OffscreenCanvas, requests: Requests): WebAssembly.ModuleImports {
    return {
        now: () => performance.now(),
        needsAllCodecs: () => end({ type: 'needsAllCodecs' }),
        opened: (isImage: number, triangles: number, bounds: number) => {
            isOpen = true;
            post({
                type: 'opened',
                info: { isImage: Boolean(isImage), triangles, low: pointAt(bounds), high: pointAt(bounds + 24) },
            });
            stepSoon();
        },
        addAsset: (name: number, copyright: number, author: number) => {
            if (assets.length < MOST_ASSETS)
                assets.push({
                    name: memory.text(name),
                    copyright: memory.text(copyright),
                    author: memory.text(author),
                });
        },
        // Resizing clears a canvas, so it waits until there is a picture for it.
        fitCanvas: (width: number, height: number) => {
            if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
        },
        drew: (triangles: number, seconds: number) =>
            post({ type: 'drew', triangles, milliseconds: seconds * 1000 }),
        report: (state: number, share: number, failure: number, message: number, isFinal: number) => {
            const progress = Math.round(share * 50) / 50;
            const status = {
                type: 'status',
                state: STATES[state] ?? 'failed',
                progress,
                isFinal: Boolean(isFinal),
            } as const;
            const key = [state, progress, failure].join();
            if (key === lastStatus || hasEnded) return;
            lastStatus = key;
            const kind = FAILURES[failure];
            const detail = memory.text(message);
            if (gl?.isContextLost()) end({ type: 'lost' });
            else if (!kind) post(status);
            else
                void refine(kind, requests).then(refined =>
                    post({ ...status, problem: { kind: refined, detail } }),
                );
        },
    };
}

/** The code is stored compressed, for servers that would not do that. Some unpack it on the way. */
async function compile(): Promise<WebAssembly.Module> {
    const GZIP = 0x1f;
    const bytes = await code;
    const blob = new Blob([bytes]);
    const stream =
        new Uint8Array(bytes)[0] === GZIP
            ? blob.stream().pipeThrough(new DecompressionStream('gzip'))
            : blob.stream();
    return WebAssembly.compile(await new Response(stream).arrayBuffer());
}

async function start(settings: Start): Promise<void> {
    const { canvas } = settings;
    gl = canvas.getContext('webgl2', { antialias: false, depth: false });
    if (!gl) {
        fail('webgl', '');
        return;
    }
    canvas.addEventListener('webglcontextlost', () => end({ type: 'lost' }));
    const device = prepareDevice(gl) | (settings.isDense ? DENSE : 0);
    warmUp(gl);
    const requests = new Requests(settings.url, first, memory, {
        progressed: stepSoon,
        ignoresRanges: () => {
            ignoresRanges = true;
            post({ type: 'ignoresRanges' });
        },
        stopFirst: () => post({ type: 'stopFirst' }),
        crashed: crash,
    });
    const module = await compile().catch((error: unknown) => fail('code', String(error)));
    if (!module) return;
    const instance = await WebAssembly.instantiate(module, {
        env: webglImports(gl, memory),
        page: { ...requests.imports(), ...sessionImports(canvas, requests) },
    });
    runtime = requests.runtime = instance.exports as unknown as Runtime;
    memory.memory = runtime.memory;
    runtime._initialize();
    runtime.start(device, settings.budget, Number(settings.isExact), settings.screenPixels);
    stepSoon();
}

self.onmessage = ({ data: message }: MessageEvent<ToWorker>) => {
    if (message.type === 'start') {
        start(message).catch(crash);
    } else if (message.type === 'code') {
        giveCode(message.bytes);
    } else if (message.type === 'head' || message.type === 'body' || message.type === 'end') {
        first.take(message);
    } else {
        if (message.type === 'visible') isVisible = message.isVisible;
        else commands.push(message);
        // The element takes these to start a load, and waits to hear of its end.
        if (message.type === 'camera' || message.type === 'light' || message.type === 'resize') lastStatus = '';
        if (message.type === 'drag' || message.type === 'zoom') stepInNextFrame();
        else stepSoon();
    }
};
