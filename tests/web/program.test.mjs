// `weir publish`, `weir serve` and the npm package, with no browser.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { writeTiles } from './inputs.mjs';
import { program, publish, scratch, weir } from './site.mjs';

const OLD_PACK = 'tests/fixtures/scene-1.weir';

test('publish bakes as compact, copies a pack, and leaves nothing else', () => {
    const pack = publish('tiles', writeTiles(scratch('site')));
    assert.equal(JSON.parse(weir('info', pack, '--json')).quality, 'compact');
    assert.deepEqual(readdirSync(scratch('tiles')).sort(), [
        'NOTICES.txt',
        'index.html',
        'model.weir',
        'model.weir.notes.json',
        'weir-compact.bin',
        'weir-full.bin',
        'weir-viewer.js',
    ]);
    for (const input of [OLD_PACK, pack])
        assert.deepEqual(readFileSync(publish('tiles', input)), readFileSync(OLD_PACK));
});

test('publish replaces nothing that it did not write, and takes no broken pack', () => {
    for (const name of ['index.html', 'model.weir']) {
        mkdirSync(scratch(name));
        writeFileSync(scratch(name, name), 'mine');
        assert.throws(() => publish(name, OLD_PACK), /would be lost/);
        assert.deepEqual(readdirSync(scratch(name)), [name]);
        assert.equal(readFileSync(scratch(name, name), 'utf8'), 'mine');
    }
    writeFileSync(scratch('short.weir'), readFileSync(OLD_PACK).subarray(0, 9000));
    assert.throws(() => publish('short', scratch('short.weir')), /short\.weir/);
});

test('serve gives ranges, and nothing outside its folder', async t => {
    const bytes = readFileSync(publish('served', OLD_PACK));
    for (const name of ['served-secret', 'served/.hidden']) writeFileSync(scratch(name), 'secret');
    symlinkSync(scratch('served-secret'), scratch('served/link'));
    const server = spawn(program, ['serve', scratch('served'), '--port=0']);
    t.after(() => server.kill());
    const [url, port] = /http:\/\/127\.0\.0\.1:(\d+)\//.exec(await once(server.stdout, 'data'));
    const ask = async (path, headers, method) => {
        const [reply] = await once(request({ host: '127.0.0.1', port, path, headers, method }).end(), 'response');
        return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
    };

    assert.match(String((await ask('/')).body), /<weir-viewer/);
    assert.equal((await ask('/weir-viewer.js')).headers['content-type'], 'text/javascript');
    for (const [range, from, to] of [
        ['10-19', 10, 20],
        ['100-', 100],
        ['-7', -7],
        ['5-99999999999999999999', 5],
    ]) {
        const reply = await ask('/model.weir', { Range: `bytes=${range}` });
        assert.deepEqual([reply.status, reply.body], [206, bytes.subarray(from, to)]);
    }
    assert.equal((await ask('/model.weir', { Range: `bytes=${bytes.length}-` })).status, 416);
    assert.equal((await ask('/model.weir', { Range: 'bytes=0-1', 'If-Range': '"another"' })).status, 200);
    for (const path of [
        '/../served-secret',
        '/%2e%2e/served-secret',
        '/..%2fserved-secret',
        '/link',
        '/.hidden',
        '/absent',
    ])
        assert.equal((await ask(path)).status, 404, path);
    assert.equal((await ask('/', { Host: 'elsewhere.example' })).status, 403);
    assert.equal((await ask('/index.html', {}, 'DELETE')).status, 405);
    weir('verify', `${url}model.weir`);
    server.kill('SIGINT');
    assert.deepEqual(await once(server, 'exit'), [0, null]);
});

test('the npm package has types, no dependencies, and loads without a page', async () => {
    const installed = scratch('user/node_modules/weir-viewer');
    mkdirSync(installed, { recursive: true });
    const archive = String(
        execFileSync('scripts/web-package', [join(dirname(program), '../share/weir/web'), scratch()]),
    ).trim();
    execFileSync('tar', ['-xf', archive, '--strip-components=1', '-C', installed]);
    const facts = JSON.parse(readFileSync(join(installed, 'package.json')));
    assert.deepEqual([facts.dependencies, `weir ${facts.version}\n`], [undefined, weir('--version')]);
    assert.equal(typeof (await import(join(installed, facts.main))).WeirViewer, 'function');
    writeFileSync(
        scratch('user/page.ts'),
        `import 'weir-viewer';
        const viewer = document.createElement('weir-viewer');
        viewer.addEventListener('camerachange', event => event.detail.eye[0].toFixed());
        // @ts-expect-error A camera has a target too.
        viewer.camera = { eye: [0, 0, 1] };`,
    );
    execFileSync(resolve('node_modules/.bin/tsc'), ['--strict', '--noEmit', 'page.ts'], {
        cwd: scratch('user'),
        stdio: 'inherit',
    });
});
