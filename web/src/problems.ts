// A sentence for each thing that can go wrong, which says what to do about it.
import type { ProblemKind } from './messages';

export const SENTENCES: Record<ProblemKind, string> = {
    blocked:
        'This page may not start the viewer. Its Content-Security-Policy must allow worker-src blob: and wasm-unsafe-eval.',
    changed: 'The model was replaced on the server while it was loading. Reload to see the new one.',
    code: 'The viewer’s code did not load. Check that its .bin files were copied along with weir-viewer.js, and reload.',
    cors: 'The model’s server does not let this page read it. Have it send the CORS header Access-Control-Allow-Origin, or put the model on this page’s server.',
    damaged:
        'The model’s file is damaged, or is not a Weir pack. Check it with “weir verify”, and upload it again.',
    denied: 'The server denies access to the model. Sign in, or make the file public.',
    device: 'The graphics driver failed. Reload, or update the browser and the driver.',
    file: 'A browser cannot stream a model from a file: address. Run “weir serve” on this folder, or copy it to a web server.',
    marks: 'The painted marks did not load. Publish the model again, together with its marks.',
    memory: 'The model needs more memory than this viewer may use. Raise its budget, or try a larger device.',
    missing: 'The server has no such model (404). Check its address, and that the .weir file was uploaded.',
    network: 'The model’s server cannot be reached. Check your connection; loading goes on when it is back.',
    notes: 'The notes did not load. Check that their file is JSON in UTF-8; “weir render” says what is wrong with it.',
    ranges: 'This server does not answer range requests, so the model cannot stream. Use one that does, such as “weir serve” or nginx.',
    truncated: 'Only a part of the model is on the server. Wait for its upload to end, or upload it again.',
    unsupported:
        'This viewer cannot read the model. Publish it again with the latest Weir, on a server that does not compress .weir files.',
    webgl: 'This browser has no WebGL 2, or it is switched off. Turn on hardware acceleration, or use a current Chrome, Firefox or Safari.',
};
