// Keeps a viewer's view in the page's address, as `#camera=ex,ey,ez,tx,ty,tz`, so that a link shows the same.
import type { Camera } from './messages';
import { formatCamera } from './settings';

/** The attributes that an address may set. */
const KEYS = ['camera', 'controls', 'shade', 'shadows', 'budget'];

/** Browsers limit how often an address may change. */
const PAUSE_MILLISECONDS = 300;

function parameters(): URLSearchParams {
    return new URLSearchParams(location.hash.slice(1));
}

export class Address {
    #timer: ReturnType<typeof setTimeout> | undefined;
    readonly #stop = new AbortController();

    /** What an address leaves out stays as the page's markup had it. */
    constructor(viewer: HTMLElement) {
        const defaults = new Map(KEYS.map(key => [key, viewer.getAttribute(key)]));
        const follow = (): void => {
            clearTimeout(this.#timer);
            for (const [key, fallback] of defaults) {
                const value = parameters().get(key) ?? fallback;
                if (value !== null || key === 'camera') viewer.setAttribute(key, value ?? '');
                else viewer.removeAttribute(key);
            }
        };
        addEventListener('hashchange', follow, { signal: this.#stop.signal });
        follow();
    }

    /** `null` is the view of the whole model, which needs no numbers. */
    keep(camera: Camera | null): void {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => {
            const others = location.hash
                .slice(1)
                .split('&')
                .filter(part => part && !part.startsWith('camera='));
            const hash = [...(camera ? [`camera=${formatCamera(camera)}`] : []), ...others].join('&');
            history.replaceState(history.state, '', hash ? `#${hash}` : location.pathname + location.search);
        }, PAUSE_MILLISECONDS);
    }

    end(): void {
        clearTimeout(this.#timer);
        this.#stop.abort();
    }
}
