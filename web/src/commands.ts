// In the worker: carries out the element's commands on the run time, and tells it what they have led to.
import { MEASURE_KINDS, type Command, type FromWorker, type Note, type Point, type ToolButton } from './messages';
import { HIT, WAITING, type Memory, type Runtime } from './runtime';
import { Screenshot } from './screenshot';
import { BACKGROUND, SETTING_COUNT } from './settings';
import { Shapes } from './shapes';

export class Commands {
    runtime!: Runtime;
    /** Those that wait for the run time, the pack, a page or a screenshot. */
    queue: Command[] = [];
    isOpen = false;
    hasSize = false;
    screenshot: Screenshot | undefined;
    /** What the tools show may have changed. */
    isStale = true;
    readonly #shapes: Shapes;
    readonly #picks = new WeakMap<Command, number>();
    #screen = { width: 1, height: 1, ratio: 1, hasControls: true };
    /** A command is waiting on which later ones may depend. */
    #isWaiting = false;
    #buttons: ToolButton[] = [];
    #added: Note | undefined;
    #lastCamera = '';
    #screenshotId = 0;

    constructor(
        private memory: Memory,
        private post: (message: FromWorker) => void,
    ) {
        this.#shapes = new Shapes(memory);
    }

    #point(at: number, index = 0): Point {
        return [...this.memory.doubles(at + 24 * index, 3)] as Point;
    }

    #settings(): number[] {
        return [...this.memory.doubles(this.runtime.settings(), SETTING_COUNT)];
    }

    imports(): WebAssembly.ModuleImports {
        const { memory } = this;
        return {
            drawShape: this.#shapes.draw.bind(this.#shapes),
            addButton: (command: number, label: number, key: number, row: number, isOn: number) =>
                this.#buttons.push({
                    command,
                    label: memory.text(label),
                    key: String.fromCharCode(key),
                    row,
                    isOn: Boolean(isOn),
                }),
            addNote: (at: number, ortho: number, asset: number, kind: number, count: number, measured: number) => {
                const view = { eye: this.#point(at, 1), target: this.#point(at, 2), orthographic: Boolean(ortho) };
                const points = Array.from({ length: count }, (_, i) => this.#point(measured, i));
                this.#added = { title: '', text: '', position: this.#point(at), asset: memory.text(asset), view };
                if (count) this.#added.measure = { kind: MEASURE_KINDS[kind] ?? 'path', points };
            },
            describeTool: (readout: number, openNote: number, request: number) => {
                const tools = { buttons: this.#buttons, readout: memory.text(readout), openNote, request };
                this.post({ type: 'tools', tools, added: this.#added, settings: this.#settings() });
                this.#buttons = [];
                this.#added = undefined;
            },
        };
    }

    obeyAll(overlay: OffscreenCanvas): void {
        this.#isWaiting = false;
        this.queue = this.queue.filter(command => {
            const isDone = !this.screenshot && this.#obey(command);
            this.isStale ||= isDone;
            return !isDone;
        });
        if (!this.isOpen || !this.isStale || this.screenshot) return;
        this.isStale = false;
        const { runtime } = this;
        const isHome = Boolean(runtime.getCamera());
        const camera = { eye: this.#point(runtime.numbers()), target: this.#point(runtime.numbers(), 1) };
        const text = JSON.stringify([camera, isHome]);
        if (text !== this.#lastCamera) this.post({ type: 'camera', camera, isHome });
        this.#lastCamera = text;
        runtime.describe();
        // Setting a size clears it, and with no shapes it takes no memory.
        const { width, height, ratio, hasControls } = this.#screen;
        overlay.width = 1;
        this.#shapes.target(
            () => (overlay.width > 1 ? overlay : Object.assign(overlay, { width, height })).getContext('2d'),
            ratio,
        );
        if (hasControls) runtime.drawShapes(1);
    }

    /** Call it straight after each step. */
    followScreenshot(canvas: OffscreenCanvas): void {
        const { screenshot } = this;
        if (!screenshot?.follow(canvas)) return;
        this.screenshot = undefined;
        this.#shapes.target(
            () => screenshot.context,
            (this.#screen.ratio * screenshot.picture.height) / this.#screen.height,
        );
        this.runtime.drawShapes(1);
        const id = this.#screenshotId;
        void screenshot
            .finish(this.#settings()[BACKGROUND] ?? NaN)
            .then(value => this.post({ type: 'answer', id, value }));
    }

    /** False if it has to wait. */
    #obey(command: Command): boolean {
        const { runtime } = this;
        if (command.type === 'resize') {
            this.#screen = command;
            runtime.resize(command.width, command.height, command.ratio, ...command.margins);
            this.hasSize = true;
        } else if (command.type === 'set') {
            command.values.forEach((value, i) => runtime.set(command.first + i, value));
        } else if (!this.isOpen) {
            return ['drag', 'zoom', 'focus', 'click', 'key'].includes(command.type);
        } else if (command.type === 'drag') {
            runtime.drag(command.kind, command.x, command.y, command.dx, command.dy);
        } else if (command.type === 'zoom') {
            runtime.zoom(command.x, command.y, command.factor);
        } else if (command.type === 'focus') {
            return runtime.focus(command.x, command.y) !== WAITING;
        } else if (command.type === 'pick' || command.type === 'click') {
            return this.#pick(command);
        } else if (command.type === 'camera' && command.camera) {
            this.memory.doubles(runtime.numbers(), 6).set([...command.camera.eye, ...command.camera.target]);
            runtime.setCamera();
        } else if (command.type === 'camera') {
            runtime.home();
        } else if (command.type === 'notes') {
            return this.#setNotes(command.notes);
        } else if (command.type === 'screenshot') {
            this.#screenshotId = command.id;
            this.screenshot = new Screenshot(runtime, new OffscreenCanvas(command.width, command.height));
        } else if (command.type !== 'visible') {
            if (this.#isWaiting) return false;
            runtime[command.type](command.value);
        }
        return true;
    }

    /** Each takes its ray at once, and they end in order. */
    #pick(command: Extract<Command, { type: 'pick' | 'click' }>): boolean {
        const { runtime } = this;
        const isClick = Number(command.type === 'click');
        const pick = this.#picks.get(command) ?? runtime.beginPick(command.x, command.y, isClick);
        this.#picks.set(command, pick);
        const result = this.#isWaiting ? WAITING : runtime.pick(pick, isClick);
        this.#isWaiting = result === WAITING;
        if (command.type === 'pick' && !this.#isWaiting)
            this.post({
                type: 'answer',
                id: command.id,
                value: result === HIT ? this.#point(runtime.numbers()) : null,
            });
        return !this.#isWaiting;
    }

    #setNotes(notes: Note[]): boolean {
        const { runtime, memory } = this;
        this.#isWaiting ||= !runtime.clearNotes();
        if (this.#isWaiting) return false;
        const complete = ([x, y, z = 0]: number[]): Point => [Number(x), Number(y), z];
        for (const { position, view, asset = '', measure } of notes) {
            const room = 3 * asset.length + 1;
            const name = runtime.allocate(room);
            memory.putText(asset, name, room);
            memory
                .doubles(runtime.numbers(), 9)
                .set([position, view?.eye ?? position, view?.target ?? position].flatMap(complete));
            runtime.addNote(
                name,
                Number(view?.orthographic ?? 0),
                Math.max(MEASURE_KINDS.indexOf(measure?.kind ?? 'path'), 0),
            );
            for (const point of measure?.points ?? []) runtime.addNotePoint(...complete(point));
        }
        return true;
    }
}
