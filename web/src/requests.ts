// Carries the run time's range requests with `fetch`, and notes what the browser shows of why they fail.
import { fetchRange, type FirstReply } from './messages';
import type { Memory, Runtime } from './runtime';

interface Reply {
    status: number;
    headers: Headers;
    body: ReadableStream<Uint8Array> | null;
}

interface Transfer {
    offset: number;
    controller: AbortController;
    reply?: Reply;
}

/** The reply that the page has asked for, put together again from its messages. */
export class RelayedReply {
    readonly reply: Promise<Reply>;
    #resolve!: (reply: Reply) => void;
    #reject!: (reason: Error) => void;
    #body?: ReadableStreamDefaultController<Uint8Array>;

    constructor() {
        this.reply = new Promise((resolve, reject) => {
            this.#resolve = resolve;
            this.#reject = reject;
        });
        this.reply.catch(() => undefined);
    }

    take(message: FirstReply): void {
        if (message.type === 'head') {
            const body = new ReadableStream<Uint8Array>({ start: controller => (this.#body = controller) });
            this.#resolve({ status: message.status, headers: new Headers(message.headers), body });
        } else if (message.type === 'body') {
            this.#body?.enqueue(message.bytes);
        } else {
            // The run time sees for itself that a body is short.
            this.#body?.close();
            this.#reject(new TypeError());
        }
    }
}

export interface RequestEvents {
    /** Bytes have come, or a request has ended. */
    progressed(): void;
    ignoresRanges(): void;
    stopFirst(): void;
    crashed(error: unknown): void;
}

export class Requests {
    runtime!: Runtime;
    /** Of the last reply, or 0 if its request got none. */
    lastStatus = 0;
    #transfers = new Map<number, Transfer>();

    constructor(
        private url: string,
        private first: RelayedReply | undefined,
        private memory: Memory,
        private events: RequestEvents,
    ) {}

    imports(): WebAssembly.ModuleImports {
        return {
            startRequest: (request: number, offset: number, end: number) => {
                const transfer = { offset, controller: new AbortController() };
                this.#transfers.set(request, transfer);
                this.#carry(request, transfer, end).catch((error: unknown) => this.events.crashed(error));
            },
            stopRequest: (request: number) => {
                this.#transfers.get(request)?.controller.abort();
                this.#transfers.delete(request);
            },
            replyCode: (request: number) => this.#transfers.get(request)?.reply?.status,
            replyHeader: (request: number, name: number, to: number, room: number) => {
                const value = this.#header(request, this.memory.text(name));
                this.memory.putText(value ?? '', to, room);
                return value !== null;
            },
            // Browsers speak HTTP/2 only over TLS, and queue what an older server cannot take at once.
            isMultiplexed: () => this.url.startsWith('https:'),
        };
    }

    /** Another origin's Content-Range is hidden unless its server exposes that. Hashes will tell if this is wrong. */
    #header(request: number, name: string): string | null {
        const transfer = this.#transfers.get(request);
        const value = transfer?.reply?.headers.get(name) ?? null;
        if (value !== null || name !== 'Content-Range' || transfer?.reply?.status !== 206) return value;
        const length = Number(transfer.reply.headers.get('Content-Length') ?? 2 ** 40);
        return `bytes ${transfer.offset}-${transfer.offset + length - 1}/*`;
    }

    async #carry(request: number, transfer: Transfer, end: number): Promise<void> {
        const { signal } = transfer.controller;
        const first = this.first;
        this.first = undefined;
        if (first) signal.onabort = () => this.events.stopFirst();
        const reply = await (first?.reply ?? fetchRange(this.url, transfer.offset, end, signal)).catch(
            () => undefined,
        );
        const isStopped = (): boolean => signal.aborted;
        if (isStopped()) return;
        this.lastStatus = reply?.status ?? 0;
        let isWhole = false;
        if (reply) {
            transfer.reply = reply;
            if (
                reply.status === 200 &&
                !reply.headers.has('Content-Range') &&
                Number(reply.headers.get('Content-Length') ?? Infinity) > end
            )
                this.events.ignoresRanges();
            isWhole = await this.#receive(request, reply.body, isStopped);
        }
        if (!isStopped()) this.runtime.endRequest(request, Number(isWhole));
        this.events.progressed();
    }

    /** Whether the body came to its end. */
    async #receive(
        request: number,
        body: ReadableStream<Uint8Array> | null,
        isStopped: () => boolean,
    ): Promise<boolean> {
        for (const reader = body?.getReader(); reader;) {
            const chunk = await reader.read().catch(() => undefined);
            if (!chunk || isStopped()) return false;
            if (chunk.done) break;
            const { length } = chunk.value;
            const at = this.runtime.allocate(length);
            this.memory.bytes(at, length).set(chunk.value);
            if (this.runtime.receive(request, at, length) < length) return false;
            this.events.progressed();
        }
        return true;
    }

    /** A browser gives the same error for a server that is down and for one that lacks CORS headers. */
    async lacksCors(): Promise<boolean> {
        if (this.lastStatus || new URL(this.url).origin === self.origin) return false;
        const probe = (mode: RequestMode): Promise<boolean> =>
            fetch(this.url, { method: 'HEAD', mode, cache: 'no-store' }).then(
                () => true,
                () => false,
            );
        return (await probe('no-cors')) && !(await probe('cors'));
    }
}
