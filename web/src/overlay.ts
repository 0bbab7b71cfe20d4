// What the element shows besides the picture. Whatever comes from a pack is set as text, and never as markup.
import type { AssetInfo, Problem } from './messages';
import markup from './overlay.html';
import { SENTENCES } from './problems';
import style from './style.css';

let sheet: CSSStyleSheet | undefined;

export class Overlay {
    constructor(private root: ShadowRoot) {
        if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(style);
        root.adoptedStyleSheets = [sheet];
        root.innerHTML = markup;
        this.part('full').hidden = !document.fullscreenEnabled;
        this.part('ask').onclick = () => {
            const help = this.part('help');
            help.hidden = !help.hidden;
            this.part('ask').ariaExpanded = String(!help.hidden);
        };
    }

    part(id: string): HTMLElement {
        return this.root.getElementById(id) as HTMLElement;
    }

    /** A canvas can be given to only one worker. */
    replaceCanvases(): [HTMLCanvasElement, HTMLCanvasElement] {
        const canvases: [HTMLCanvasElement, HTMLCanvasElement] = [
            document.createElement('canvas'),
            document.createElement('canvas'),
        ];
        this.part('surface').replaceChildren(...canvases);
        return canvases;
    }

    showProgress(progress: number): void {
        const bar = this.part('progress');
        bar.style.transform = `scaleX(${Math.max(progress, 0.04)})`;
        bar.ariaValueNow = String(Math.round(progress * 100));
    }

    showCaption(label: string | null, assets: readonly AssetInfo[]): void {
        const name = label ?? (assets.length === 1 ? assets[0]?.name : '') ?? '';
        const credits = assets.flatMap(({ copyright, author }) =>
            copyright.includes(author) ? [copyright] : [author, copyright],
        );
        const credit = [...new Set(credits.filter(Boolean))].join('\n');
        this.part('name').textContent = name;
        this.part('credit').textContent = credit;
        this.part('caption').hidden = !name && !credit;
    }

    /** With no picture behind it, it stands in the middle. */
    showProblem(problem: Problem, hasPicture: boolean, answer: string, act: () => void): void {
        this.part('sentence').textContent = SENTENCES[problem.kind];
        this.part('detail').textContent = problem.detail;
        Object.assign(this.part('answer'), { textContent: answer, hidden: !answer, onclick: act });
        this.part('problem').classList.toggle('alone', !hasPicture);
        this.part('problem').hidden = false;
    }

    /** The picture goes on behind it. */
    showWarning(problem: Problem): void {
        this.showProblem(problem, true, 'Close', () => this.hideProblem());
    }

    hideProblem(): void {
        this.part('problem').hidden = true;
    }
}
