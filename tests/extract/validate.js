// Runs Khronos's glTF validator on each file, prints its errors, and exits with 1 if there are any.
// Usage: node tests/extract/validate.js FILE...
const fs = require('fs');
const path = require('path');
const validator = require('gltf-validator');

const ERROR = 0;

async function validate(file) {
    const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), {
        externalResourceFunction: async (uri) =>
            new Uint8Array(fs.readFileSync(path.join(path.dirname(file), decodeURIComponent(uri)))),
    });
    for (const issue of report.issues.messages.filter((message) => message.severity === ERROR))
        console.error(`${file}: ${issue.pointer}: ${issue.code}: ${issue.message}`);
    console.log(`${file}: ${report.issues.numErrors} errors, ${report.issues.numWarnings} warnings`);
    if (report.issues.numErrors)
        process.exitCode = 1;
}

(async () => {
    for (const file of process.argv.slice(2))
        await validate(file);
})();
