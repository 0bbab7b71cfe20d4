// What goes wrong with a published folder gets a sentence in the page that says what to do.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launch, Visit } from './browser.mjs';
import { writeModel, writeScan } from './inputs.mjs';
import { Nginx, publish, scratch, until } from './site.mjs';

let nginx, browser, bytes;

before(async () => {
    bytes = readFileSync(publish('model', writeModel(scratch('ring.gltf'))));
    [nginx, browser] = await Promise.all([new Nginx().start(), launch()]);
});
after(() => Promise.all([nginx?.stop(), browser?.close()]));

/** The address of a copy of the folder, with other bytes for its pack or with none. */
function copyWith(name, pack) {
    cpSync(scratch('model'), scratch(name), { recursive: true });
    if (pack) writeFileSync(scratch(name, 'model.weir'), pack);
    else rmSync(scratch(name, 'model.weir'));
    return `${nginx.url}/${name}/#shade=unlit`;
}

async function assertSays(visit, sentence) {
    await until(() => visit.page.getByText(sentence).first().isVisible(), 60);
    await visit.screenshot();
}

async function assertFails(t, url, sentence, device) {
    const visit = await Visit.open(t, browser, url, { mayFail: true, device });
    await visit.reach('failed');
    await assertSays(visit, sentence);
}

/** A page that has its viewer and its pack from another origin. */
function foreignPage(name, path) {
    writeFileSync(
        scratch(name),
        `<!doctype html><script type="module" src="${nginx.url}/cors/model/weir-viewer.js"></script>
        <weir-viewer src="${nginx.url}/${path}/model.weir" shade="unlit" state="loading" style="height: 300px"></weir-viewer>`,
    );
    return `http://localhost:${nginx.port}/${name}`;
}

test('no pack', t => assertFails(t, copyWith('missing'), /404.*uploaded/));
test('not a pack', t => assertFails(t, copyWith('page', '<html>Sign in</html>'), /damaged.*weir verify/));
test('half a pack', t =>
    assertFails(t, copyWith('half', bytes.subarray(0, bytes.length >> 3)), /part of the model/));
test('damaged pages', t =>
    assertFails(t, copyWith('damaged', Buffer.from(bytes).fill(7, bytes.length >> 3)), /damaged.*weir verify/));
test('a file address', t => assertFails(t, pathToFileURL(scratch('model/index.html')).href, /weir serve/));
test('no WebGL 2', t => assertFails(t, `${nginx.url}/model/`, /no WebGL 2/, 'none'));
test('no CORS header', t => assertFails(t, foreignPage('without.html', 'model'), /Access-Control-Allow-Origin/));

test('one CORS header is enough', async t => {
    const visit = await Visit.open(t, browser, foreignPage('with.html', 'cors/model'), { mayFail: true });
    await visit.reach('settled');
});

test('no ranges', async t => {
    await assertSays(await Visit.open(t, browser, `${nginx.url}/whole/model/#shade=unlit`), /range requests/);
});

test('a replaced pack', async t => {
    const visit = await Visit.open(t, browser, `${copyWith('replaced', bytes)}&camera=0,9,20,0,0,0`, {
        mayFail: true,
    });
    await visit.reach('settled');
    publish('replaced', writeScan(scratch('scan.ply')));
    await visit.viewer.evaluate(viewer => (viewer.camera = { eye: [0.4, 0.9, 2], target: [0, 0, 1] }));
    await visit.reach('failed');
    await assertSays(visit, /replaced/);
    await visit.page.getByRole('button', { name: 'Reload' }).click();
    await visit.reach('settled');
    assert.equal(await visit.viewer.evaluate(viewer => viewer.info.triangles), 80000);
});
