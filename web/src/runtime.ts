// The C run time as TypeScript sees it. ../runtime has the meaning of each call. Booleans cross as 0 and 1.

export interface Runtime {
    memory: WebAssembly.Memory;
    _initialize(): void;
    allocate(size: number): number;
    start(device: number, budget: number, isExact: number, screenPixels: number): void;
    step(): number;
    receive(request: number, bytes: number, size: number): number;
    endRequest(request: number, isWhole: number): void;
    takeMarks(bytes: number, size: number): void;
    resize(width: number, height: number, ratio: number, sides: number, top: number, bottom: number): void;
    set(setting: number, value: number): void;
    settings(): number;
    drag(kind: number, x: number, y: number, dx: number, dy: number): void;
    zoom(x: number, y: number, factor: number): void;
    home(): void;
    numbers(): number;
    getCamera(): number;
    setCamera(): void;
    beginPick(x: number, y: number, isClick: number): number;
    pick(pick: number, isClick: number): number;
    command(command: number): void;
    key(key: number): void;
    clearNotes(): number;
    addNote(asset: number, isOrthographic: number, kind: number): void;
    addNotePoint(x: number, y: number, z: number): void;
    openNote(note: number): void;
    describe(): void;
    drawShapes(hasScaleBar: number): void;
    showPart(width: number, height: number, left: number, top: number): void;
    focus(x: number, y: number): number;
}

// The bits of `device`.
export const SOFTWARE = 1;
export const BLOCKS = 2;
export const DEPTH_FROM_ZERO = 4;
export const DENSE = 8;

// Of `pick` and `focus`.
export const MISSED = 0;
export const HIT = 1;
export const WAITING = 2;

const decoder = new TextDecoder();
const encoder = new TextEncoder();

/** Views are made afresh, as the memory's buffer is replaced when it grows. */
export class Memory {
    constructor(public memory: WebAssembly.Memory) {}

    bytes(at: number, count: number): Uint8Array<ArrayBuffer> {
        return new Uint8Array(this.memory.buffer, at, count);
    }

    words(at: number, count: number): Uint32Array<ArrayBuffer> {
        return new Uint32Array(this.memory.buffer, at, count);
    }

    doubles(at: number, count: number): Float64Array<ArrayBuffer> {
        return new Float64Array(this.memory.buffer, at, count);
    }

    text(at: number): string {
        const rest = new Uint8Array(this.memory.buffer, at);
        return decoder.decode(rest.subarray(0, rest.indexOf(0)));
    }

    /** As much as fits, with its NUL. */
    putText(text: string, at: number, room: number): void {
        const { written } = encoder.encodeInto(text, this.bytes(at, room - 1));
        this.bytes(at, room)[written] = 0;
    }
}
