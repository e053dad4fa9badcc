import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { CONFIGURATION_TYPE, extenderEntry } from '../../../src/api/scheduler-configuration.js';
import { mergeConfiguration } from '../../../src/cli/scheduler-config/merge.js';

const kubeadm = readFileSync(new URL('kubeadm.yaml', import.meta.url), 'utf8');
const head = stringify(CONFIGURATION_TYPE);
const options = { url: 'http://127.0.0.1:8888', resources: ['nvidia.com/L40S'] };
const ours = extenderEntry(options);

test('our entry is added, sampling is turned off, and every other line stays', () => {
  const merged = mergeConfiguration(kubeadm, options);
  expect(merged.startsWith(kubeadm.replace(/Score: \d+/g, 'Score: 100'))).toBe(true);
  expect(parse(merged).extenders).toEqual([parse(kubeadm).extenders[0], ours]);
});

test.each([
  ['another extender', kubeadm],
  ['no extenders', head],
  ['an empty list', `${head}extenders: [] # none yet\n`],
  ['a key with no value', `${head}extenders: # none yet\n`],
  ['a list in flow style', `${head}extenders: [{ urlPrefix: "http://127.0.0.1:9000" }]\n`],
  ['lists that are not indented', `${head}profiles:\n- schedulerName: a\n`],
  ['document markers', `---\n${head}---\n`],
  ['Windows line ends', kubeadm.replaceAll('\n', '\r\n')],
  ['classic Mac line ends', kubeadm.replaceAll('\n', '\r')],
  ['JSON', JSON.stringify(parse(kubeadm))],
])('a file with %s is merged, and a second run changes nothing', (_name, text) => {
  const merged = mergeConfiguration(text, options);
  expect(parse(merged).extenders.at(-1)).toEqual(ours);
  for (const comment of text.match(/#.*/g) ?? []) expect(merged).toContain(comment);
  expect(mergeConfiguration(merged, options)).toBe(merged);
});

test('a file keeps its style', () => {
  expect(JSON.parse(mergeConfiguration(JSON.stringify(CONFIGURATION_TYPE), options)).extenders).toEqual([
    ours,
  ]);
  expect(mergeConfiguration(kubeadm.replaceAll('\n', '\r\n'), options)).not.toMatch(/[^\r]\n/);
  expect(mergeConfiguration(`${head}profiles:\n- schedulerName: a\n`, options)).toContain('\n- urlPrefix');
});

test("a new address and resource update our entry, and keep the operator's additions to it", () => {
  const edited = mergeConfiguration(head, options)
    .replace('weight: 10', 'weight: 10 # as documented\n    httpTimeout: 10s')
    .replace('nvidia.com/L40S', 'nvidia.com/L40S # rack 4');
  const changed = { url: 'http://127.0.0.1:9999', resources: ['nvidia.com/L40S', 'nvidia.com/H100'] };
  const merged = mergeConfiguration(edited, changed);
  expect(parse(merged).extenders).toEqual([{ ...extenderEntry(changed), httpTimeout: '10s' }]);
  expect(merged).toMatch(/# as documented.*# rack 4/s);
});

test('an entry written by hand for the same address is put right', () => {
  const text = `${head}extenders:\n  - urlPrefix: ${options.url}/\n    bindVerb: bind\n    ignorable: true\n`;
  expect(parse(mergeConfiguration(text, options)).extenders).toEqual([ours]);
});

test.each([
  ['', /it is empty/],
  ['a: [', /line 1/],
  [`${head}kind: Other\n`, /unique at line 3/],
  [`${head}---\n${head}`, /several YAML documents/],
  ['apiVersion: v1\nkind: Pod\n', /kind: .*KubeSchedulerConfiguration/],
  [head.replace('/v1', '/v1beta3'), /apiVersion: /],
  [`${head}extenders: none\n`, /extenders: .*array/],
  [`${head}profiles: &none []\nextenders: *none\n`, /alias/],
  [`${head}extenders: [{ urlPrefix: other, bindVerb: bind }]`, /at other already binds pods/],
  [
    `${head}extenders: [{ urlPrefix: other, managedResources: [{ name: nvidia.com/L40S }] }]`,
    /manages nvidia/,
  ],
])('%j is refused', (text, message) => {
  expect(() => mergeConfiguration(text, options)).toThrow(message);
});
