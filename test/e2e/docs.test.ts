// The YAML that a reader may copy: every block of the manual, and every file of manifests/examples.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { packagePath } from '../../src/runtime/package.js';
import { namespace } from '../../src/sandbox/builders.js';
import { useCluster } from './support/cluster.js';
import { CHART } from './support/release.js';

const cluster = useCluster({ crds: ['gpu', 'usage', 'kubevirt'] });

/** A block that is neither whole objects nor chart values says what it is in its first line. */
const CHART_VALUES = /^# Chart values/;
const NOT_FOR_THE_API = /^# (In |Part of |\S+\.yaml\b)/;

const filesOf = (folder: string) => readdirSync(packagePath(folder)).map((file) => `${folder}/${file}`);
const read = (file: string) => readFileSync(packagePath(file), 'utf8');

function blocksOf(page: string) {
  const text = read(page);
  const blocks = (pattern: RegExp, heading = '') =>
    [...text.matchAll(pattern)].map((match) => ({
      place: `${page}:${text.slice(0, match.index).split('\n').length}`,
      yaml: heading + match[1],
    }));
  return [...blocks(/```ya?ml\n(.*?)```/gs), ...blocks(/^helm .*<<EOF\n([^]*?)^EOF/gm, '# Chart values\n')];
}

const examples = [
  ...['README.md', ...filesOf('docs')].filter((file) => file.endsWith('.md')).flatMap(blocksOf),
  ...filesOf('manifests/examples').map((place) => ({ place, yaml: read(place) })),
];
const values = examples.filter(({ yaml }) => CHART_VALUES.test(yaml));
const fragments = examples.filter(({ yaml }) => NOT_FOR_THE_API.test(yaml));
const manifests = examples.filter((example) => !values.includes(example) && !fragments.includes(example));

/** A file named after the example's place, so that an error says where it is. */
function fileOf({ place, yaml }): string {
  const file = `${cluster.folder}/${place.replaceAll('/', '_')}`;
  writeFileSync(file, yaml);
  return file;
}

// A dry run passes the same validation, and lets two examples use one name.
const apply = (examples) =>
  cluster.kubectl([
    'apply',
    '--dry-run=server',
    '--validate=strict',
    ...examples.map((example) => `--filename=${fileOf(example)}`),
  ]);
const render = (example) =>
  cluster.helm(['template', CHART, '--kube-version=1.34.3', `--values=${fileOf(example)}`]);

beforeAll(() => cluster.create(namespace('tenant-acme'), namespace('tenant-batch')));

test('the API server accepts every manifest', async () => {
  const { code, stdout, stderr } = await apply(manifests);
  // kubectl warns that it did not make the namespaces itself.
  expect(
    stderr.split('\n').filter((line) => line && !line.startsWith('Warning: resource namespaces/')),
  ).toEqual([]);
  expect(code).toBe(0);
  expect(stdout.trim().split('\n')).toHaveLength(
    manifests.flatMap(({ yaml }) => parseAllDocuments(yaml)).length,
  );
});

test.each(values)("the chart's schema accepts $place", async (example) => {
  expect(await render(example)).toMatchObject({ code: 0, stderr: '' });
});

test.each(fragments)('$place is YAML', ({ yaml }) => {
  expect(parseAllDocuments(yaml).flatMap(({ errors }) => errors)).toEqual([]);
});

test('a misspelt field or value would be found', async () => {
  const claim = `${read('manifests/examples/3-claim.yaml')}  durration: 1h\n`;
  expect((await apply([{ place: 'claim', yaml: claim }])).stderr).toContain('unknown field "spec.durration"');
  expect((await render({ place: 'values', yaml: 'evictons: true' })).stderr).toContain('evictons');
});
