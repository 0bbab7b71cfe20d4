// Puts a picture of any size together in the worker, from tiles that the canvas shows one after the other.
import type { Runtime } from './runtime';

export class Screenshot {
    readonly context: OffscreenCanvasRenderingContext2D | null;
    /** The run time has drawn in this step, and has settled in it. */
    hasDrawn = false;
    hasSettled = false;
    #left = 0;
    #top = 0;

    constructor(
        private runtime: Runtime,
        readonly picture: OffscreenCanvas,
    ) {
        this.context = picture.getContext('2d');
        runtime.showPart(picture.width, picture.height, 0, 0);
    }

    /** Call it straight after each step, while the canvas still has its pixels. True once all is there. */
    follow(canvas: OffscreenCanvas): boolean {
        const { width, height } = this.picture;
        if (this.hasDrawn) {
            this.context?.clearRect(this.#left, this.#top, canvas.width, canvas.height);
            this.context?.drawImage(canvas, this.#left, this.#top);
        }
        if (this.hasSettled) {
            this.#left += canvas.width;
            if (this.#left >= width) [this.#left, this.#top] = [0, this.#top + canvas.height];
            this.runtime.showPart(width, height, this.#left, this.#top);
        }
        this.hasDrawn = this.hasSettled = false;
        return this.#top >= height || !this.context;
    }

    /** `null` if the browser has no canvas of that size. */
    finish(background: number): Promise<Blob | null> {
        this.runtime.showPart(0, 0, 0, 0);
        if (this.context && background >= 0) {
            const fillStyle = `#${background.toString(16).padStart(6, '0')}`;
            Object.assign(this.context, {
                fillStyle,
                globalAlpha: 1,
                globalCompositeOperation: 'destination-over',
            });
            this.context.resetTransform();
            this.context.fillRect(0, 0, this.picture.width, this.picture.height);
        }
        return this.picture.convertToBlob().catch(() => null);
    }
}
