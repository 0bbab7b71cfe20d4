// A scratch folder that nginx serves on loopback, and the weir program that fills it.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PNG } from 'pngjs';

export const program = process.env.WEIR_PROGRAM ?? 'build/test/bin/weir';
export const folder = mkdtempSync(join(tmpdir(), 'weir-web-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

export const scratch = (...names) => join(folder, ...names);
export const weir = (...words) => execFileSync(program, words, { encoding: 'utf8', stdio: 'pipe' });

/** Returns the pack's path. */
export function publish(name, input, ...options) {
    weir('publish', input, '-o', scratch(name), ...options);
    return scratch(name, 'model.weir');
}

export async function freePort() {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await once(server.close(), 'close');
    return port;
}

export async function until(condition, seconds = 120) {
    for (const end = Date.now() + seconds * 1000; !(await condition()); await sleep(20))
        assert.ok(Date.now() < end, `waited in vain for ${condition}`);
}

/** Under /cors/ it has the same files with a CORS header, and under /whole/ without ranges. */
export class Nginx {
    async start() {
        this.port ??= await freePort();
        this.url = `http://127.0.0.1:${this.port}`;
        const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
            kind => `${kind}_temp_path ${folder}/temp;`,
        );
        writeFileSync(
            scratch('nginx.conf'),
            `daemon off; master_process off; pid nginx.pid; events {}
            http { ${temporary.join(' ')} log_format brief '$uri $status $body_bytes_sent'; access_log access.log brief;
                types { text/html html; text/javascript js; } default_type application/octet-stream;
                gzip on; gzip_types text/javascript;
                server { listen 127.0.0.1:${this.port}; root ${folder};
                    location /cors/ { alias ${folder}/; add_header Access-Control-Allow-Origin *; }
                    location /whole/ { alias ${folder}/; max_ranges 0; } } }`,
        );
        this.process = spawn('/usr/sbin/nginx', [
            '-p',
            folder,
            '-c',
            scratch('nginx.conf'),
            '-e',
            scratch('nginx.log'),
        ]);
        await until(
            () =>
                fetch(this.url).then(
                    () => true,
                    () => false,
                ),
            10,
        );
        return this;
    }

    async stop() {
        if (this.process.exitCode === null && this.process.kill()) await once(this.process, 'exit');
    }

    /** Those since the last call. */
    takeRequests() {
        const lines = readFileSync(scratch('access.log'), 'utf8').split('\n').filter(Boolean);
        writeFileSync(scratch('access.log'), '');
        return lines
            .map(line => line.split(' '))
            .map(([path, status, bytes]) => ({ path, status: Number(status), bytes: Number(bytes) }));
    }
}

export function render(pack, { width, height }, ...options) {
    weir('render', pack, '-o', scratch('rendered.png'), '--size', `${width}x${height}`, ...options);
    return readFileSync(scratch('rendered.png'));
}

/** Of two PNG files as they show over black. */
export function psnr(first, second) {
    const [a, b] = [first, second].map(file => PNG.sync.read(file));
    assert.deepEqual([a.width, a.height], [b.width, b.height]);
    let sum = 0,
        count = 0;
    for (let at = 0; at < a.data.length; at += 4) {
        const [ours, theirs] = [a, b].map(({ data }) =>
            [0, 1, 2].map(i => Math.round((data[at + i] * data[at + 3]) / 255)),
        );
        if (!ours.some(Boolean) && !theirs.some(Boolean)) continue;
        ours.forEach((value, i) => (sum += (value - theirs[i]) ** 2));
        count++;
    }
    assert.ok(count > a.width * a.height * 0.03, 'the pictures are nearly empty');
    return 10 * Math.log10((255 ** 2 * 3 * a.width * a.height) / sum);
}
