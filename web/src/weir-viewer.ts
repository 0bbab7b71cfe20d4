// The <weir-viewer> element: its attributes, its events, and the life of its session. docs/browser.md is its manual.
import { Address } from './address';
import { Gestures } from './gestures';
import {
    DELETE_NOTE,
    type AssetInfo,
    type Camera,
    type Command,
    type FromWorker,
    type PackInfo,
    type Point,
    type Problem,
    type State,
} from './messages';
import { download, fetchNotes, keptSetting, withSettings, type NotesFile } from './notes';
import { Overlay } from './overlay';
import { Session } from './session';
import {
    BACKGROUND,
    formatCamera,
    parseBytes,
    parseCamera,
    SETTING_COUNT,
    SETTINGS,
    suitableBudget,
    UNIT,
    UP,
} from './settings';
import { Toolbar } from './toolbar';

export type { AssetInfo, Camera, Note, PackInfo, Point, Problem, ProblemKind, State } from './messages';
export type { NotesFile } from './notes';

export interface WeirViewerEventMap extends HTMLElementEventMap {
    /** The pack's header has come, so `info` is set. */
    open: CustomEvent<PackInfo>;
    statechange: CustomEvent<State>;
    camerachange: CustomEvent<Camera>;
    /** The user has added, edited or deleted a note. */
    noteschange: CustomEvent<NotesFile>;
    /** The device has finished a picture. */
    picture: CustomEvent<{ triangles: number; milliseconds: number }>;
}

/** A context that is lost so often within a minute is given up. */
const MOST_LOSSES = 5;
const RETRY_MILLISECONDS = 4000;

const connected = new Set<WeirViewer>();

/** So that a server which renders pages can import this too. */
const Base = typeof HTMLElement === 'undefined' ? (Object as unknown as typeof HTMLElement) : HTMLElement;

export class WeirViewer extends Base {
    static readonly observedAttributes = [
        'src',
        'budget',
        'marks',
        'notes',
        'camera',
        'controls',
        'label',
        ...Object.keys(SETTINGS),
    ];

    declare addEventListener: (<K extends keyof WeirViewerEventMap>(
        type: K,
        listener: (event: WeirViewerEventMap[K]) => unknown,
        options?: boolean | AddEventListenerOptions,
    ) => void) &
        HTMLElement['addEventListener'];

