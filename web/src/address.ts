// Keeps a viewer's view in the page's address, as `#camera=ex,ey,ez,tx,ty,tz`, so that a link shows the same.
import { SETTINGS } from './settings';

/** The attributes that an address may set. */
const KEYS = ['camera', 'controls', 'budget', ...Object.keys(SETTINGS)];

/** Browsers limit how often an address may change. */
const PAUSE_MILLISECONDS = 300;

function parameters(): URLSearchParams {
    return new URLSearchParams(location.hash.slice(1));
}

export class Address {
    #timer: ReturnType<typeof setTimeout> | undefined;
    #changes: Record<string, string> = {};
    readonly #stop = new AbortController();

    /** What an address leaves out stays as the page's markup had it. */
    constructor(viewer: HTMLElement) {
        const defaults = new Map(KEYS.map(key => [key, viewer.getAttribute(key)]));
        const follow = (): void => {
            clearTimeout(this.#timer);
            this.#changes = {};
            for (const [key, fallback] of defaults) {
                const value = parameters().get(key) ?? fallback;
                if (value !== null || key === 'camera' || key in SETTINGS) viewer.setAttribute(key, value ?? '');
                else viewer.removeAttribute(key);
            }
        };
        addEventListener('hashchange', follow, { signal: this.#stop.signal });
        follow();
    }

    /** Each change is a key's new value, or empty for the default. */
    keep(changes: Record<string, string>): void {
        Object.assign(this.#changes, changes);
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => {
            const others = location.hash
                .slice(1)
                .split('&')
                .filter(part => part && !Object.hasOwn(this.#changes, part.split('=')[0] ?? ''));
            const changed = Object.entries(this.#changes).flatMap(([key, value]) =>
                value ? `${key}=${value}` : [],
            );
            const hash = [...changed, ...others].join('&');
            history.replaceState(history.state, '', hash ? `#${hash}` : location.pathname + location.search);
        }, PAUSE_MILLISECONDS);
    }

    end(): void {
        clearTimeout(this.#timer);
        this.#stop.abort();
    }
}
