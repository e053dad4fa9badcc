// A Helm release on the real control plane. Nothing there runs pods, so a stand-in for kubelet starts
// each workload's program on loopback, with the arguments, volumes and ServiceAccount of its template.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { namespacedKind } from '../../../src/api/kinds.js';
import { unlessMissing } from '../../../src/kube/api.js';
import { packagePath } from '../../../src/runtime/package.js';
import type { Child } from '../../../src/sandbox/child.js';
import { freePort } from '../../../src/sandbox/ports.js';
import { BINARY, cleanEnvironment } from '../../../src/sandbox/serve.js';
import type { Cluster } from './cluster.js';

export const CHART = packagePath('manifests', 'chart');
export const HOME = 'gpu-system';
export const KUBEVIRT = {
  name: 'system:serviceaccount:kubevirt:kubevirt-controller',
  token: 'kubevirt',
  groups: ['system:masters'],
};

const SERVICES = namespacedKind('v1', 'Service');

export class Release {
  private running: Child[] = [];

  private constructor(
    private readonly cluster: Cluster,
    /** The Service's port, on which `serve` listens too. */
    readonly port: number,
  ) {}

  static async on(cluster: Cluster) {
    return new Release(cluster, await freePort());
  }

  /** Stops what runs, and installs or upgrades the release. */
  async apply(values: object, chart = CHART) {
    const { api, helm, write } = this.cluster;
    await this.stop();
    const service = { namespace: HOME, name: 'gpu-ledger' };
    const installed = await unlessMissing(api.get(SERVICES, service));
    if (installed) await api.delete(SERVICES, service);
    const file = write('values.json', JSON.stringify({ service: { port: this.port }, ...values }));
    const verb = installed ? ['upgrade'] : ['install', '--create-namespace'];
    const result = await helm([...verb, 'gpu-ledger', chart, '-n', HOME, '-f', file]);
    if (result.code !== 0) throw new Error(result.stderr);

    // No proxy serves the Service's address. The API server still checks the certificate for its name.
    await api.delete(SERVICES, service);
    const spec = { type: 'ExternalName', externalName: 'localhost' };
    await api.create(SERVICES, { metadata: service, spec });
  }

  async stop() {
    await Promise.all(this.running.splice(0).map((child) => child.stop('SIGTERM')));
  }

  get(kind: string, name: string, apiVersion = 'v1', namespace = HOME) {
    return this.cluster.api.get(namespacedKind(apiVersion, kind), { namespace, name });
  }

  async token(name: string, { namespace = HOME, boundObjectRef = undefined } = {}): Promise<string> {
    const accounts = namespacedKind('v1', 'ServiceAccount');
    const request = {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { boundObjectRef },
    };
    return (await this.cluster.api.post(accounts, { namespace, name }, 'token', request)).status.token;
  }

  /** Writes a Secret's or ConfigMap's keys into a new folder. */
  async mount({ secret, configMap }): Promise<string> {
    const folder = mkdtempSync(`${this.cluster.folder}/volume-`);
    if (!secret && !configMap) return folder;
    const { data } = await (secret
      ? this.get('Secret', secret.secretName)
      : this.get('ConfigMap', configMap.name));
    for (const [key, text] of Object.entries<string>(data)) {
      writeFileSync(`${folder}/${key}`, secret ? Buffer.from(text, 'base64') : text);
    }
    return folder;
  }

  /** A pod spec's arguments with variables filled in and paths moved; a host path gets an empty folder. */
  private async prepare(spec) {
    const [{ args, env = [], volumeMounts }] = spec.containers;
    const fields = { 'status.podIP': '127.0.0.1', 'spec.nodeName': spec.nodeName };
    const replacements = env.map(({ name, value, valueFrom }) => [
      `$(${name})`,
      value ?? fields[valueFrom.fieldRef.fieldPath],
    ]);
    for (const { name, mountPath } of volumeMounts) {
      replacements.push([mountPath, await this.mount(spec.volumes.find((volume) => volume.name === name))]);
    }
    const local = (text: string) => replacements.reduce((all, [from, to]) => all.replaceAll(from, to), text);
    return { args: args.map(local) as string[], local };
  }

  /** Runs our binary as a pod with this spec would, and waits until it is ready. */
  async run(spec, token: string, tlsPort = this.port) {
    const port = await freePort();
    const args = (await this.prepare(spec)).args.map((arg) =>
      arg
        .replace(/^--listen=.*/, `--listen=127.0.0.1:${port}`)
        .replace(/(127\.0\.0\.1)?:8443$/, `127.0.0.1:${tlsPort}`),
    );
    const env = { ...cleanEnvironment(), KUBECONFIG: this.cluster.kubeconfigFor(token) };
    const child = this.cluster.spawn(spec.containers[0].name, process.execPath, [BINARY, ...args], env);
    this.running.push(child);
    const url = `http://127.0.0.1:${port}`;
    const probe = args[0] === 'serve' ? '/readyz' : '/healthz';
    await child.until(probe, async () => (await fetch(url + probe)).ok);
    return { ...child, url };
  }

  async runDeployment(name = 'gpu-ledger', tlsPort = this.port) {
    const { spec } = (await this.get('Deployment', name, 'apps/v1')).spec.template;
    return this.run(spec, await this.token(spec.serviceAccountName), tlsPort);
  }

  async runScheduler() {
    const { spec } = (await this.get('Deployment', 'gpu-ledger-scheduler', 'apps/v1')).spec.template;
    const { args, local } = await this.prepare(spec);
    const [file] = args.filter((arg) => arg.startsWith('--config='));
    const configuration = parse(local(readFileSync(file.slice('--config='.length), 'utf8')));
    const [extender] = configuration.extenders;
    extender.urlPrefix = extender.urlPrefix.replace(`gpu-ledger.${HOME}.svc`, '127.0.0.1');
    const kubeconfig = this.cluster.kubeconfigFor(await this.token(spec.serviceAccountName));
    const scheduler = await this.cluster.startScheduler(
      { ...configuration, clientConnection: { kubeconfig } },
      args.filter((arg) => arg !== file),
    );
    this.running.push(scheduler);
    return scheduler;
  }
}
