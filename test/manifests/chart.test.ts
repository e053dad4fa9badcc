import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from '@jest/globals';
import { parse, parseAllDocuments } from 'yaml';
import { version } from '../../src/runtime/package.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { extenderEntry, schedulerConfiguration } from '../../src/api/scheduler-configuration.js';
import { CHART } from '../e2e/support/release.js';
import { run } from '../e2e/support/run.js';

let helm: string;
beforeAll(async () => void (helm = await findProgram('helm')), 600_000);

// Making RSA keys is most of a render's time.
const certificates = { source: 'cert-manager' };
const render = (values, ...flags) =>
  run(helm, ['template', 'gpu-ledger', CHART, '-n', 'gpu', '-f', '-', '--kube-version=1.34.3', ...flags], {
    input: JSON.stringify({ certificates, ...values }),
  });

async function objects(values, ...flags) {
  const { stdout, stderr } = await render(values, ...flags);
  expect(stderr).toBe('');
  const all = parseAllDocuments(stdout).map((document) => document.toJS());
  const find = (kind, name = 'gpu-ledger') => all.find((o) => o?.kind === kind && o.metadata.name === name);
  return { all, find, container: (name?) => find('Deployment', name).spec.template.spec.containers[0] };
}
const file = (name) => readFileSync(`${CHART}/${name}`, 'utf8');

test("the chart has the package's version", () => {
  expect(parse(file('Chart.yaml'))).toMatchObject({ version, appVersion: version });
});

test('with cert-manager two renders are identical, and its certificates are those that are used', async () => {
  expect((await render({})).stdout).toBe((await render({})).stdout);
  const { all, find } = await objects({});
  expect(all.filter((object) => object?.kind === 'Secret')).toEqual([]);
  for (const name of ['gpu-ledger', 'gpu-ledger-scheduler']) {
    const { secretName, commonName } = find('Certificate', name).spec;
    expect(find('Deployment', name).spec.template.spec.volumes).toContainEqual({
      name: 'tls',
      secret: { secretName },
    });
    expect(commonName).toBe(name);
  }
  for (const kind of ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration']) {
    expect(find(kind).metadata.annotations).toEqual({ 'cert-manager.io/inject-ca-from': 'gpu/gpu-ledger' });
  }
});

test("the bundled scheduler is configured as `scheduler-config` would, at a managed cluster's version", async () => {
  const gpuResources = ['amd.com/gpu', 'nvidia.com/L40S'];
  const { find, container } = await objects({ gpuResources }, '--kube-version=v1.33.4-eks-4f2d1c7');
  const configuration = parse(find('ConfigMap', 'gpu-ledger-scheduler').data['config.yaml']);
  const { urlPrefix: url, tlsConfig: tls } = configuration.extenders[0];
  expect(configuration).toMatchObject(schedulerConfiguration({ url, resources: gpuResources, tls }));
  expect(container().args).toContain('--managed-resources=amd.com/gpu,nvidia.com/L40S');
  expect(container('gpu-ledger-scheduler').image).toMatch(/:v1\.33\.4$/);
});

test('in observe mode the bundled scheduler does not depend on us, as with `scheduler-config`', async () => {
  const { find } = await objects({ mode: 'observe' });
  const [extender] = parse(find('ConfigMap', 'gpu-ledger-scheduler').data['config.yaml']).extenders;
  const { urlPrefix: url, tlsConfig: tls } = extender;
  expect([extender.ignorable, extender.bindVerb]).toEqual([true, undefined]);
  expect(extender).toEqual(extenderEntry({ url, tls, resources: ['nvidia.com/gpu'], mode: 'observe' }));
});

test('by default we may delete no pod or VMI, and read no Secret', async () => {
  const { rules } = (await objects({})).find('ClusterRole');
  const allowed = (verb) =>
    rules.filter(({ verbs }) => verbs.includes(verb)).flatMap(({ resources }) => resources);
  expect(allowed('delete')).toEqual(['gpuclaims', 'workloads', 'gpuhistories']);
  expect(allowed('list')).not.toContain('secrets');
});

test.each([
  [{ evictions: true }, ['delete pods', 'patch pods/status']],
  [{ evictions: true, mode: 'observe' }, []],
  [{ admission: { gate: true } }, ['delete pods']],
])('of what evicting needs, %j gives %j', async (values, expected) => {
  const { rules } = (await objects(values)).find('ClusterRole');
  const given = rules.flatMap(({ verbs, resources }) =>
    verbs.flatMap((verb) => resources.map((resource) => `${verb} ${resource}`)),
  );
  expect(given.filter((right) => /^delete pods$|pods\/status/.test(right))).toEqual(expected);
});

test('a default budget of zero is passed on', async () => {
  expect((await objects({ defaultBudget: 0 })).container().args).toContain('--default-budget=0');
});

test('the alert rules and the dashboard are shipped unchanged', async () => {
  const monitoring = { serviceMonitor: true, prometheusRule: true, dashboard: true, labels: { team: 'a' } };
  const { find } = await objects({ monitoring });
  expect(find('PrometheusRule').spec).toEqual(parse(file('files/alerts.yaml')));
  expect(find('ConfigMap', 'gpu-ledger-dashboard').data['gpu-ledger.json']).toBe(
    file('files/dashboard.json'),
  );
  const { metadata, spec } = find('ServiceMonitor');
  expect(metadata.labels.team).toBe('a');
  expect(find('Service').metadata.labels).toMatchObject(spec.selector.matchLabels);
  expect(find('Secret', spec.endpoints[0].authorization.credentials.name)).toBeDefined();
});

test.each([
  [{ gpuResources: [] }, 'gpuResources'],
  [{ gpuResources: ['nvidia.com/*'] }, 'gpuResources'],
  [{ scheduler: { mode: 'both' } }, 'scheduler/mode'],
  [{ lostGrace: '5 minutes' }, 'lostGrace'],
  [{ rawGPUs: 'forbidden' }, 'rawGPUs'],
  [{ strictBudgets: 'yes' }, 'strictBudgets'],
  [{ podSecurityContext: { runAsUsr: 1 } }, 'runAsUsr'],
  [{ agent: { podSecurityContext: { runAsUser: 'root' } } }, 'runAsUser'],
  [{ admission: { vmClaimNamespaces: { tenant: 'true' } } }, 'vmClaimNamespaces'],
  [{ networkPolicy: { from: [{ cidr: '10.0.0.0/8' }] } }, 'networkPolicy'],
  [{ scheduler: { mode: 'external', takeOverFrom: ['a'] } }, 'scheduler.takeOverFrom'],
  [{ scheduler: { otherNames: ['a'], takeOverFrom: ['a'] } }, 'scheduler.takeOverFrom'],
  [{ fabric: { pools: { a: {} } } }, 'fabric.driver'],
])('%j is refused by name', async (values, name) => {
  expect(await render(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(name) });
});
