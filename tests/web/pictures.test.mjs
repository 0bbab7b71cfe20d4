// The browser's settled pictures, against those of `weir render`, and the memory that they take.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { launch, SIZE, Visit } from './browser.mjs';
import { writeImage, writeModel, writeScan, writeTiles } from './inputs.mjs';
import { Nginx, psnr, publish, render, scratch, weir } from './site.mjs';

const LEAST = { unlit: 45, lit: 35 };
const packs = {};
let nginx, browser;

before(async () => {
    const model = writeModel(scratch('ring.gltf'));
    weir('bake', model, '-o', scratch('ring.weir'));
    const inputs = {
        model,
        scan: writeScan(scratch('scan.ply')),
        tiles: writeTiles(scratch('site')),
        image: writeImage(scratch('image.png')),
        blocks: scratch('ring.weir'),
        scene1: 'tests/fixtures/scene-1.weir',
        image1: 'tests/fixtures/image-1.weir',
    };
    for (const [name, input] of Object.entries(inputs)) packs[name] = publish(name, input);
    [nginx, browser] = await Promise.all([new Nginx().start(), launch()]);
});
after(() => Promise.all([nginx?.stop(), browser?.close()]));

async function compare(t, name, shade, { camera, device } = {}) {
    const visit = await Visit.open(
        t,
        browser,
        `${nginx.url}/${name}/#shade=${shade}${camera ? `&camera=${camera}` : ''}`,
        { device },
    );
    await visit.reach('settled');
    const decibels = psnr(
        await visit.picture(),
        render(packs[name], SIZE, '--shade', shade, ...(camera ? ['--camera', camera] : [])),
    );
    t.diagnostic(`${decibels.toFixed(1)} dB`);
    assert.ok(decibels >= LEAST[shade], `${decibels} dB`);
    return visit;
}

for (const [name, shade] of [
    ['scan', 'unlit'],
    ['model', 'unlit'],
    ['model', 'lit'],
    ['tiles', 'unlit'],
    ['tiles', 'lit'],
    ['image', 'unlit'],
    ['scene1', 'lit'],
    ['image1', 'unlit'],
])
    test(`${name}, ${shade}`, t => compare(t, name, shade));

test('a camera from the address', t => compare(t, 'model', 'unlit', { camera: '0.4,0.9,2,0,0,1' }));
test('deep zoom into an image', t => compare(t, 'image', 'unlit', { camera: '500,400,300,500,400,0' }));

for (const device of ['gpu', 'gpu without blocks'])
    test(`a pack of blocks on a ${device}`, async t => {
        const visit = await compare(t, 'blocks', 'lit', { device });
        assert.equal((await visit.inWorker(() => self.seen.blockUploads)) > 0, device === 'gpu');
    });

test('WebGL is never given more than the budget', async t => {
    const MIB = 2 ** 20;
    for (const mebibytes of [12, 40]) {
        const visit = await Visit.open(t, browser, `${nginx.url}/model/#budget=${mebibytes}M`);
        await visit.reach('settled', 'limited');
        await visit.viewer.evaluate(viewer => (viewer.camera = { eye: [0.4, 0.9, 2], target: [0, 0, 1] }));
        await visit.page.setViewportSize({ width: 700, height: 500 });
        await visit.reach('settled', 'limited');
        const { peak } = await visit.inWorker(() => self.seen);
        assert.ok(peak > (mebibytes * MIB) / 4 && peak <= mebibytes * MIB, `${peak / MIB} MiB of ${mebibytes}`);
    }
});

test('a compact pack settles on at most 220 KB of code, and is asked for before that has come', async t => {
    nginx.takeRequests();
    const visit = await Visit.open(t, browser, `${nginx.url}/model/`, {
        device: 'gpu',
        prepare: page => {
            const asked = page.waitForRequest(/model\.weir/);
            return page.route(/\.(js|bin)$/, route => asked.then(() => route.continue()));
        },
    });
    await visit.reach('settled');
    const bytes = nginx
        .takeRequests()
        .filter(({ path }) => !path.endsWith('.weir'))
        .reduce((sum, request) => sum + request.bytes, 0);
    t.diagnostic(`${bytes} bytes`);
    assert.ok(bytes > 100000 && bytes <= 220000, `${bytes} bytes`);
});
