// The tools in Chromium, on shapes of known size: seeing, measuring, notes, marks and screenshots.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { launch, Visit } from './browser.mjs';
import { png, writeModel, writeTerrain } from './inputs.mjs';
import { Nginx, psnr, publish, render, scratch, until, weir } from './site.mjs';

const SIZE = { width: 640, height: 400 };
const MARKUP = '<img src=x onerror="window.ran=1">';
let nginx, browser, ring, terrain;

before(async () => {
    const view = { eye: [0, 0, 4], target: [0, 0, 0] };
    writeFileSync(
        scratch('ring.gltf.notes.json'),
        JSON.stringify({ notes: [{ title: MARKUP, text: `${MARKUP}\ntwo`, position: [0, 0, 1.4], view }] }),
    );
    ring = publish('ring', writeModel(scratch('ring.gltf')));
    terrain = writeTerrain(scratch('terrain.obj'));
    publish('terrain', scratch('terrain.obj'), '--up=z');
    [nginx, browser] = await Promise.all([new Nginx().start(), launch()]);
});
after(() => Promise.all([nginx?.stop(), browser?.close()]));

async function open(t, path) {
    const visit = await Visit.open(t, browser, `${nginx.url}/${path}`, { viewport: SIZE });
    await visit.reach('settled', 'limited');
    visit.press = name => visit.page.getByRole('button', { name, exact: true }).click();
    visit.readout = async name => {
        const value = visit.page.locator(`#readout dt:text-is("${name}") + dd`);
        return (await value.textContent()).split(/,? /).map(parseFloat);
    };
    visit.inAddress = async key => {
        await until(() => visit.page.url().includes(`${key}=`), 10);
        return new URLSearchParams(new URL(visit.page.url()).hash.slice(1)).get(key);
    };
    return visit;
}

async function drag({ page: { mouse } }, from, to) {
    await mouse.move(...from);
    await mouse.down();
    await mouse.move(...to, { steps: 2 });
    await mouse.up();
}

const assertNear = (a, b, tolerance) => assert.ok(Math.abs(a - b) <= tolerance, `${a} is not ${b}`);

test('light, clay, sections, sides and the up axis show what a still does, and the address keeps them', async t => {
    const visit = await open(t, 'ring/#shadows=off');
    await visit.press('Light');
    await visit.press('Colours');
    await drag(visit, [320, 200], [460, 150]);
    await visit.press('View');
    await visit.press('Up: +Y');
    await visit.press('Orthographic');
    await visit.press('Back');
    await visit.press('Background');
    await visit.press('Section');
    await visit.press('Y');
    await drag(visit, [320, 200], [320, 180]);
    await until(async () => Number((await visit.inAddress('section')).slice(2)) < -0.05, 10);
    await visit.reach('settled');
    await visit.screenshot();
    const options = [];
    for (const key of ['light', 'colors', 'up', 'section', 'background'])
        options.push(`--${key}=${await visit.inAddress(key)}`);
    assert.deepEqual([options[1], options[2], options[4]], ['--colors=off', '--up=z', '--background=ffffff']);
    const picture = await visit.picture();
    const { eye, target } = await visit.camera();
    const decibels = psnr(picture, render(ring, SIZE, '--ortho', `--camera=${[...eye, ...target]}`, ...options));
    assert.ok(decibels > 35, `${decibels} dB`);
});

