// Firefox ESR under Xvfb draws the same. Playwright cannot drive it, so the page reports to a server of the test's.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { writeModel } from './inputs.mjs';
import { Nginx, psnr, publish, render, scratch } from './site.mjs';

const SIZE = { width: 480, height: 320 };

/** Every other host goes to a proxy that is our own nginx, so nothing leaves the machine. */
const preferences = port => ({
    'network.proxy.type': 1,
    'network.proxy.http': '127.0.0.1',
    'network.proxy.http_port': port,
    'network.proxy.ssl': '127.0.0.1',
    'network.proxy.ssl_port': port,
    'network.proxy.failover_direct': false,
    'network.proxy.allow_bypass': false,
    'network.dns.disabled': true,
    'network.trr.mode': 5,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
    'datareporting.policy.dataSubmissionEnabled': false,
    'app.normandy.enabled': false,
    'browser.aboutwelcome.enabled': false,
    'browser.startup.homepage_override.mstone': 'ignore',
    'browser.preonboarding.enabled': false,
    'termsofuse.bypassNotification': true,
    'browser.shell.checkDefaultBrowser': false,
    'webgl.force-enabled': true,
});

async function reportPictures(address) {
    const viewer = document.querySelector('weir-viewer');
    const results = {};
    for (const shade of ['unlit', 'lit']) {
        viewer.setAttribute('shade', shade);
        while (viewer.state === 'loading')
            await new Promise(done => viewer.addEventListener('statechange', done, { once: true }));
        await new Promise(done => setTimeout(done, 300));
        const copy = Object.assign(document.createElement('canvas'), {
            width: viewer.clientWidth,
            height: viewer.clientHeight,
        });
        if (!viewer.problem) copy.getContext('2d').drawImage(viewer.shadowRoot.querySelector('canvas'), 0, 0);
        results[shade] = { state: viewer.state, problem: viewer.problem, picture: copy.toDataURL().split(',')[1] };
    }
    await fetch(address, { method: 'POST', mode: 'no-cors', body: JSON.stringify(results) });
}

test('Firefox', { timeout: 240000 }, async t => {
    const start = (...command) => {
        const child = spawn(...command);
        t.after(async () => child.exitCode === null && child.kill() && (await once(child, 'exit')));
        return child;
    };
    const pack = publish('model', writeModel(scratch('ring.gltf')));
    const nginx = await new Nginx().start();
    const listener = createServer().listen(0, '127.0.0.1');
    t.after(() => (listener.close().closeAllConnections(), nginx.stop()));
    await once(listener, 'listening');
    writeFileSync(
        scratch('firefox.html'),
        `<!doctype html>
        <weir-viewer src="model/model.weir" controls="off" style="width: ${SIZE.width}px; height: ${SIZE.height}px"></weir-viewer>
        <script type="module">import './model/weir-viewer.js'; (${reportPictures})('http://127.0.0.1:${listener.address().port}');</script>`,
    );
    mkdirSync(scratch('profile'));
    writeFileSync(
        scratch('profile/user.js'),
        Object.entries(preferences(nginx.port))
            .map(pair => `user_pref(${pair.map(part => JSON.stringify(part))});\n`)
            .join(''),
    );
    const screen = start('Xvfb', ['-displayfd', '1', '-nolisten', 'tcp', '-screen', '0', '1024x768x24']);
    const DISPLAY = `:${String(await once(screen.stdout, 'data')).trim()}`;
    start('firefox-esr', ['--no-remote', '--profile', scratch('profile'), `${nginx.url}/firefox.html`], {
        env: { PATH: process.env.PATH, HOME: scratch('profile'), DISPLAY, MOZ_CRASHREPORTER_DISABLE: '1' },
        stdio: 'ignore',
    });

    const [request, response] = await once(listener, 'request');
    const results = JSON.parse(await text(request));
    response.end();
    for (const [shade, least] of [
        ['unlit', 45],
        ['lit', 35],
    ]) {
        assert.equal(results[shade].state, 'settled', JSON.stringify(results[shade].problem));
        const picture = Buffer.from(results[shade].picture, 'base64');
        if (process.env.WEIR_SCREENSHOTS)
            writeFileSync(join(process.env.WEIR_SCREENSHOTS, `firefox-${shade}.png`), picture);
        const decibels = psnr(picture, render(pack, SIZE, '--shade', shade));
        t.diagnostic(`${shade}: ${decibels.toFixed(1)} dB`);
        assert.ok(decibels >= least, `${shade}: ${decibels} dB`);
    }
});
