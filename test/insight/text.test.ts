import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { age, paintFor, plain, table } from '../../src/insight/text/layout.js';
import { comment, kubectl } from '../../src/cli/cluster/script.js';

test('a table lines up as kubectl does, and a cell cannot drive the terminal', () => {
  const columns = [
    ['NAME', (row) => row.name],
    ['NOTE', (row) => row.note],
  ] as const;
  expect(table(columns, [{ name: 'a-long-name' }, { name: 0, note: '\u001b[2J\nx' }], plain)).toEqual([
    'NAME          NOTE',
    'a-long-name   <none>',
    '0             \\u001b[2J\\u000ax',
  ]);
});

test('colour needs a terminal, and NO_COLOR turns it off', () => {
  expect(paintFor({ isTTY: true }, {})('red', 'x')).toBe('\u001b[31mx\u001b[0m');
  expect(paintFor({ isTTY: true }, { NO_COLOR: '1' })('red', 'x')).toBe('x');
  expect(paintFor({ isTTY: false }, {})('red', 'x')).toBe('x');
});

test.each([
  [-5, '0s'],
  [119, '119s'],
  [120, '2m'],
  [47 * 3600, '47h'],
  [48 * 3600, '2d'],
])('%i seconds ago is %s', (seconds, text) => {
  expect(age(new Date(0).toISOString(), new Date(1000 * seconds).toISOString())).toBe(text);
});

test('a shell reads a printed command as the words that it was made from', () => {
  const patch = { name: "it's $(echo x) `echo y` \\ \n\u0085" };
  const script = [
    'kubectl() { printf "%s\\n" "$@"; }',
    comment('a note\necho broke out'),
    kubectl({ context: 'my cluster' }, ['-p', JSON.stringify(patch)]),
  ];
  const [context, flag, json] = execFileSync('sh', ['-c', script.join('\n')], { encoding: 'utf8' }).split(
    '\n',
  );
  expect([context, flag, JSON.parse(json)]).toEqual(['--context=my cluster', '-p', patch]);
});
