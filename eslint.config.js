import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const forbid = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

/** The folders of src/, from the ground up. Each may import policy/ and the layers before its own. */
const LAYERS = [
  ['runtime'],
  ['kube'],
  ['api'],
  ['ledger', 'usage', 'sandbox'],
  ['queue'],
  ['commit'],
  ['scheduler'],
  ['controllers'],
  ['core'],
  ['admission', 'insight'],
  ['server'],
  ['agent'],
  ['cli'],
];

function layerRules() {
  const unplaced = readdirSync(new URL('src', import.meta.url)).filter(
    (name) => !LAYERS.flat().includes(name),
  );
  if (unplaced.length > 0) throw new Error(`give src/${unplaced[0]} a place in LAYERS`);
  // One rule for each depth, so that `../../x/` is known to be src/x and no folder of the same name further in.
  return LAYERS.flatMap((layer, index) =>
    layer.flatMap((folder) => {
      const above = LAYERS.slice(index)
        .flat()
        .filter((other) => other !== folder);
      const banned = [
        ...above,
        ...(folder === 'cli' ? [] : ['sandbox']),
        ...(folder === 'server' ? [] : ['\\.\\./extender']),
      ];
      return [1, 2, 3].map((depth) => ({
        files: [`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`],
        rules: forbid({
          regex: `^(\\.\\./){${depth}}(${banned.join('|')})/`,
          message: `src/${folder} may import only the layers before it; see LAYERS in eslint.config.js.`,
        }),
      }));
    }),
  );
}

export default defineConfig(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  { ignores: ['assets/**'], languageOptions: { globals: globals.node } },
  { files: ['assets/**/*.js'], languageOptions: { globals: globals.browser } },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },
  {
    files: ['{src,extender,policy}/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      complexity: ['error', { max: 18, variant: 'modified' }],
      eqeqeq: 'error',
      // It misreads libraries that declare a subclass as an interface, as winston does.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['policy/**/*.ts'],
    rules: forbid({ regex: '^[^.]|/(src|extender)/', message: 'policy/ is pure: it imports only itself.' }),
  },
  {
    files: ['extender/**/*.ts'],
    rules: forbid({ regex: '/src/', message: 'extender/ declares an interface and src/ implements it.' }),
  },
  ...layerRules(),
  {
    // What decides must run unchanged on a virtual clock.
    files: ['policy/**/*.ts', 'src/{ledger,queue,commit,scheduler,controllers,core,usage}/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', 'setTimeout', 'setInterval', 'setImmediate', 'performance'],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now' },
        { object: 'Math', property: 'random' },
      ],
    },
  },
);
