// The worker of one element. It holds the run time and the WebGL context, so that the page's thread does no decoding
// and no drawing. It steps the run time when something has happened or that asks for it, and otherwise sleeps.
import { Commands } from './commands';
import {
    FAILURES,
    STATES,
    type AssetInfo,
    type FromWorker,
    type Point,
    type ProblemKind,
    type Start,
    type ToWorker,
} from './messages';
import { RelayedReply, Requests } from './requests';
import { DENSE, Memory, type Runtime } from './runtime';
import { prepareDevice, warmUp, webglImports } from './webgl';

/** A pack may have more, but a page has no room to credit them. */
const MOST_ASSETS = 1000;

const memory = new Memory(new WebAssembly.Memory({ initial: 0 }));
const first = new RelayedReply();
let runtime: Runtime | undefined;
let gl: WebGL2RenderingContext | null = null;
let giveCode: (bytes: ArrayBuffer) => void;
const code = new Promise<ArrayBuffer>(resolve => (giveCode = resolve));

const commands = new Commands(memory, post);
let canvases: Pick<Start, 'canvas' | 'overlay'>;
let assets: AssetInfo[] = [];
let isVisible = true;
let hasEnded = false;
let ignoresRanges = false;
let lacksCors: Promise<boolean> | undefined;
let lastStatus = '';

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

function step(): void {
    if (!runtime || hasEnded) return;
    clearTimeout(timer);
    try {
        commands.obeyAll(canvases.overlay);
        const isBusy = (): boolean => Boolean(commands.queue.length || commands.screenshot);
        if (!commands.hasSize || !(isVisible || isBusy())) return;
        const seconds = runtime.step();
        const wasBusy = isBusy();
        commands.followScreenshot(canvases.canvas);
        if (assets.length) post({ type: 'assets', assets });
        commands.isStale ||= assets.length > 0;
        assets = [];
        if (seconds === 0 || (commands.isOpen && (wasBusy || commands.isStale))) stepInNextFrame();
        else if (seconds < Infinity) timer = setTimeout(step, seconds * 1000);
    } catch (error) {
        crash(error);
    }
}

// The run time's imports

async function refine(kind: ProblemKind, requests: Requests): Promise<ProblemKind> {
    if (kind === 'unsupported' && ignoresRanges && commands.isOpen) return 'ranges';
    if (kind !== 'network') return kind;
    if (requests.lastStatus === 401 || requests.lastStatus === 403) return 'denied';
    return !commands.isOpen && (await (lacksCors ??= requests.lacksCors())) ? 'cors' : kind;
}

function sessionImports(canvas: OffscreenCanvas, requests: Requests): WebAssembly.ModuleImports {
    return {
        ...Object.fromEntries(
            (['sin', 'cos', 'tan', 'atan', 'atan2', 'log2', 'pow'] as const).map(name => [
                name,
                Math[name].bind(Math),
            ]),
        ),
        now: () => performance.now(),
        needsAllCodecs: () => end({ type: 'needsAllCodecs' }),
        opened: (isImage: number, triangles: number, bounds: number) => {
            commands.isOpen = true;
            post({
                type: 'opened',
                info: { isImage: Boolean(isImage), triangles, low: pointAt(bounds), high: pointAt(bounds + 24) },
            });
            stepSoon();
        },
        refuseMarks: (message: number) => refuseMarks(memory.text(message)),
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
            if (commands.screenshot) commands.screenshot.hasDrawn = true;
        },
        drew: (triangles: number, seconds: number) =>
            post({ type: 'drew', triangles, milliseconds: seconds * 1000 }),
        report: (state: number, share: number, failure: number, message: number, isFinal: number) => {
            if (commands.screenshot && state) commands.screenshot.hasSettled = true;
            if (commands.screenshot && !failure) return;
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

async function fetchMarks(url: string): Promise<Uint8Array> {
    const response = await fetch(url, { cache: 'no-cache' });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
}

function refuseMarks(cause: unknown): undefined {
    post({ type: 'warning', problem: { kind: 'marks', detail: String(cause) } });
}

async function start(settings: Start): Promise<void> {
    const { canvas } = (canvases = settings);
    const comingMarks = settings.marksUrl ? fetchMarks(settings.marksUrl).catch(refuseMarks) : undefined;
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
            post({ type: 'warning', problem: { kind: 'ranges', detail: '' } });
        },
        stopFirst: () => post({ type: 'stopFirst' }),
        crashed: crash,
    });
    const module = await compile().catch((error: unknown) => fail('code', String(error)));
    if (!module) return;
    const instance = await WebAssembly.instantiate(module, {
        env: webglImports(gl, memory),
        page: { ...requests.imports(), ...commands.imports(), ...sessionImports(canvas, requests) },
    });
    const marks = await comingMarks;
    runtime = requests.runtime = commands.runtime = instance.exports as unknown as Runtime;
    memory.memory = runtime.memory;
    runtime._initialize();
    runtime.start(device, settings.budget, Number(settings.isExact), settings.screenPixels);
    if (marks) {
        const at = runtime.allocate(marks.length);
        if (at) memory.bytes(at, marks.length).set(marks);
        runtime.takeMarks(at, marks.length);
    }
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
        else commands.queue.push(message);
        // The element takes these to start a load, and waits to hear of its end.
        if (['camera', 'set', 'resize', 'command', 'openNote', 'screenshot'].includes(message.type))
            lastStatus = '';
        if (message.type === 'drag' || message.type === 'zoom') stepInNextFrame();
        else stepSoon();
    }
};