    readonly #overlay = new Overlay(this.attachShadow({ mode: 'open' }));
    readonly #sizes = new ResizeObserver(entries => this.#resize(entries[0]));
    readonly #sight = new IntersectionObserver(entries => this.#see(entries.at(-1)?.isIntersecting ?? false));
    readonly #toolbar = new Toolbar(
        this.#overlay,
        value => this.#command({ type: 'command', value }),
        () => this.#noteEdit(),
    );
    readonly #questions = new Map<number, (value: never) => void>();
    #session: Session | undefined;
    #address: Address | undefined;
    #retry: ReturnType<typeof setTimeout> | undefined;
    #isDue = false; // to start, once it is in view
    #isVisible = false;
    #size: { width: number; height: number } | undefined;
    #settings = Array<number>(SETTING_COUNT).fill(NaN);
    #notes: NotesFile = { notes: [] };
    #ratio = 1;
    #lastQuestion = 0;
    #losses: number[] = [];
    #hasAllCodecs = false;
    #hasPicture = false;
    #state: State = 'loading';
    #problem: Problem | null = null;
    #info: PackInfo | null = null;
    #assets: AssetInfo[] = [];
    #camera: Camera | null = null;
    #isHome = true;

    constructor() {
        super();
        const overlay = this.#overlay;
        const gestures = new Gestures(overlay.part('surface'), {
            send: command => this.#session?.send(command),
            ratio: () => this.#ratio,
            home: () => this.home(),
            toggleFullScreen: () => this.toggleFullScreen(),
        });
        overlay.part('in').onclick = () => gestures.zoom(2);
        overlay.part('out').onclick = () => gestures.zoom(-2);
        overlay.part('home').onclick = () => this.home();
        overlay.part('full').onclick = () => this.toggleFullScreen();
        overlay.part('shot').onclick = () =>
            void this.screenshot().then(blob => blob && download(blob, 'screenshot.png'));
        overlay.part('save').onclick = () => {
            download(
                new Blob([JSON.stringify(this.notesFile, null, 2)]),
                this.getAttribute('notes')?.split(/[?#]/)[0]?.split('/').pop() ?? 'notes.json',
            );
            overlay.part('save').hidden = true;
        };
        // A script may have set these before the element was defined.
        for (const key of ['src', 'camera'] as const) {
            const early = Object.getOwnPropertyDescriptor(this, key);
            if (early && Reflect.deleteProperty(this, key)) Reflect.set(this, key, early.value);
        }
    }

    /** The pack's address. */
    get src(): string {
        return this.getAttribute('src') ?? '';
    }

    set src(address: string) {
        this.setAttribute('src', address);
    }

    get state(): State {
        return this.#state;
    }

    /** Why the state is `failed`. */
    get problem(): Problem | null {
        return this.#problem;
    }

    get info(): PackInfo | null {
        return this.#info;
    }

    /** Their names and credits, which are the source's text. Empty until the catalog has come. */
    get assets(): readonly AssetInfo[] {
        return this.#assets;
    }

    /** `null` until the pack has opened. Setting that shows the whole model. */
    get camera(): Camera | null {
        return structuredClone(this.#camera);
    }

    set camera(camera: Camera | null) {
        this.#isHome = !camera;
        this.#camera = camera ? { eye: [...camera.eye], target: [...camera.target] } : this.#camera;
        this.#command({ type: 'camera', camera: camera && this.#camera });
    }

    home(): void {
        this.camera = null;
    }

    /** The source's point at a place in the element, in CSS pixels from its top left corner; or `null`. */
    pick(x: number, y: number): Promise<Point | null> {
        return this.#ask({ type: 'pick', id: ++this.#lastQuestion, x: x * this.#ratio, y: y * this.#ratio });
    }

    /** A PNG at full detail, by default twice the element's size; or `null` if the browser cannot make it. */
    screenshot(width = 2 * this.clientWidth, height = 2 * this.clientHeight): Promise<Blob | null> {
        return this.#ask({ type: 'screenshot', id: ++this.#lastQuestion, width, height });
    }

    #ask<Answer>(question: Extract<Command, { id: number }>): Promise<Answer | null> {
        return new Promise(resolve => {
            if (this.#session) this.#questions.set(question.id, resolve);
            else resolve(null);
            this.#session?.send(question);
        });
    }

    /** A copy of the notes, with the up axis and the unit, as their file has them. */
    get notesFile(): NotesFile {
        return structuredClone(withSettings(this.#notes, this.#settings));
    }

    set notesFile(file: NotesFile) {
        this.#notes = structuredClone(file);
        for (const setting of this.getAttribute('up') ? [UNIT] : [UNIT, UP]) this.#set(setting, [NaN]);
        this.#sendNotes();
    }

    /** Goes to a note's view, and shows its text. They count from 0. */
    openNote(index: number): void {
        this.#command({ type: 'openNote', value: index });
    }

    toggleFullScreen(): void {
        if (document.fullscreenEnabled)
            (this.matches(':fullscreen') ? document.exitFullscreen() : this.requestFullscreen()).catch(
                () => undefined,
            );
    }

    /** Loads the pack again, and keeps the view. */
    reload(): void {
        this.#stop();
        this.#setState('loading');
        this.#isDue = true;
        // Attributes that change together start one session.
        queueMicrotask(() => this.#startIfDue());
    }

    connectedCallback(): void {
        connected.add(this);
        if (this.hasAttribute('address')) this.#address = new Address(this);
        try {
            this.#sizes.observe(this, { box: 'device-pixel-content-box' });
        } catch {
            this.#sizes.observe(this); // Safari
        }
        this.#sight.observe(this);
        this.reload();
    }

    disconnectedCallback(): void {
        connected.delete(this);
        this.#address?.end();
        this.#address = undefined;
        this.#sizes.disconnect();
        this.#sight.disconnect();
        this.#isVisible = false;
        this.#stop();
    }

    attributeChangedCallback(name: string, before: string | null, value: string | null): void {
        const setting = SETTINGS[name];
        if (name === 'camera') {
            this.camera = parseCamera(value);
        } else if (name === 'label') {
            this.#overlay.showCaption(value, this.#assets);
        } else if (setting) {
            this.#set(setting.first, setting.parse(value ?? ''));
        } else if (name === 'controls') {
            this.#sendSize();
        } else if (name === 'notes') {
            void this.#loadNotes(value);
        } else if (before !== value && connected.has(this)) {
            if (name === 'src') this.#forgetPack();
            this.reload();
        }
    }

    #forgetPack(): void {
        this.#info = null;
        this.#assets = [];
        this.#hasAllCodecs = false;
        this.#camera = parseCamera(this.getAttribute('camera'));
        this.#isHome = !this.#camera;
        this.#overlay.showCaption(this.getAttribute('label'), []);
    }

    /** The state is `loading` at once, so that a script which waits for the result does not see the last one. */
    #command(command: Command): void {
        this.#session?.send(command);
        if (this.#session && this.#state !== 'failed') this.#setState('loading');
    }

    /** The notes' file has the defaults of some. */
    #set(first: number, given: number[]): void {
        const values = given.map((value, i) => (isNaN(value) ? keptSetting(this.#notes, first + i) : value));
        if (values.every((value, i) => Object.is(value, this.#settings[first + i]))) return;
        this.#settings.splice(first, values.length, ...values);
        this.#command({ type: 'set', first, values });
    }

    async #loadNotes(url: string | null): Promise<void> {
        try {
            const file = url ? await fetchNotes(url) : { notes: [] };
            if (url === this.getAttribute('notes')) this.notesFile = file;
        } catch (error) {
            if (this.#state !== 'failed' && location.protocol !== 'file:')
                this.#overlay.showWarning({ kind: 'notes', detail: String(error) });
        }
    }

    #sendNotes(): void {
        this.#session?.send({ type: 'notes', notes: this.#notes.notes });
    }

    #noteEdit(): void {
        this.#overlay.part('save').hidden = false;
        this.#emit('noteschange', this.notesFile);
    }

    #followTools({ tools, added, settings }: Extract<FromWorker, { type: 'tools' }>): void {
        const { notes } = this.#notes;
        const isDeleted = tools.request === DELETE_NOTE;
        if (added) notes.push(added);
        if (isDeleted) {
            notes.splice(tools.openNote, 1);
            this.#sendNotes();
        }
        const note = isDeleted ? undefined : notes[tools.openNote];
        this.#toolbar.show(tools, note, Boolean(tools.request && note));
        for (const [key, setting] of Object.entries(SETTINGS)) {
            const text = setting.format(settings.slice(setting.first));
            if (text !== setting.format(this.#settings.slice(setting.first))) this.#address?.keep({ [key]: text });
        }
        this.#settings = settings;
        const color = SETTINGS.background?.format(settings.slice(BACKGROUND));
        this.#overlay.part('surface').style.background = color ? `#${color}` : '';
        if (added ?? isDeleted) this.#noteEdit();
    }

    /** The margins are what style.css gives the controls. */
    #sendSize(): void {
        if (!this.#size) return;
        const hasControls = this.getAttribute('controls') !== 'off';
        const margins: [number, number, number] =
            this.#size.width >= 560 * this.#ratio ? [60, 56, 60] : [0, 56, 116];
        this.#command({
            type: 'resize',
            ...this.#size,
            ratio: this.#ratio,
            hasControls,
            margins: hasControls ? margins : [0, 0, 0],
        });
    }

    #resize(entry: ResizeObserverEntry | undefined): void {
        if (!entry?.contentRect.width || !entry.contentRect.height) return;
        const { width, height } = entry.contentRect;
        // The exact size is not scaled where a pixel ratio is only emulated.
        const exact = (entry.devicePixelContentBoxSize as readonly ResizeObserverSize[] | undefined)?.[0];
        const isExact = exact && Math.abs(exact.inlineSize - width * devicePixelRatio) < 2;
        const size = isExact
            ? { width: exact.inlineSize, height: exact.blockSize }
            : { width: Math.ceil(width * devicePixelRatio), height: Math.ceil(height * devicePixelRatio) };
        this.#ratio = size.width / width;
        this.#size = size;
        this.#sendSize();
    }

    #see(isVisible: boolean): void {
        this.#isVisible = isVisible;
        this.#session?.send({ type: 'visible', isVisible });
        this.#startIfDue();
    }

    #startIfDue(): void {
        if (!this.#isDue || !this.src || !(this.#isVisible || this.#address)) return;
        this.#isDue = false;
        const url = URL.canParse(this.src, document.baseURI) ? new URL(this.src, document.baseURI) : undefined;
        if (!url || url.protocol === 'file:' || typeof OffscreenCanvas === 'undefined') {
            this.#fail({ kind: url ? (url.protocol === 'file:' ? 'file' : 'webgl') : 'missing', detail: '' }, true);
            return;
        }
        const budget = parseBytes(this.getAttribute('budget'));
        const screenPixels =
            Math.max(screen.width * screen.height, innerWidth * innerHeight) * devicePixelRatio ** 2;
        const marks = this.getAttribute('marks');
        this.#hasPicture = false;
        this.#session = new Session(
            {
                canvases: this.#overlay.replaceCanvases(),
                url: url.href,
                marksUrl: marks ? new URL(marks, document.baseURI).href : '',
                hasAllCodecs: this.#hasAllCodecs || Boolean(marks),
                screenPixels,
                budget: budget ?? suitableBudget(connected.size),
                isExact: Boolean(budget),
                isDense: devicePixelRatio >= 2,
            },
            message => this.#hear(message),
        );
        this.#session.send({ type: 'set', first: 0, values: this.#settings });
        this.#sendSize();
        if (this.#notes.notes.length) this.#sendNotes();
        if (!this.#isHome) this.#session.send({ type: 'camera', camera: this.#camera });
    }

    #stop(): void {
        clearTimeout(this.#retry);
        this.#session?.end();
        this.#session = undefined;
        this.#isDue = false;
        this.#endQuestions();
    }

    #endQuestions(): void {
        this.#questions.forEach(resolve => resolve(null as never));
        this.#questions.clear();
    }

    #emit(type: keyof WeirViewerEventMap, detail: unknown): void {
        this.dispatchEvent(new CustomEvent(type, { detail }));
    }

    #setState(state: State, problem: Problem | null = null): void {
        if (this.#problem && !problem) this.#overlay.hideProblem();
        this.#problem = problem;
        if (state === this.#state && this.hasAttribute('state')) return;
        this.setAttribute('state', (this.#state = state));
        this.#emit('statechange', state);
    }

    /** After a failure that is not final, the run time goes on trying by itself. */
    #fail(problem: Problem, isFinal: boolean): void {
        const mayPass = problem.kind === 'network';
        const isHopeless = problem.kind === 'file' || problem.kind === 'webgl';
        this.#overlay.showProblem(problem, this.#hasPicture, mayPass || isHopeless ? '' : 'Reload', () =>
            this.reload(),
        );
        if (isFinal) this.#endQuestions();
        if (isFinal && mayPass) this.#retry = setTimeout(() => this.reload(), RETRY_MILLISECONDS);
        this.#setState('failed', problem);
    }

    #recoverContext(): void {
        const MINUTE = 60000;
        this.#losses = [...this.#losses.filter(time => time > Date.now() - MINUTE), Date.now()];
        if (this.#losses.length < MOST_LOSSES) {
            this.reload();
        } else {
            this.#hasPicture = false;
            this.#fail({ kind: 'device', detail: 'The WebGL context is lost again and again.' }, true);
        }
    }

    #hear(message: FromWorker): void {
        const overlay = this.#overlay;
        switch (message.type) {
            case 'status':
                overlay.showProgress(message.progress);
                if (message.problem) this.#fail(message.problem, message.isFinal);
                else this.#setState(message.state);
                break;
            case 'opened':
                overlay.part('buttons').hidden = false;
                this.#emit('open', (this.#info = message.info));
                break;
            case 'assets':
                overlay.showCaption(this.getAttribute('label'), (this.#assets = message.assets));
                break;
            case 'camera':
                this.#camera = message.camera;
                this.#isHome = message.isHome;
                this.#address?.keep({ camera: message.isHome ? '' : formatCamera(message.camera) });
                this.#emit('camerachange', this.camera);
                break;
            case 'answer':
                this.#questions.get(message.id)?.(message.value as never);
                this.#questions.delete(message.id);
                break;
            case 'tools':
                this.#followTools(message);
                break;
            case 'drew':
                this.#hasPicture = true;
                this.#emit('picture', { triangles: message.triangles, milliseconds: message.milliseconds });
                break;
            case 'warning':
                if (this.#state !== 'failed') overlay.showWarning(message.problem);
                break;
            case 'needsAllCodecs':
                this.#hasAllCodecs = true;
                this.reload();
                break;
            case 'lost':
                this.#recoverContext();
                break;
            case 'stopFirst':
                break;
        }
    }
}

declare global {
    interface HTMLElementTagNameMap {
        'weir-viewer': WeirViewer;
    }
}

if (typeof customElements !== 'undefined' && !customElements.get('weir-viewer'))
    customElements.define('weir-viewer', WeirViewer);
