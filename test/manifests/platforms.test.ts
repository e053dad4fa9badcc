// The chart on other platforms, and under both major versions of Helm.
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parse, parseAllDocuments } from 'yaml';
import { packagePath } from '../../src/runtime/package.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { CHART } from '../e2e/support/release.js';
import { run } from '../e2e/support/run.js';
import { helm3 } from '../node/programs.js';

const EVERYTHING = {
  certificates: { source: 'cert-manager' },
  agent: { enabled: true, namespace: 'agents' },
  fabric: { driver: 'fabric.example.com' },
};

describe.each([
  ['Helm 3', helm3],
  ['the latest Helm', () => findProgram('helm')],
])('with %s', (_, find) => {
  let helm: string;
  beforeAll(async () => void (helm = await find()), 600_000);

  const render = (values, { chart = CHART, version = '1.34.3' } = {}) =>
    run(helm, ['template', 'gpu-ledger', chart, '-n', 'gpu', '-f', '-', `--kube-version=${version}`], {
      input: JSON.stringify({ ...EVERYTHING, ...values }),
    });
  async function objects(values, options?) {
    const { code, stdout, stderr } = await render(values, options);
    expect({ code, stderr }).toMatchObject({ code: 0 });
    return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
  }
  /** By component. */
  const pods = async (values, options?) =>
    Object.fromEntries(
      (await objects(values, options))
        .flatMap(({ spec }) => spec?.template ?? [])
        .map(({ metadata, spec }) => [metadata.labels['app.kubernetes.io/component'], spec]),
    );

  test("a version that may be Helm's guess needs the scheduler's tag", async () => {
    const guessed = { version: '1.34.0' };
    expect(await render({}, guessed)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('scheduler.image.tag'),
    });
    const { scheduler } = await pods({ scheduler: { image: { tag: 'v1.34.0' } } }, guessed);
    expect(scheduler.containers[0].image).toMatch(/:v1\.34\.0$/);
    expect(await render({ scheduler: { mode: 'external' } }, guessed)).toMatchObject({ code: 0 });
  });

  test('OpenShift can assign the user', async () => {
    const { ledger, scheduler, pools } = await pods({
      podSecurityContext: { runAsUser: null, runAsGroup: null },
    });
    for (const { securityContext } of [ledger, scheduler, pools])
      expect(securityContext).toEqual({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } });
  });

  test("--reuse-values, which has only the last release's values, loosens no pod", async () => {
    const chart = mkdtempSync(`${tmpdir()}/gpu-ledger-chart-`);
    cpSync(CHART, chart, { recursive: true });
    cpSync(packagePath('test/upgrade/releases/1d02672/values.yaml'), `${chart}/values.yaml`);
    const reused = await pods({}, { chart }).finally(() => rmSync(chart, { recursive: true }));
    const contexts = (specs) =>
      Object.values(specs).map(({ securityContext, containers }) => [
        securityContext,
        containers[0].securityContext,
      ]);
    expect(contexts(reused)).toEqual(contexts(await pods({})));
  });

  test('every pod has our priority, which preempts nobody, unless it is given another or none', async () => {
    const names = async (values) => Object.values(await pods(values)).map((spec) => spec.priorityClassName);
    expect((await objects({})).filter(({ kind }) => kind === 'PriorityClass')).toMatchObject([
      { metadata: { name: 'gpu-ledger' }, preemptionPolicy: 'Never' },
    ]);
    expect(await names({})).toEqual(Array(4).fill('gpu-ledger'));
    expect(await names({ priorityClassName: 'mine' })).toEqual(['gpu-ledger', 'mine', 'mine', 'mine']);
    expect(await names({ priorityClass: false })).toEqual(Array(4).fill(undefined));
  });

  test('each component has a NetworkPolicy, which opens only a port that it has', async () => {
    const peer = { ipBlock: { cidr: '10.0.0.0/24' } };
    const values = { networkPolicy: { enabled: true, from: [peer] } };
    const specs = await pods(values);
    const policies = (await objects(values)).filter(({ kind }) => kind === 'NetworkPolicy');
    const opened = policies.map(({ metadata, spec: { podSelector, ingress = [] } }) => {
      const component = podSelector.matchLabels['app.kubernetes.io/component'];
      for (const { from } of ingress) expect(from).toEqual([{ podSelector: expect.anything() }, peer]);
      const numberOf = ({ port }) =>
        specs[component].containers[0].ports.find(({ name }) => name === port).containerPort;
      return [metadata.namespace, component, ...ingress.flatMap(({ ports }) => ports.map(numberOf))].join(
        ' ',
      );
    });
    expect(opened).toEqual(['agents agent 8889', 'gpu ledger 8443', 'gpu pools 8889', 'gpu scheduler']);
  });

  test("Cozystack's webhook for VMs skips exempt namespaces too", async () => {
    const values = parse(readFileSync(packagePath('manifests/examples/values-cozystack.yaml'), 'utf8'));
    values.admission.exemptNamespaces = ['tenant-ops'];
    const { webhooks } = (await objects(values)).find(({ kind }) => kind === 'MutatingWebhookConfiguration');
    const { namespaceSelector } = webhooks.find(({ name }) => name.startsWith('vm-claims'));
    expect(namespaceSelector.matchExpressions).toMatchObject([
      { operator: 'Exists' },
      { values: ['tenant-ops'] },
    ]);
  });
});
