// The <weir-viewer> element: its attributes, its events, and the life of its session. docs/browser.md is its manual.
import { Address } from './address';
import { Gestures } from './gestures';
import type { AssetInfo, Camera, Command, FromWorker, PackInfo, Point, Problem, State } from './messages';
import { Overlay } from './overlay';
import { Session } from './session';
import { parseBytes, parseCamera, suitableBudget } from './settings';

export type { AssetInfo, Camera, PackInfo, Point, Problem, ProblemKind, State } from './messages';

export interface WeirViewerEventMap extends HTMLElementEventMap {
    /** The pack's header has come, so `info` is set. */
    open: CustomEvent<PackInfo>;
    statechange: CustomEvent<State>;
    camerachange: CustomEvent<Camera>;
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
    static readonly observedAttributes = ['src', 'budget', 'camera', 'shade', 'shadows', 'label'];

    declare addEventListener: (<K extends keyof WeirViewerEventMap>(
        type: K,
        listener: (event: WeirViewerEventMap[K]) => unknown,
        options?: boolean | AddEventListenerOptions,
    ) => void) &
        HTMLElement['addEventListener'];

    readonly #overlay = new Overlay(this.attachShadow({ mode: 'open' }));
    readonly #sizes = new ResizeObserver(entries => this.#resize(entries[0]));
    readonly #sight = new IntersectionObserver(entries => this.#see(entries.at(-1)?.isIntersecting ?? false));
    readonly #picks = new Map<number, (point: Point | null) => void>();
    #session: Session | undefined;
    #address: Address | undefined;
    #retry: ReturnType<typeof setTimeout> | undefined;
    #isDue = false; // to start, once it is in view
    #isVisible = false;
    #size: Command | undefined;
    #ratio = 1;
    #lastPick = 0;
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

    /** The point of the model at a place in the element, in CSS pixels from its top left corner; or `null`. */
    pick(x: number, y: number): Promise<Point | null> {
        return new Promise(resolve => {
            if (!this.#session) {
                resolve(null);
                return;
            }
            this.#picks.set(++this.#lastPick, resolve);
            this.#session.send({ type: 'pick', id: this.#lastPick, x: x * this.#ratio, y: y * this.#ratio });
        });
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
        if (name === 'camera') {
            this.camera = parseCamera(value);
        } else if (name === 'label') {
            this.#overlay.showCaption(value, this.#assets);
        } else if (before !== value && (name === 'shade' || name === 'shadows')) {
            this.#sendLight();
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

    #sendLight(): void {
        this.#command({
            type: 'light',
            unlit: this.getAttribute('shade') === 'unlit',
            shadows: this.getAttribute('shadows') !== 'off',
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
        this.#command((this.#size = { type: 'resize', ...size }));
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
        this.#hasPicture = false;
        this.#session = new Session(
            {
                canvas: this.#overlay.replaceCanvas(),
                url: url.href,
                hasAllCodecs: this.#hasAllCodecs,
                screenPixels,
                budget: budget ?? suitableBudget(connected.size),
                isExact: Boolean(budget),
                isDense: devicePixelRatio >= 2,
            },
            message => this.#hear(message),
        );
        this.#sendLight();
        if (this.#size) this.#session.send(this.#size);
        if (!this.#isHome) this.#session.send({ type: 'camera', camera: this.#camera });
    }

    #stop(): void {
        clearTimeout(this.#retry);
        this.#session?.end();
        this.#session = undefined;
        this.#isDue = false;
        this.#endPicks();
    }

    #endPicks(): void {
        this.#picks.forEach(resolve => resolve(null));
        this.#picks.clear();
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
        if (isFinal) this.#endPicks();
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
                this.#address?.keep(message.isHome ? null : message.camera);
                this.#emit('camerachange', this.camera);
                break;
            case 'picked':
                this.#picks.get(message.id)?.(message.point);
                this.#picks.delete(message.id);
                break;
            case 'drew':
                this.#hasPicture = true;
                this.#emit('picture', { triangles: message.triangles, milliseconds: message.milliseconds });
                break;
            case 'ignoresRanges':
                if (this.#state !== 'failed')
                    overlay.showProblem({ kind: 'ranges', detail: '' }, true, 'Close', () => overlay.hideProblem());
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
