// The tools' buttons, and the card with the open note and the readout. The run time says what they hold. A note's
// words are set as text, and never as markup.
import type { Note, ToolButton, Tools } from './messages';
import type { Overlay } from './overlay';

export class Toolbar {
    readonly #buttons = new Map<number, HTMLButtonElement>();
    #note: Note | undefined;

    constructor(
        private overlay: Overlay,
        private run: (command: number) => void,
        edited: () => void,
    ) {
        const editor = overlay.part('editor') as HTMLFormElement;
        editor.oninput = () => {
            Object.assign(this.#note ?? {}, Object.fromEntries(new FormData(editor)));
            edited();
        };
        editor.onsubmit = event => {
            event.preventDefault();
            this.#showNote(this.#note, false);
            overlay.part('surface').focus({ preventScroll: true });
        };
    }

    show({ buttons, readout }: Tools, note: Note | undefined, edits: boolean): void {
        for (const button of this.#buttons.values()) button.hidden = true;
        for (const button of buttons) this.#showButton(button);
        this.overlay.part('row').hidden = !buttons.some(button => button.row);
        this.overlay.part('tools').hidden = false;
        const lines = readout.split('\n').filter(Boolean);
        this.overlay.part('readout').replaceChildren(
            ...lines.flatMap(line =>
                line.split('\t').map((textContent, i, all) =>
                    Object.assign(document.createElement(i ? 'dd' : 'dt'), {
                        textContent,
                        className: all[1] ? '' : 'hint',
                    }),
                ),
            ),
        );
        if (note !== this.#note || edits) this.#showNote(note, edits);
        this.overlay.part('card').hidden = !note && !readout;
        if (edits) this.overlay.part('editor').querySelector('input')?.focus({ preventScroll: true });
    }

    /** A button lasts, so that it keeps the keyboard's focus. */
    #showButton({ command, label, key, row, isOn }: ToolButton): void {
        let button = this.#buttons.get(command);
        if (!button) {
            this.#buttons.set(command, (button = document.createElement('button')));
            button.onclick = () => this.run(command);
            button.style.order = String(command);
            if (key > ' ') button.title = `Key: ${key.toUpperCase()}`;
            this.overlay.part(row ? 'row' : 'bar').append(button);
        }
        Object.assign(button, { textContent: label, ariaPressed: String(isOn), hidden: false });
    }

    #showNote(note: Note | undefined, edits: boolean): void {
        const editor = this.overlay.part('editor');
        this.#note = note;
        editor.hidden = !edits;
        for (const key of ['title', 'text'] as const) {
            const words = note?.[key] ?? '';
            Object.assign(this.overlay.part(key), { textContent: words, hidden: edits || !words });
            Object.assign(editor.querySelector(`[name=${key}]`) ?? {}, { value: words });
        }
    }
}
