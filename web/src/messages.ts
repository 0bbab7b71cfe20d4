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

export const MEASURE_KINDS = ['distance', 'path', 'area'] as const;

/** Its points are in the source's coordinates, which for a georeferenced image are its map's. */
export interface Note {
    title?: string;
    text?: string;
    position: Point;
    asset?: string;
    view?: Camera & { orthographic?: boolean };
    measure?: { kind: (typeof MEASURE_KINDS)[number]; points: Point[] };
}

export interface ToolButton {
    command: number;
    label: string;
    key: string;
    /** 0 for the main one. */
    row: number;
    isOn: boolean;
}

export interface Tools {
    buttons: ToolButton[];
    /** Lines of a name, a tab and a value, or of a hint. */
    readout: string;
    /** -1 for none. */
    openNote: number;
    request: number;
}

// As note_request.
export const [ADD_NOTE, EDIT_NOTE, DELETE_NOTE] = [1, 2, 3];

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
    | NonNullable<(typeof FAILURES)[number]>
    | 'cors'
    | 'denied'
    | 'ranges'
    | 'file'
    | 'webgl'
    | 'code'
    | 'blocked'
    | 'notes'
    | 'marks';

export interface Problem {
    kind: ProblemKind;
    /** The run time's own sentence. */
    detail: string;
}

// As drag_kind.
export const PRIMARY = 0;
export const LOOK = 1;
export const PAN = 2;
export const ORBIT = 3;

/** A pack's first request is for so many bytes. */
export const FIRST_BYTES = 128 * 1024;

/** Lengths on the screen are in the canvas's pixels. */
export type Command =
    | {
          type: 'resize';
          width: number;
          height: number;
          ratio: number;
          hasControls: boolean;
          margins: [sides: number, top: number, bottom: number];
      }
    | { type: 'set'; first: number; values: number[] }
    | { type: 'drag'; kind: number; x: number; y: number; dx: number; dy: number }
    | { type: 'click'; x: number; y: number }
    | { type: 'command' | 'key' | 'openNote'; value: number }
    | { type: 'notes'; notes: Note[] }
    | { type: 'screenshot'; id: number; width: number; height: number }
    | { type: 'zoom'; x: number; y: number; factor: number }
    | { type: 'focus'; x: number; y: number }
    | { type: 'pick'; id: number; x: number; y: number }
    | { type: 'camera'; camera: Camera | null }
    | { type: 'visible'; isVisible: boolean };

export interface Start {
    type: 'start';
    canvas: OffscreenCanvas;
    /** For the shapes over the picture. */
    overlay: OffscreenCanvas;
    url: string;
    /** Empty if there are none. */
    marksUrl: string;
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
    | { type: 'answer'; id: number; value: Point | Blob | null }
    | { type: 'tools'; tools: Tools; added: Note | undefined; settings: number[] }
    | { type: 'drew'; triangles: number; milliseconds: number }
    | { type: 'warning'; problem: Problem }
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
