// Generates what the browser's tests publish: a scan, a PBR model, a folder of tiles and an image.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PNG } from 'pngjs';

/** `texel` gives red, green and blue from 0 to 1, for u and v from 0 to 1. */
export function png(width, height, texel) {
    const image = new PNG({ width, height });
    for (let i = 0; i < width * height; i++)
        image.data.set(
            [...texel((i % width) / width, Math.floor(i / width) / height), 1].map(value => value * 255),
            4 * i,
        );
    return PNG.sync.write(image, { deflateLevel: 1, filterType: 0 });
}

const wave = turns => 0.5 + 0.4 * Math.sin(2 * Math.PI * turns);
const swirl = (u, v) => [wave(5 * u + wave(3 * v)), wave(9 * v + 2 * wave(4 * u)), wave(40 * u * v)];
/** So that its pack takes many requests. */
const grainy = (u, v) => swirl(u, v).map(value => value + 0.2 * (wave(1e6 * u * v) - 0.5));

/** `place` gives the position at u and v. */
function grid(side, place) {
    const uvs = [],
        indices = [];
    for (let i = 0; i < (side + 1) ** 2; i++) {
        const [x, y] = [i % (side + 1), Math.floor(i / (side + 1))];
        uvs.push([x / side, y / side]);
        if (x < side && y < side) indices.push([i, i + side + 1, i + 1], [i + 1, i + side + 1, i + side + 2]);
    }
    return { uvs, indices, positions: uvs.map(([u, v]) => place(u, v)) };
}

/** Round the Y axis. Its outer radius is 1.4 where `bumps` is 0. */
function torus(side, bumps) {
    return grid(side, (u, v) => {
        const [round, through] = [2 * Math.PI * (u % 1), 2 * Math.PI * (v % 1)];
        const radius = 0.4 + bumps * Math.sin(14 * round) * Math.sin(9 * through);
        const out = 1 + radius * Math.cos(through);
        return [out * Math.cos(round), radius * Math.sin(through), out * Math.sin(round)];
    });
}

export function writeScan(path) {
    const { positions, uvs, indices } = torus(200, 0.02);
    const lines = [
        'ply',
        'format ascii 1.0',
        `element vertex ${positions.length}`,
        ...[...'xyz'].map(axis => `property float ${axis}`),
        ...['red', 'green', 'blue'].map(name => `property uchar ${name}`),
        `element face ${indices.length}`,
        'property list uchar int vertex_indices',
        'end_header',
        ...positions.map((position, i) =>
            [...position, ...swirl(...uvs[i]).map(value => Math.round(255 * value))].join(' '),
        ),
        ...indices.map(face => `3 ${face.join(' ')}`),
    ];
    writeFileSync(path, lines.join('\n') + '\n');
    return path;
}

/** 300 m a side, at map coordinates. Returns its height at whole metres from its corner. */
export function writeTerrain(path) {
    const height = (x, y) => 300 + 3 * Math.sin(x / 20) * Math.cos(y / 15) + 0.05 * ((7 * x + 13 * y) % 5);
    const { positions, indices } = grid(300, (u, v) => [Math.round(300 * u), Math.round(300 - 300 * v)]);
    const vertices = positions.map(([x, y]) => `v ${500000 + x} ${5400000 + y} ${height(x, y).toFixed(4)}\n`);
    writeFileSync(path, [...vertices, ...indices.map(face => `f ${face.map(i => i + 1).join(' ')}\n`)].join(''));
    return height;
}

function writeGltf(path, mesh, material, images, copyright) {
    const uri = (type, bytes) => `data:${type};base64,${Buffer.from(bytes).toString('base64')}`;
    const arrays = [
        Float32Array.from(mesh.positions.flat()),
        Float32Array.from(mesh.uvs.flat()),
        Uint32Array.from(mesh.indices.flat()),
    ];
    const extreme = pick =>
        [0, 1, 2].map(axis =>
            mesh.positions.reduce((most, at) => pick(most, Math.fround(at[axis])), mesh.positions[0][axis]),
        );
    writeFileSync(
        path,
        JSON.stringify({
            asset: { version: '2.0', copyright },
            buffers: arrays.map(array => ({
                byteLength: array.byteLength,
                uri: uri('application/octet-stream', array.buffer),
            })),
            bufferViews: arrays.map((array, buffer) => ({ buffer, byteLength: array.byteLength })),
            accessors: [
                {
                    bufferView: 0,
                    componentType: 5126,
                    type: 'VEC3',
                    count: mesh.uvs.length,
                    min: extreme(Math.min),
                    max: extreme(Math.max),
                },
                { bufferView: 1, componentType: 5126, type: 'VEC2', count: mesh.uvs.length },
                { bufferView: 2, componentType: 5125, type: 'SCALAR', count: arrays[2].length },
            ],
            images: images.map(image => ({ uri: uri('image/png', image) })),
            textures: images.map((_, source) => ({ source })),
            materials: [material],
            meshes: [{ primitives: [{ attributes: { POSITION: 0, TEXCOORD_0: 1 }, indices: 2, material: 0 }] }],
            nodes: [{ mesh: 0 }],
            scenes: [{ nodes: [0] }],
        }),
    );
    return path;
}

export function writeModel(path, copyright = 'Public domain') {
    const material = {
        pbrMetallicRoughness: { baseColorTexture: { index: 0 }, metallicRoughnessTexture: { index: 1 } },
        normalTexture: { index: 2 },
    };
    const images = [
        png(1024, 1024, grainy),
        png(256, 256, (u, v) => [1, 0.3 + 0.6 * wave(4 * u), wave(2 * v)]),
        png(512, 512, (u, v) => [0.35 + 0.3 * wave(24 * u), 0.35 + 0.3 * wave(12 * v), 0.98]),
    ];
    return writeGltf(path, torus(96, 0), material, images, copyright);
}

export function writeTiles(folder) {
    mkdirSync(folder);
    for (const [x, z] of [
        [0, 0],
        [1, 0],
        [0, 1],
        [1, 1],
    ]) {
        const mesh = grid(48, (u, v) => [x + u, 0.2 * wave(x + u) * wave(1.5 * (z + v)), z + v]);
        const image = png(512, 512, (u, v) => swirl((x + u) / 2, (z + v) / 2));
        writeGltf(
            join(folder, `tile-${x}-${z}.gltf`),
            mesh,
            { pbrMetallicRoughness: { baseColorTexture: { index: 0 }, metallicFactor: 0 } },
            [image],
        );
    }
    return folder;
}

export function writeImage(path) {
    writeFileSync(path, png(1600, 1100, swirl));
    return path;
}
