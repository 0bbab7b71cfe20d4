// Times a published folder in Chromium at 1280x720, over a link of 20 Mbit/s and 50 ms.
// Usage: [WEIR_PROGRAM=build/release/bin/weir] node bench/browser.mjs INPUT...
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { launch } from '../tests/web/browser.mjs';
import { Nginx, publish } from '../tests/web/site.mjs';

const BYTES_PER_MILLISECOND = 2500,
    ROUND_TRIP = 50,
    PACKET = 8192,
    RUNS = 5;

/** A proxy to `port`. All its connections share one rate, and each takes a round trip to open. */
export async function slowLink(port) {
    const link = { freeAt: 0, requests: [] };
    const server = createServer({ noDelay: true }, client => {
        const origin = connect({ port, host: '127.0.0.1', noDelay: true });
        const openAt = performance.now() + ROUND_TRIP;
        const at = (time, act) => setTimeout(act, time - performance.now());
        let request;
        client.on('data', bytes => {
            link.requests.push((request = { path: String(bytes).split(' ')[1], began: Date.now(), bytes: 0 }));
            at(Math.max(performance.now(), openAt) + ROUND_TRIP, () => origin.write(bytes));
        });
        void (async () => {
            for await (const bytes of origin)
                for (let sent = 0; sent < bytes.length && !client.destroyed; sent += PACKET) {
                    const packet = bytes.subarray(sent, sent + PACKET);
                    // A timer that is a little late costs the link nothing.
                    link.freeAt =
                        Math.max(link.freeAt, performance.now() - 5) + packet.length / BYTES_PER_MILLISECOND;
                    if (link.freeAt > performance.now()) await new Promise(done => at(link.freeAt, done));
                    client.write(packet);
                    Object.assign(request, { bytes: request.bytes + packet.length, ended: Date.now() });
                }
        })().catch(() => client.destroy());
        client.on('error', () => {}).on('close', () => origin.destroy());
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return Object.assign(link, { url: `http://127.0.0.1:${server.address().port}` });
}

function listenToViewer() {
    self.pictures = [];
    addEventListener('picture', ({ detail }) => self.pictures.push({ ...detail, ended: Date.now() }), true);
    addEventListener('statechange', ({ detail }) => (self.isDone = detail !== 'loading'), true);
}

/** The longest that a call of a script held the page's thread, in milliseconds of its CPU time. */
function longestTask(trace) {
    const events = JSON.parse(trace).traceEvents;
    const mains = events.filter(event => event.args?.name === 'CrRendererMain').map(event => event.tid);
    const calls = events.filter(
        event =>
            mains.includes(event.tid) &&
            /^(FunctionCall|EvaluateScript|v8.evaluateModule|RunMicrotasks)$/.test(event.name),
    );
    return Math.max(...calls.map(event => event.tdur ?? 0)) / 1000;
}

/** One visit with a new browser. The page fills `pictures` and sets `isDone`. Times are from the navigation. */
export async function visit(link, path, isModel, traces = false) {
    const browser = await launch();
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
    await page.addInitScript(listenToViewer);
    await new Promise(done => setTimeout(done, 700));
    if (traces) await browser.startTracing(page, { categories: ['devtools.timeline', 'v8.execute', 'v8'] });
    link.requests = [];
    const start = Date.now();
    await page.goto(link.url + path, { waitUntil: 'commit' });
    await page.waitForFunction(() => self.isDone, null, { polling: 200, timeout: 120000 });
    const pictures = await page.evaluate(() => self.pictures);
    const task = traces ? longestTask(await browser.stopTracing()) : undefined;
    await browser.close();
    const reads = link.requests.filter(request => isModel.test(request.path));
    const [first, last] = [pictures[0], pictures.at(-1)];
    return {
        asked: reads[0].began - start,
        firstIssued: first.ended - first.milliseconds - start,
        firstShown: first.ended - start,
        loaded: Math.max(...reads.map(read => read.ended ?? 0)) - start,
        lastShown: last.ended - start,
        lastDrawing: last.milliseconds,
        kilobytes: reads.reduce((sum, read) => sum + read.bytes, 0) / 1000,
        requests: reads.length,
        task,
        log: { start, pictures, requests: link.requests },
    };
}

export function medians(runs) {
    const keys = Object.keys(runs[0]).filter(key => typeof runs[0][key] === 'number');
    return Object.fromEntries(
        keys.map(key => [key, Math.round(runs.map(run => run[key]).sort((a, b) => a - b)[runs.length >> 1])]),
    );
}

if (import.meta.url.endsWith(process.argv[1])) {
    const nginx = await new Nginx().start();
    const link = await slowLink(nginx.port);
    const results = {};
    for (const input of process.argv.slice(2)) {
        publish('timed', input);
        const runs = [];
        while (runs.length < RUNS) runs.push(await visit(link, '/timed/#shadows=off', /\.weir/));
        results[input] = { ...medians(runs), longestTask: (await visit(link, '/timed/', /\.weir/, true)).task };
    }
    console.table(results);
    await nginx.stop();
}
