// What the element and its worker say to each other.

export type Point = [x: number, y: number, z: number];

/** In the source's coordinates. An image is always seen squarely, and the eye's distance gives its scale. */
export interface Camera {
    eye: Point;
    target: Point;
}

/** `limited` is settled on as much as the budget holds. */
export type State = 'loading' | 'settled' | 'limited' | 'failed';

export interface PackInfo {
    isImage: boolean;
    triangles: number;
    low: Point;
    high: Point;
}

export interface AssetInfo {
    name: string;
    copyright: string;
    author: string;
}

// These two are in the order of frames.c's enums.
export const STATES: readonly State[] = ['loading', 'settled', 'limited', 'failed'];
export const FAILURES = [
    undefined,
    'missing',
    'network',
    'changed',
    'damaged',
    'truncated',
    'unsupported',
    'memory',
    'device',
] as const;

export type ProblemKind =
    NonNullable<(typeof FAILURES)[number]> | 'cors' | 'denied' | 'ranges' | 'file' | 'webgl' | 'code' | 'blocked';

export interface Problem {
    kind: ProblemKind;
    /** The run time's own sentence. */
    detail: string;
}

// As drag_kind.
export const ORBIT = 0;
export const LOOK = 1;
export const PAN = 2;

/** A pack's first request is for so many bytes. */
export const FIRST_BYTES = 128 * 1024;

/** Lengths on the screen are in the canvas's pixels. */
export type Command =
    | { type: 'resize'; width: number; height: number }
    | { type: 'light'; unlit: boolean; shadows: boolean }
    | { type: 'drag'; kind: number; dx: number; dy: number }
    | { type: 'zoom'; x: number; y: number; factor: number }
    | { type: 'focus'; x: number; y: number }
    | { type: 'pick'; id: number; x: number; y: number }
    | { type: 'camera'; camera: Camera | null }
    | { type: 'visible'; isVisible: boolean };

export interface Start {
    type: 'start';
    canvas: OffscreenCanvas;
    url: string;
    budget: number;
    isExact: boolean;
    screenPixels: number;
    isDense: boolean;
}

/** The page asks for the first bytes, since it can do so sooner. */
export type FirstReply =
    | { type: 'head'; status: number; headers: [string, string][] }
    | { type: 'body'; bytes: Uint8Array }
    | { type: 'end' };

export type ToWorker = Start | { type: 'code'; bytes: ArrayBuffer } | FirstReply | Command;

export type FromWorker =
    | { type: 'opened'; info: PackInfo }
    | { type: 'assets'; assets: AssetInfo[] }
    | { type: 'status'; state: State; progress: number; problem?: Problem; isFinal: boolean }
    | { type: 'camera'; camera: Camera; isHome: boolean }
    | { type: 'picked'; id: number; point: Point | null }
    | { type: 'drew'; triangles: number; milliseconds: number }
    | { type: 'ignoresRanges' }
    | { type: 'stopFirst' }
    | { type: 'needsAllCodecs' }
    | { type: 'lost' };

/** Chromium sends a URL's range requests one at a time, unless they bypass its cache. */
export function fetchRange(url: string, offset: number, end: number, signal?: AbortSignal): Promise<Response> {
    return fetch(url, {
        headers: { Range: `bytes=${offset}-${end - 1}` },
        cache: 'no-store',
        signal: signal ?? null,
    });
}
