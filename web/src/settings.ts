// Reads the values of attributes, and chooses a budget where there is none.
import type { Camera, Point } from './messages';

const MIB = 2 ** 20;

/** Bytes, or with K, M or G as powers of 1024. */
export function parseBytes(text: string | null): number | undefined {
    const [, digits, unit = ''] = /^\s*(\d+(?:\.\d+)?)\s*([KMG]?)(?:i?B)?\s*$/i.exec(text ?? '') ?? [];
    return Number(digits) * 1024 ** (unit ? 'KMG'.indexOf(unit.toUpperCase()) + 1 : 0) || undefined;
}

export function parseCamera(text: string | null): Camera | null {
    const numbers = text?.split(',').map(part => (part.trim() ? Number(part) : NaN)) ?? [];
    if (numbers.length !== 6 || !numbers.every(Number.isFinite)) return null;
    return { eye: numbers.slice(0, 3) as Point, target: numbers.slice(3) as Point };
}

/** To a hundred-thousandth of the distance, which is under a pixel, also at map coordinates. */
export function formatCamera({ eye, target }: Camera): string {
    const distance = Math.hypot(eye[0] - target[0], eye[1] - target[1], eye[2] - target[2]);
    const places = Math.min(Math.max(Math.ceil(5 - Math.log10(distance)), 0), 20);
    return [...eye, ...target].map(value => Number(value.toFixed(places))).join();
}

/** The most for one viewer's pages. Browsers tell little of a device, and end a phone's page that takes too much. */
export function suitableBudget(viewers: number): number {
    const gibibytes = (navigator as { deviceMemory?: number }).deviceMemory ?? 4;
    const isHandheld = matchMedia('(pointer: coarse)').matches;
    const mebibytes = Math.min(gibibytes * (isHandheld ? 40 : 96), isHandheld ? 256 : 512);
    return Math.max(mebibytes / Math.ceil(viewers / 2), 64) * MIB;
}
