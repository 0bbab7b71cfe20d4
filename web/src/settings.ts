// Reads and writes the values of attributes, and chooses a budget where there is none.
import type { Camera, Point } from './messages';

const MIB = 2 ** 20;

/** Bytes, or with K, M or G as powers of 1024. */
export function parseBytes(text: string | null): number | undefined {
    const [, digits, unit = ''] = /^\s*(\d+(?:\.\d+)?)\s*([KMG]?)(?:i?B)?\s*$/i.exec(text ?? '') ?? [];
    return Number(digits) * 1024 ** (unit ? 'KMG'.indexOf(unit.toUpperCase()) + 1 : 0) || undefined;
}

function parseNumbers(text: string): number[] {
    return text.split(',').map(part => (part.trim() ? Number(part) : NaN));
}

export function parseCamera(text: string | null): Camera | null {
    const numbers = parseNumbers(text ?? '');
    if (numbers.length !== 6 || !numbers.every(Number.isFinite)) return null;
    return { eye: numbers.slice(0, 3) as Point, target: numbers.slice(3) as Point };
}

/** To a millionth of the distance, which is under a pixel, also at map coordinates and from straight above. */
export function formatCamera({ eye, target }: Camera): string {
    const distance = Math.hypot(eye[0] - target[0], eye[1] - target[1], eye[2] - target[2]);
    const places = Math.min(Math.max(Math.ceil(6 - Math.log10(distance)), 0), 20);
    return [...eye, ...target].map(value => Number(value.toFixed(places))).join();
}

/** An attribute that stands for some of the scene's settings, which are numbers, with NaN for a default. */
interface Setting {
    first: number;
    parse(text: string): number[];
    /** Empty for the default. */
    format(values: number[]): string;
}

export const DIRECTIONS = ['x', 'y', 'z', '-x', '-y', '-z'];

// As scene_setting.
export const BACKGROUND = 4;
export const UP = 5;
export const UNIT = 6;
export const SETTING_COUNT = 16;

function choice(first: number, words: string[]): Setting {
    return {
        first,
        parse: text => [words.includes(text) ? words.indexOf(text) : NaN],
        format: ([value = NaN]) => words[value] ?? '',
    };
}

function numbers(first: number, count: number): Setting {
    return {
        first,
        parse: text => [...parseNumbers(text), NaN].slice(0, count),
        format: ([value = NaN, ...rest]) => (isNaN(value) ? '' : [value, ...rest].slice(0, count).join()),
    };
}

export const SETTINGS: Record<string, Setting> = {
    shade: choice(0, ['unlit', 'lit']),
    colors: choice(1, ['off', 'on']),
    shadows: choice(2, ['off', 'on']),
    ortho: choice(3, ['off', 'on']),
    background: {
        first: BACKGROUND,
        parse: text => [parseInt(/^#?([\da-f]{6})$/i.exec(text)?.[1] ?? '', 16)],
        format: ([color = NaN]) => (isNaN(color) ? '' : color.toString(16).padStart(6, '0')),
    },
    up: choice(UP, DIRECTIONS),
    image: numbers(7, 1),
    light: numbers(8, 2),
    section: {
        first: 10,
        parse: text => DIRECTIONS.map(axis => parseFloat(`,${text}`.split(`,${axis}=`)[1] ?? '')),
        format: values =>
            DIRECTIONS.flatMap((axis, i) => (isNaN(values[i] ?? NaN) ? [] : `${axis}=${values[i] ?? 0}`)).join(),
    },
};

/** The most for one viewer's pages. Browsers tell little of a device, and end a phone's page that takes too much. */
export function suitableBudget(viewers: number): number {
    const gibibytes = (navigator as { deviceMemory?: number }).deviceMemory ?? 4;
    const isHandheld = matchMedia('(pointer: coarse)').matches;
    const mebibytes = Math.min(gibibytes * (isHandheld ? 40 : 96), isHandheld ? 256 : 512);
    return Math.max(mebibytes / Math.ceil(viewers / 2), 64) * MIB;
}
