// What a build answers on a cluster that holds the objects of history.ts.
import { request as plain } from 'node:http';
import { request as secure } from 'node:https';
import { text } from 'node:stream/consumers';
import { GPU_CLAIMS } from '../../src/api/kinds.js';
import { claim, pod, vmi } from '../../src/sandbox/builders.js';
import { freePort } from '../../src/sandbox/ports.js';
import { type Host, mixedHost } from '../agent/host.js';
import { type Cluster, eventually } from '../e2e/support/cluster.js';
import type { Build } from './build.js';
import { type Fact, shapeOf, surfaceOf } from './fixtures.js';

export const TENANT = 'tenant-acme';

const OBJECTS = ['claim/idle', 'claim/pending', 'claim/lost', 'vm/running', 'vmi/rejected', 'pod/waiting'];
const namespace = TENANT;
const Pod = pod('large', { namespace, gpus: 64 });
const review = (object) => ({ request: { uid: 'u1', namespace, object } });

/** A request, and the JSON to post. */
type Call = [request: string, body?: object];

const HEALTH: Call[] = [['GET /healthz'], ['GET /readyz'], ['GET /metrics'], ['GET /absent']];
const PLAIN: Call[] = [
  ...HEALTH,
  ['GET /'],
  ['GET /ledger'],
  ['GET /ledger/'],
  [`GET /ledger?node=n1&class=l40s&namespace=${TENANT}&flagged=false&limit=1&offset=0`],
  ['GET /ledger?limit=x'],
  ...OBJECTS.map((object): Call => [`GET /explain?namespace=${TENANT}&object=${object}`]),
  [`GET /explain?namespace=${TENANT}&class=l40s&count=1`],
  [`GET /explain?namespace=${TENANT}&object=claim/absent`],
  ['GET /explain?object=node/n1'],
  ['GET /explain?object=node/to'],
  ['GET /explain'],
  ['GET /filter'],
  ['POST /filter', {}],
  ['POST /filter', { Pod, NodeNames: ['n1'] }],
  ['POST /prioritize', { Pod, NodeNames: ['n1'] }],
  ['POST /preempt', { Pod, NodeNameToMetaVictims: {} }],
  ['POST /bind', { PodName: 'absent', PodNamespace: TENANT, PodUID: 'u1', Node: 'n1' }],
];
const TLS: Call[] = [
  ['GET /readyz'],
  ['GET /ledger'],
  ['POST /filter', {}],
  ['POST /admission/pods', review(Pod)],
  ['POST /admission/pods', {}],
  ['POST /admission/vmis', review(vmi('new', { namespace, claims: ['idle'] }))],
  ['POST /admission/claims', review(claim('other', 1, { namespace }))],
];

async function callFacts(cluster: Cluster, listener: string, url: string, calls: Call[]) {
  const facts: Fact[] = [];
  for (const [line, body] of calls) {
    const [method, path] = line.split(' ');
    const options = { method, ca: cluster.authority.cert, headers: { 'content-type': 'application/json' } };
    const response = await new Promise((resolve, reject) => {
      (url.startsWith('https') ? secure : plain)(url + path, options, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    const answer = await text(response);
    const { statusCode, headers } = response;
    const subject = `${listener} ${line}${body && Object.keys(body).length === 0 ? ' {}' : ''}`;
    facts.push([subject, `status=${statusCode}`]);
    if (headers['content-type']?.includes('json'))
      facts.push(...shapeOf(`${listener} ${line.split('?')[0]} ${statusCode}`, JSON.parse(answer)));
    if (path === '/metrics') facts.push(...metricFacts(answer));
  }
  return facts;
}

function metricFacts(exposition: string): Fact[] {
  const families = exposition.matchAll(/^# TYPE (gpu_ledger_\w+) (\w+)\n([^#]*)/gm);
  return [...families].flatMap(([, name, type, samples]) => {
    const labels = [...samples.matchAll(/(\w+)="([^"]*)"/g)].map(([, label, value]) =>
      ['version', 'namespace', 'class'].includes(label) ? label : `${label}=${value}`,
    );
    return [type, ...labels].map((word): Fact => [name, word]);
  });
}

/** Starts `serve` with both of its listeners. */
export async function serve(build: Build, cluster: Cluster) {
  const { cert, key } = await cluster.authority.server();
  const address = `127.0.0.1:${await freePort()}`;
  const serving = await build.start(cluster, [
    'serve',
    `--tls-listen=${address}`,
    `--tls-cert-file=${cluster.write('upgrade.crt', cert)}`,
    `--tls-key-file=${cluster.write('upgrade.key', key)}`,
    `--client-ca=${cluster.write('upgrade-ca.crt', cluster.authority.cert)}`,
  ]);
  return { ...serving, tlsUrl: `https://${address}` };
}

/** Runs the agent of the node `mixed` for as long as `use` takes. */
export async function withAgent<T>(build: Build, cluster: Cluster, host: Host, use: (url: string) => T) {
  mixedHost(await host.startKubelet());
  const agent = await build.start(cluster, ['agent', '--node-name=mixed', ...host.flags]);
  try {
    return await use(agent.url);
  } finally {
    await agent.stop();
  }
}

/** Orders the one l40s that is free, and waits until it is bound. */
export async function order({ api, create }: Cluster, name: string) {
  await create(claim(name, 1, { namespace }));
  await eventually(async () => (await api.get(GPU_CLAIMS, { namespace, name })).status?.phase === 'Bound', {
    what: `GPUClaim ${name} to be Bound`,
  });
}

export async function servedSurface(build: Build, cluster: Cluster, { url, tlsUrl }, host: Host) {
  const printed = async (command: string, ...args: string[]) => {
    const { stdout, stderr } = await build.run([command, ...args, '-o', 'json']);
    if (!stdout) throw new Error(`${command} printed nothing: ${stderr}`);
    return shapeOf(`${command} -o json`, JSON.parse(stdout));
  };
  // `decisions` is empty until there has been one.
  await order(cluster, 'new');
  const fromCluster = `--kubeconfig=${cluster.kubeconfig}`;
  const facts = await Promise.all([
    callFacts(cluster, 'http', url, PLAIN),
    callFacts(cluster, 'https', tlsUrl, TLS),
    withAgent(build, cluster, host, (agent) => callFacts(cluster, 'agent', agent, HEALTH)),
    printed('status', fromCluster),
    printed('doctor', fromCluster),
    ...['vm/running', 'pod/waiting'].map((object) => printed('explain', object, '-n', TENANT, '--url', url)),
    ...['node/n1', 'node/to'].map((object) => printed('explain', object, '--url', url)),
  ]);
  return surfaceOf(facts.flat());
}