test('it measures the finest surface at map coordinates under a tiny budget, and keeps a measure as a note', async t => {
    // From this height a pixel is a metre.
    const camera = [500150, 5400150, 300 + 200 / Math.tan(Math.PI / 8), 500150, 5400150, 300];
    const visit = await open(t, `terrain/#shadows=off&budget=5M&ortho=on&camera=${camera}`);
    const at = (x, y) => [500150 + x - 320, 5400150 + 200 - y, terrain(150 + x - 320, 150 + 200 - y)];
    await visit.press('Measure');
    await visit.press('Unit: none');
    await visit.press('Unit: mm');
    await visit.press('Unit: cm');
    await visit.page.mouse.click(200, 250);
    await visit.page.mouse.click(280, 190);
    const [a, b] = [at(200, 250), at(280, 190)];
    assertNear((await visit.readout('Distance'))[0], Math.hypot(100, b[2] - a[2]), 0.02);
    (await visit.readout('Point')).forEach((value, i) => assertNear(value, b[i], 0.02));
    await visit.press('Area');
    await visit.page.mouse.click(280, 250);
    assertNear((await visit.readout('In plan'))[0], 2400, 1);
    await visit.screenshot();
    await visit.press('Keep');
    await visit.page.getByPlaceholder('Title').fill('Yard');
    await visit.press('Done');
    const [download] = await Promise.all([visit.page.waitForEvent('download'), visit.press('Download notes')]);
    assert.equal(download.suggestedFilename(), 'model.weir.notes.json');
    const file = JSON.parse(readFileSync(await download.path(), 'utf8'));
    assert.deepEqual([file.metres_per_unit, file.notes[0].title, file.notes[0].measure.kind], [1, 'Yard', 'area']);
    file.notes[0].measure.points[0].forEach((value, i) => assertNear(value, a[i], 0.02));
    copyFileSync(await download.path(), scratch('terrain', 'model.weir.notes.json'));
    const report = JSON.parse(
        weir(
            'render',
            scratch('terrain', 'model.weir'),
            '-o',
            scratch('noted.png'),
            '--note=1',
            '--size=64x40',
            '--pick=20,25',
            '--json',
        ),
    );
    assert.equal(report.unit, 'm');
    assertNear(report.picked[0][2], a[2], 0.02);
});

test('a published note opens from its pin with its view, stays text, and others can be added and deleted', async t => {
    const visit = await open(t, 'ring/#shade=unlit&camera=0,0,9,0,0,0');
    assertNear((await visit.move(() => visit.page.mouse.click(320, 200))).eye[2], 4, 1e-9);
    assert.equal(await visit.page.locator('#title').textContent(), MARKUP);
    assert.equal(await visit.page.locator('#text').innerText(), `${MARKUP}\ntwo`);
    assert.equal(await visit.page.locator('img').count(), 0);
    await visit.screenshot();
    const titles = () => visit.viewer.evaluate(viewer => viewer.notesFile.notes.map(note => note.title));
    await visit.press('Notes');
    await visit.page.mouse.click(220, 220);
    await visit.page.getByPlaceholder('Title').fill('Crack');
    await visit.press('Previous note');
    await until(async () => (await visit.page.locator('#title').textContent()) === MARKUP, 10);
    await visit.press('Delete');
    await until(async () => (await titles()).join() === 'Crack', 10);
});

test('marks show, and a screenshot of any size is what a still is', async t => {
    copyFileSync('tests/fixtures/scene-1.weir', scratch('old.weir'));
    copyFileSync('tests/fixtures/version-1.marks', scratch('old.weir.marks'));
    const pack = publish('marked', scratch('old.weir'));
    const visit = await open(t, 'marked/#shade=unlit&controls=off');
    const { eye, target } = await visit.camera();
    const size = { width: 900, height: 500 };
    const bytes = await visit.viewer.evaluate(
        async (viewer, { width, height }) => [
            ...new Uint8Array(await (await viewer.screenshot(width, height)).arrayBuffer()),
        ],
        size,
    );
    const options = ['--shade=unlit', `--camera=${[...eye, ...target]}`];
    const [marked, bare] = [[], ['--no-marks']].map(more =>
        psnr(Buffer.from(bytes), render(pack, size, ...options, ...more)),
    );
    assert.ok(marked > 40 && bare < 30, `${marked} and ${bare} dB`);
    await visit.reach('settled');
    assert.ok(psnr(await visit.picture(), render(pack, SIZE, ...options)) > 40);
});

test('images with no places are offered one at a time, and one on a map is measured in its units', async t => {
    writeFileSync(
        scratch('a.png'),
        png(300, 200, (u, v) => [u, v, 0]),
    );
    writeFileSync(
        scratch('b.png'),
        png(400, 250, (u, v) => [0, u, v]),
    );
    writeFileSync(scratch('b.pgw'), '0.5\n0\n0\n-0.5\n500000.25\n5399999.75\n');
    const pack = publish('album', scratch('a.png'), scratch('b.png'));
    const visit = await open(t, 'album/');
    await visit.move(() => visit.press('Next'));
    await visit.screenshot();
    assert.ok(psnr(await visit.picture(), render(pack, SIZE, '--image=b')) > 40);
    const point = await visit.viewer.evaluate(viewer => viewer.pick(160, 80));
    [500050, 5399975, 0].forEach((expected, i) => assertNear(point[i], expected, 0.01));
});
