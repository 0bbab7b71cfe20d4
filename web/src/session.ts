// One worker with its canvas, seen from the page: it starts that, and feeds it its code and the pack's first bytes.
import WORKER_SOURCE from 'bundled-worker';
import {
    fetchRange,
    FIRST_BYTES,
    type Command,
    type FromWorker,
    type ProblemKind,
    type Start,
    type ToWorker,
} from './messages';

export interface SessionSettings extends Omit<Start, 'type' | 'canvas' | 'overlay'> {
    canvases: [picture: HTMLCanvasElement, overlay: HTMLCanvasElement];
    /** A compact pack does with a smaller build of the run time. */
    hasAllCodecs: boolean;
}

const codes = new Map<boolean, Promise<ArrayBuffer>>();
let workerUrl: string | undefined;

/** Once for all the page's viewers. Bundlers find the files by these very expressions. */
function fetchCode(hasAllCodecs: boolean): Promise<ArrayBuffer> {
    const url = hasAllCodecs
        ? new URL('weir-full.bin', import.meta.url)
        : new URL('weir-compact.bin', import.meta.url);
    const code =
        codes.get(hasAllCodecs) ??
        fetch(url).then(response => {
            if (!response.ok) throw new Error(`${url.pathname}: HTTP ${response.status}`);
            return response.arrayBuffer();
        });
    codes.set(hasAllCodecs, code);
    code.catch(() => codes.delete(hasAllCodecs));
    return code;
}

export class Session {
    readonly #worker: Worker;
    #firstBody: ReadableStreamDefaultReader<Uint8Array> | undefined;
    #hasEnded = false;

    constructor({ canvases, hasAllCodecs, ...settings }: SessionSettings, listen: (message: FromWorker) => void) {
        const reply = fetchRange(settings.url, 0, FIRST_BYTES);
        const code = fetchCode(hasAllCodecs);
        const fail = (kind: ProblemKind, detail: string): void => {
            if (!this.#hasEnded)
                listen({ type: 'status', state: 'failed', progress: 1, problem: { kind, detail }, isFinal: true });
        };
        workerUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' }));
        this.#worker = new Worker(workerUrl, { name: 'Weir' });
        this.#worker.onerror = event => fail('blocked', event instanceof ErrorEvent ? event.message : '');
        this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
            if (data.type === 'stopFirst') this.#stopFirst();
            else if (!this.#hasEnded) listen(data);
        };
        const [canvas, overlay] = [
            canvases[0].transferControlToOffscreen(),
            canvases[1].transferControlToOffscreen(),
        ];
        this.#post({ type: 'start', canvas, overlay, ...settings }, [canvas, overlay]);
        code.then(
            bytes => this.#post({ type: 'code', bytes }),
            (error: unknown) => fail('code', String(error)),
        );
        void this.#relay(reply)
            .catch(() => undefined)
            .then(() => this.#post({ type: 'end' }));
    }

    send(command: Command): void {
        this.#post(command);
    }

    end(): void {
        this.#hasEnded = true;
        this.#stopFirst();
        this.#worker.terminate();
    }

    #post(message: ToWorker, transferred: Transferable[] = []): void {
        this.#worker.postMessage(message, transferred);
    }

    #stopFirst(): void {
        this.#firstBody?.cancel().catch(() => undefined);
    }

    async #relay(reply: Promise<Response>): Promise<void> {
        const response = await reply;
        this.#post({ type: 'head', status: response.status, headers: [...response.headers] });
        this.#firstBody = response.body?.getReader();
        if (this.#hasEnded) this.#stopFirst();
        for (let chunk; (chunk = await this.#firstBody?.read()) && !chunk.done;)
            this.#post({ type: 'body', bytes: chunk.value });
    }
}
