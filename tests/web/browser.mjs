// Debian's Chromium, and pages whose workers count what they give to WebGL.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { until } from './site.mjs';

export const SIZE = { width: 480, height: 320 };

export function launch() {
    return chromium.launch({
        executablePath: '/usr/bin/chromium',
        args: [
            '--disable-background-networking',
            '--no-proxy-server',
            '--enable-unsafe-swiftshader',
            '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
        ],
    });
}

/** Runs first in each worker, and leaves its findings in `seen`. `device` is "gpu", "gpu without blocks" or "none". */
function watchWorker(device) {
    const seen = (self.seen = { bytes: 0, peak: 0, blockUploads: 0, frames: 0 });
    const methods = WebGL2RenderingContext.prototype;
    const wrap = (owner, name, replacement) => {
        const original = owner[name];
        owner[name] = function (...values) {
            return replacement(original.apply(this, values), ...values);
        };
    };
    const sizes = new Map();
    const hold = (object, bytes) => {
        seen.bytes += bytes - (sizes.get(object) ?? 0);
        seen.peak = Math.max(seen.peak, seen.bytes);
        sizes.set(object, bytes);
    };
    // The formats that are not of four bytes a texel: BC7 twice, BC6H, BC5, BC4, R8, D16, RG32UI, RGBA16F and RGBA32UI.
    const BYTES = {
        0x8e8c: 1,
        0x8e8d: 1,
        0x8e8f: 1,
        0x8dbd: 1,
        0x8dbb: 0.5,
        0x8229: 1,
        0x81a5: 2,
        0x823c: 8,
        0x881a: 8,
        0x8d70: 16,
    };
    const bound = {};
    for (const name of ['bindTexture', 'bindRenderbuffer', 'bindBuffer'])
        wrap(methods, name, (_, target, object) => void (bound[target] = object));
    for (const name of ['deleteTexture', 'deleteRenderbuffer', 'deleteBuffer'])
        wrap(methods, name, (_, object) => hold(object, 0));
    wrap(methods, 'bufferData', (_, target, size) => hold(bound[target], size));
    wrap(methods, 'texStorage2D', (_, target, levels, format, width, height) =>
        hold(bound[target], width * height * (BYTES[format] ?? 4) * (levels > 1 ? 4 / 3 : 1)),
    );
    wrap(methods, 'renderbufferStorageMultisample', (_, target, samples, format, width, height) =>
        hold(bound[target], width * height * (BYTES[format] ?? 4) * (samples || 1)),
    );
    for (const name of ['texImage2D', 'texImage3D', 'texStorage3D', 'compressedTexImage2D', 'renderbufferStorage'])
        wrap(methods, name, () => void (seen.peak = Infinity));
    wrap(methods, 'compressedTexSubImage2D', () => void seen.blockUploads++);
    wrap(methods, 'flush', () => void seen.frames++);
    wrap(OffscreenCanvas.prototype, 'getContext', gl => (self.gl = device === 'none' ? null : gl));
    wrap(WebAssembly, 'instantiate', async instance => {
        self.memory = (await instance).exports.memory;
        return instance;
    });
    if (device) wrap(methods, 'getParameter', value => (/SwiftShader/.test(value) ? 'A graphics card' : value));
    if (device === 'gpu without blocks')
        wrap(methods, 'getExtension', (extension, name) => (/compress/.test(name) ? null : extension));
}

function prefixWorkers(prefix) {
    self.Blob = class extends Blob {
        constructor(parts, options) {
            super(options?.type === 'text/javascript' ? [prefix, ...parts] : parts, options);
        }
    };
}

/** A page with one viewer, or with its first. Any error that the page logs fails the test, unless it `mayFail`. */
export class Visit {
    static async open(test, browser, url, { device, mayFail, prepare, ...options } = {}) {
        const context = await browser.newContext({ viewport: SIZE, ...options });
        const page = await context.newPage();
        const complaints = [];
        page.on('pageerror', error => complaints.push(error.message));
        page.on(
            'console',
            message =>
                !mayFail &&
                (message.type() === 'error' || /GL_INVALID|WebGL: INVALID/.test(message.text())) &&
                complaints.push(message.text()),
        );
        test.after(async () => {
            await context.close();
            assert.deepEqual(complaints, []);
        });
        await page.addInitScript(prefixWorkers, `(${watchWorker})(${JSON.stringify(device)});`);
        await prepare?.(page);
        await page.goto(url);
        return Object.assign(new Visit(), {
            page,
            context,
            name: test.name,
            viewer: page.locator('weir-viewer').first(),
        });
    }

    /** Waits until the state is not `loading`, and expects it to be one of those. */
    async reach(...states) {
        await this.frames();
        await until(async () => (await this.viewer.getAttribute('state')) !== 'loading');
        const { state, problem } = await this.viewer.evaluate(viewer => ({
            state: viewer.getAttribute('state'),
            problem: viewer.problem,
        }));
        assert.ok(states.includes(state), `${state}: ${JSON.stringify(problem)}`);
        return problem;
    }

    frames() {
        return this.page.evaluate(
            () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))),
        );
    }

    camera() {
        return this.viewer.evaluate(viewer => viewer.camera);
    }

    /** The camera that an action leads to. */
    async move(action) {
        const before = JSON.stringify(await this.camera());
        await action();
        await until(async () => JSON.stringify(await this.camera()) !== before, 30);
        await this.frames();
        await this.reach('settled');
        return this.camera();
    }

    inWorker(read) {
        return this.page.workers().at(-1).evaluate(read);
    }

    /** As the user sees it. It is kept if WEIR_SCREENSHOTS names a folder. */
    async screenshot(options) {
        const file = await this.page.screenshot(options);
        if (process.env.WEIR_SCREENSHOTS)
            writeFileSync(
                join(
                    process.env.WEIR_SCREENSHOTS,
                    `${this.name.replace(/\W+/g, '-')}${options ? '-bare' : ''}.png`,
                ),
                file,
            );
        return file;
    }

    /** Only the model, over black. */
    async picture() {
        await this.viewer.evaluate(viewer => {
            viewer.setAttribute('controls', 'off');
            viewer.style.background = 'black';
        });
        // Without the controls, a model that is fitted grows.
        await this.reach('settled', 'limited', 'failed');
        return this.screenshot({ scale: 'device' });
    }
}
