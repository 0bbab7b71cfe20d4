// Turns the mouse, touches and keys into commands. What those do to the camera is decided in C.
import { LOOK, ORBIT, PAN, PRIMARY, type Command } from './messages';

export interface GestureTarget {
    send(command: Command): void;
    /** The canvas's pixels to one of CSS's. */
    ratio(): number;
    home(): void;
    toggleFullScreen(): void;
}

interface Place {
    x: number;
    y: number;
}

const ZOOM_PER_PIXEL = 0.0016;
const ZOOM_PER_PINCHED_PIXEL = 0.01;
const PIXELS_PER_LINE = 32;
const KEY_STEP = 0.04; // of the height
const KEY_ZOOM = 0.8;
const DOUBLE_TAP = { milliseconds: 350, pixels: 24 };

/** A press that moves less than this is a click. */
const CLICK_PIXELS = 5;

const CONTROL_CODES: Record<string, string | undefined> = { Enter: '\r', Backspace: '\b', Escape: '\x1b' };

const ARROWS: Record<string, [number, number] | undefined> = {
    ArrowLeft: [1, 0],
    ArrowRight: [-1, 0],
    ArrowUp: [0, 1],
    ArrowDown: [0, -1],
};

export class Gestures {
    readonly #pointers = new Map<number, Place>();
    #kind = PRIMARY;
    #mayClick = false;
    #lastTap = { x: 0, y: 0, time: -Infinity };

    constructor(
        private surface: HTMLElement,
        private target: GestureTarget,
    ) {
        surface.onpointerdown = event => this.#press(event);
        surface.onpointermove = event => this.#move(event);
        surface.onpointerup = surface.onpointercancel = event => this.#release(event);
        surface.oncontextmenu = event => event.preventDefault();
        surface.onkeydown = event => this.#key(event);
        surface.addEventListener('wheel', event => this.#wheel(event), { passive: false });
    }

    /** About the middle. */
    zoom(steps: number): void {
        const half = this.target.ratio() / 2;
        this.target.send({
            type: 'zoom',
            x: this.surface.clientWidth * half,
            y: this.surface.clientHeight * half,
            factor: KEY_ZOOM ** steps,
        });
    }

    #place(event: MouseEvent): Place {
        const box = this.surface.getBoundingClientRect();
        const ratio = this.target.ratio();
        return {
            x: ((event.clientX - box.left) * ratio * this.surface.clientWidth) / box.width,
            y: ((event.clientY - box.top) * ratio * this.surface.clientHeight) / box.height,
        };
    }

    #press(event: PointerEvent): void {
        const place = this.#place(event);
        this.surface.setPointerCapture(event.pointerId);
        this.#pointers.set(event.pointerId, place);
        this.#kind = event.button || event.shiftKey ? PAN : event.altKey ? LOOK : PRIMARY;
        const isDouble =
            event.timeStamp < this.#lastTap.time + DOUBLE_TAP.milliseconds &&
            Math.hypot(place.x - this.#lastTap.x, place.y - this.#lastTap.y) <
                DOUBLE_TAP.pixels * this.target.ratio();
        const isAlone = this.#pointers.size === 1 && !event.button;
        this.#mayClick = isAlone && this.#kind === PRIMARY;
        if (isDouble && isAlone) this.target.send({ type: 'focus', ...place });
        this.#lastTap = { ...place, time: isAlone && !isDouble ? event.timeStamp : -Infinity };
    }

    #release(event: PointerEvent): void {
        const place = this.#pointers.get(event.pointerId);
        if (place && this.#mayClick && event.type === 'pointerup') this.target.send({ type: 'click', ...place });
        this.#pointers.delete(event.pointerId);
    }

    #move(event: PointerEvent): void {
        const from = this.#pointers.get(event.pointerId);
        if (!from) return;
        const to = this.#place(event);
        const [dx, dy] = [to.x - from.x, to.y - from.y];
        if ((this.#mayClick &&= Math.hypot(dx, dy) < CLICK_PIXELS * this.target.ratio())) return;
        const other = [...this.#pointers.values()].find(place => place !== from);
        this.#pointers.set(event.pointerId, to);
        if (Math.hypot(to.x - this.#lastTap.x, to.y - this.#lastTap.y) > DOUBLE_TAP.pixels)
            this.#lastTap.time = -Infinity;
        if (!other) {
            this.target.send({ type: 'drag', kind: this.#kind, ...to, dx, dy });
            return;
        }
        // Two fingers pan by their middle, and zoom about it.
        const span = (place: Place): number => Math.max(Math.hypot(place.x - other.x, place.y - other.y), 1);
        this.target.send({ type: 'drag', kind: PAN, ...to, dx: dx / 2, dy: dy / 2 });
        this.target.send({
            type: 'zoom',
            x: (to.x + other.x) / 2,
            y: (to.y + other.y) / 2,
            factor: span(from) / span(to),
        });
    }

    /** In a page that scrolls, the wheel is the page's until the viewer is clicked. A touchpad's pinch has Ctrl. */
    #wheel(event: WheelEvent): void {
        const page = document.documentElement;
        if (
            !event.ctrlKey &&
            !this.surface.matches(':focus') &&
            !document.fullscreenElement &&
            page.scrollHeight > page.clientHeight + 1
        )
            return;
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode ? PIXELS_PER_LINE : 1);
        const isPinch = event.ctrlKey && Math.abs(pixels) < 50;
        this.target.send({
            type: 'zoom',
            ...this.#place(event),
            factor: Math.exp(pixels * (isPinch ? ZOOM_PER_PINCHED_PIXEL : ZOOM_PER_PIXEL)),
        });
    }

    #key(event: KeyboardEvent): void {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        const letter = CONTROL_CODES[event.key] ?? event.key.toLowerCase();
        const arrow = ARROWS[event.key];
        const step = KEY_STEP * this.surface.clientHeight * this.target.ratio();
        if (arrow)
            this.target.send({
                type: 'drag',
                kind: event.shiftKey ? PAN : ORBIT,
                x: 0,
                y: 0,
                dx: arrow[0] * step,
                dy: arrow[1] * step,
            });
        else if (['+', '=', '-'].includes(event.key)) this.zoom(event.key === '-' ? -1 : 1);
        else if (event.key === 'Home') this.target.home();
        else if (['f', 'F'].includes(event.key)) this.target.toggleFullScreen();
        else if (letter.length === 1 && letter !== ' ')
            this.target.send({ type: 'key', value: letter.charCodeAt(0) });
        else return;
        event.preventDefault();
    }
}
