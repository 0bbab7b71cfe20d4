// ESLint's rules: the strict ones with types for the viewer, and the recommended ones for its tests.
import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default [
    js.configs.recommended,
    { files: ['**/*.js', '**/*.mjs'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
    ...typescript.configs.strictTypeChecked.map(config => ({ ...config, files: ['web/**/*.ts'] })),
    {
        files: ['web/**/*.ts'],
        languageOptions: { parserOptions: { projectService: true } },
        rules: {
            '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
            '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
            '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
        },
    },
];
