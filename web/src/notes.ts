// A viewer's file of notes, as docs/notes.md gives it. A page cannot write to its server, so changes are downloaded.
import type { Note } from './messages';
import { DIRECTIONS, UNIT, UP } from './settings';

export interface NotesFile {
    up?: string | undefined;
    metres_per_unit?: number | undefined;
    notes: Note[];
}

function isPoint(value: unknown): boolean {
    return Array.isArray(value) && value.length > 1 && value.every(Number.isFinite);
}

function isSound({ position, view, measure }: Partial<Note>): boolean {
    return (
        isPoint(position) &&
        (!view || [view.eye, view.target].every(isPoint)) &&
        (!measure || (Array.isArray(measure.points) && measure.points.every(isPoint)))
    );
}

/** One that is missing has no notes. */
export async function fetchNotes(url: string): Promise<NotesFile> {
    const response = await fetch(url, { cache: 'no-cache' });
    if (response.status === 404) return { notes: [] };
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const file = { notes: [], ...(JSON.parse((await response.text()) || '{}') as Partial<NotesFile>) };
    const unsound = file.notes.findIndex(note => !isSound(note));
    if (unsound >= 0) throw new Error(`A point of note ${unsound + 1} is not [x, y, z].`);
    return file;
}

/** NaN unless the file has that setting. */
export function keptSetting(file: NotesFile, setting: number): number {
    if (setting === UP && file.up) return DIRECTIONS.indexOf(file.up.toLowerCase().replace('+', ''));
    return setting === UNIT ? Number(file.metres_per_unit) : NaN;
}

export function withSettings(file: NotesFile, settings: number[]): NotesFile {
    return { ...file, up: DIRECTIONS[settings[UP] ?? NaN], metres_per_unit: Number(settings[UNIT]) || undefined };
}

export function download(blob: Blob, name: string): void {
    const MINUTE = 60000;
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), MINUTE);
}
