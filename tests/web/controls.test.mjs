// The element in use: gestures, sizes, scripts, sleep, and the loss of the context and of the network.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch, SIZE, Visit } from './browser.mjs';
import { writeImage, writeModel } from './inputs.mjs';
import { Nginx, psnr, publish, render, scratch, until } from './site.mjs';

const MARKUP = '<img src=x onerror="window.ran=1"> & "more"';
let nginx, browser, pack;

before(async () => {
    pack = publish('model', writeModel(scratch('ring.gltf'), `© ${MARKUP}`), '--title', `</title>${MARKUP}`);
    publish('image', writeImage(scratch('image.png')));
    [nginx, browser] = await Promise.all([new Nginx().start(), launch()]);
});
after(() => Promise.all([nginx?.stop(), browser?.close()]));

async function settled(t, options, path = 'model/#shade=unlit') {
    const visit = await Visit.open(t, browser, `${nginx.url}/${path}`, options);
    await visit.reach('settled');
    return visit;
}

async function assertShowsItsCamera(visit, size = SIZE, ...options) {
    const picture = await visit.picture();
    const { eye, target } = await visit.camera();
    const decibels = psnr(
        picture,
        render(pack, size, '--shade=unlit', `--camera=${[...eye, ...target]}`, ...options),
    );
    assert.ok(decibels > 40, `${decibels} dB`);
}

const distance = ({ eye, target }) => Math.hypot(...eye.map((value, i) => value - target[i]));
const assertNear = (a, b, tolerance) => assert.ok(Math.abs(a - b) <= tolerance, `${a} is not ${b}`);

test('the mouse and the keys move the camera, and the address keeps it', async t => {
    const visit = await settled(t);
    const { mouse, keyboard } = visit.page;
    const home = await visit.camera();
    await visit.screenshot();
    const turned = await visit.move(async () => {
        await mouse.move(200, 120);
        await mouse.down();
        await mouse.move(260, 160, { steps: 4 });
        await mouse.up();
    });
    assertNear(distance(turned), distance(home), 1e-6);
    assert.ok(turned.eye[1] > home.eye[1] + 0.5);
    assert.ok(distance(await visit.move(() => mouse.wheel(0, -200))) < 0.8 * distance(home));
    const last = await visit.move(() => keyboard.press('ArrowLeft'));
    const inAddress = () => /camera=([^&]*)/.exec(visit.page.url())?.[1].split(',').map(Number);
    await until(() => Math.abs(inAddress()?.[0] - last.eye[0]) < 1e-3, 10);
    assert.deepEqual(await visit.move(() => visit.page.getByTitle('Show it all').click()), home);
    await visit.page.getByTitle('Full screen').click();
    await until(() => visit.viewer.evaluate(viewer => document.fullscreenElement === viewer), 10);
    await visit.move(() => visit.viewer.evaluate((viewer, camera) => (viewer.camera = camera), last));
    await assertShowsItsCamera(visit);
});

test('a phone pinches, at its own pixel ratio', async t => {
    const visit = await settled(t, {
        viewport: { width: 360, height: 640 },
        deviceScaleFactor: 2,
        isMobile: true,
        hasTouch: true,
    });
    await visit.screenshot();
    const home = await visit.camera();
    const input = await visit.context.newCDPSession(visit.page);
    const touch = (type, ...xs) =>
        input.send('Input.dispatchTouchEvent', { type, touchPoints: xs.map((x, id) => ({ id, x, y: 320 })) });
    const pinched = await visit.move(async () => {
        await touch('touchStart', 140, 220);
        await touch('touchMove', 100, 260);
        await touch('touchEnd');
    });
    assertNear(distance(pinched) / distance(home), 0.5, 0.02);
    await assertShowsItsCamera(visit, { width: 720, height: 1280 }, '--samples=1');
});

test('it follows its size', async t => {
    const visit = await settled(t);
    const size = { width: 333, height: 411 };
    await visit.move(() => visit.page.setViewportSize(size));
    await assertShowsItsCamera(visit, size);
});

test('it survives a lost context, and keeps the view', async t => {
    const visit = await settled(t, {}, 'model/#shade=unlit&camera=1,2,3,0,0,0');
    const started = visit.page.waitForEvent('worker');
    await visit.inWorker(() => void setTimeout(() => self.gl.getExtension('WEBGL_lose_context').loseContext()));
    await started;
    await visit.reach('settled');
    assertNear((await visit.camera()).eye[2], 3, 1e-9);
    await assertShowsItsCamera(visit);
});

test('it says that the network is lost, and goes on when that is back', async t => {
    const visit = await settled(t, { mayFail: true }, 'model/#shade=unlit&camera=0,9,20,0,0,0');
    await nginx.stop();
    await visit.viewer.evaluate(viewer => (viewer.camera = { eye: [0.4, 0.9, 2], target: [0, 0, 1] }));
    assert.equal((await visit.reach('failed')).kind, 'network');
    await visit.screenshot();
    await nginx.start();
    await until(async () => (await visit.viewer.getAttribute('state')) === 'settled');
    assert.equal(await visit.page.getByRole('alert').isVisible(), false);
    await assertShowsItsCamera(visit);
});

test('scripts pick, and what a pack says stays text', async t => {
    const visit = await settled(t, {}, 'model/#shade=unlit&camera=0,0,4,0,0,0');
    const [hit, miss] = await visit.viewer.evaluate(viewer =>
        Promise.all([viewer.pick(240, 160), viewer.pick(2, 2)]),
    );
    [0, 0, 1.4].forEach((expected, i) => assertNear(hit[i], expected, 0.01));
    assert.equal(miss, null);
    assert.equal(await visit.page.title(), `</title>${MARKUP}`);
    assert.equal(await visit.page.locator('#credit').textContent(), `© ${MARKUP}`);
    assert.equal(await visit.page.locator('img').count(), 0);
    await visit.screenshot();
});

test('several share a page, and sleep when settled or off screen', async t => {
    writeFileSync(
        scratch('several.html'),
        `<!doctype html><link rel="icon" href="data:,">
        <script type="module" src="model/weir-viewer.js"></script>
        <style>weir-viewer { display: inline-block; width: 220px; height: 300px }</style>
        <weir-viewer src="model/model.weir" shade="unlit"></weir-viewer> <weir-viewer src="image/model.weir"></weir-viewer>
        <div style="height: 3000px"></div> <weir-viewer src="image/model.weir"></weir-viewer>`,
    );
    const visit = await Visit.open(t, browser, `${nginx.url}/several.html`);
    const count = () => visit.page.locator('weir-viewer[state=settled]').count();
    const frames = () =>
        Promise.all(
            visit.page
                .workers()
                .slice(0, 2)
                .map(worker => worker.evaluate(() => self.seen.frames)),
        );
    await until(async () => (await count()) === 2);
    await visit.screenshot();
    assert.equal(visit.page.workers().length, 2);
    const asleep = await frames();
    assert.ok(asleep.every(Boolean));
    await sleep(700);
    await visit.page.locator('weir-viewer').last().scrollIntoViewIfNeeded();
    await until(async () => (await count()) === 3);
    await visit.viewer.evaluate(viewer => (viewer.camera = { eye: [1, 2, 3], target: [0, 0, 0] }));
    await sleep(300);
    assert.deepEqual(await frames(), asleep);
    await visit.viewer.scrollIntoViewIfNeeded();
    await visit.reach('settled');
    assert.notDeepEqual(await frames(), asleep);
});
