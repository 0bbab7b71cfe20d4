// Draws the measures, pins and scale bar that the run time lays out, on a 2D canvas.
import type { Memory } from './runtime';

// As shape_kind.
const [LINE, RULE, DOT, LABEL, FAR_PIN] = [0, 1, 2, 3, 5];
const [MEASURE, EDGE, BRIGHT, DARK] = ['#ffc82d', '#000b', '#eef1f6', '#12161ef0'];

export class Shapes {
    #getContext: (() => OffscreenCanvasRenderingContext2D | null) | undefined;
    #scale = 1;

    constructor(private memory: Memory) {}

    /** `scale` is the canvas's pixels to one of CSS's. The context is asked for only if there is a shape. */
    target(getContext: () => OffscreenCanvasRenderingContext2D | null, scale: number): void {
        this.#getContext = getContext;
        this.#scale = scale;
    }

    draw(kind: number, note: number, at: number, to: number, text: number, isOpen: number): void {
        const context = this.#getContext?.();
        if (!context) return;
        const place = (address: number): number[] =>
            [...this.memory.doubles(address, 2)].map(value => value / this.#scale);
        const [x = 0, y = 0] = place(at);
        const stroke = (lineWidth: number, strokeStyle: string, fromX = x, to = [x, y]): void => {
            const [toX = 0, toY = 0] = to;
            Object.assign(context, { lineWidth, strokeStyle }).beginPath();
            context.moveTo(fromX, y);
            context.lineTo(toX + 0.01, toY);
            context.stroke();
        };
        context.setTransform(this.#scale, 0, 0, this.#scale, 0, 0);
        Object.assign(context, {
            lineCap: 'round',
            font: '600 12px system-ui,sans-serif',
            textAlign: 'center',
            fillStyle: BRIGHT,
            globalAlpha: kind === FAR_PIN ? 0.4 : 1,
        });
        const words = kind === LABEL ? this.memory.text(text) : String(note + 1);
        if (kind === LINE || kind === RULE) {
            stroke(4, EDGE, x, place(to));
            stroke(2, kind === LINE ? MEASURE : BRIGHT, x, place(to));
        } else if (kind === DOT) {
            stroke(10, EDGE);
            stroke(7, MEASURE);
        } else if (kind === LABEL) {
            const half = context.measureText(words).width / 2 - 2;
            stroke(20, DARK, x - half, [x + half, y]);
        } else {
            stroke(25, BRIGHT);
            stroke(22, isOpen ? '#1f6fd6' : DARK);
        }
        if (kind >= LABEL) context.fillText(words, x, y + 4);
    }
}
