import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { CRDS, GPU_CLAIMS, NAMESPACES, PODS, VMS, VOLUME_CLAIMS } from '../../src/api/kinds.js';
import { listAll, unlessMissing } from '../../src/kube/api.js';
import { EVENTS } from '../../src/kube/events.js';
import { type Kind, refOf } from '../../src/kube/objects.js';
import { claim, gpuClass, namespace, node, pod, resourceOf, vm } from '../../src/sandbox/builders.js';
import { installCrds, minimalCrd } from '../../src/sandbox/crds.js';
import { freePort } from '../../src/sandbox/ports.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import type { Serving } from '../../src/sandbox/serve.js';
import { claimRecordName } from '../../src/usage/billed-claim.js';
import {
  BUCKET_CLAIMS,
  DATA_VOLUMES,
  SERVICES,
  WORKLOAD_MONITORS,
  WORKLOADS,
} from '../../src/usage/kinds.js';
import type { Json } from '../support/api/json.js';
import {
  appPod,
  bucket,
  dataVolume,
  disk,
  loadBalancer,
  monitor,
  MONITOR_LABEL,
} from '../usage/monitors/objects.js';
import { eventually, useCluster } from './support/cluster.js';

const cluster = useCluster({
  crds: ['gpu', 'kubevirt', 'usage'],
  scheduler: 'extender',
  controllers: ['garbagecollector', 'namespace'],
  standIns: true,
});

let us: Serving | undefined;

async function restart(...flags: string[]) {
  await us?.stop();
  us = await cluster.serve(flags);
}

const ref = (key: string) => ({ namespace: 'default', ...refOf(key) });
const find = (kind: Kind, key: string): Promise<Json> => unlessMissing(cluster.api.get(kind, ref(key)));
const appears = (key: string): Promise<Json> => eventually(() => cluster.api.get(WORKLOADS, ref(key)));
const goes = (kind: Kind, key: string) =>
  eventually(async () => expect(await find(kind, key)).toBeUndefined());
const shows = (kind: Kind, key: string, expected: Json) =>
  eventually(async () => expect(await find(kind, key)).toMatchObject(expected));

/** Collects every later version of the objects of a kind. */
async function follow(kind: Kind): Promise<{ type: string; object: Json }[]> {
  const events: { type: string; object: Json }[] = [];
  const { resourceVersion } = await cluster.api.list(kind);
  const watch = cluster.api.watch(kind, { resourceVersion, signal: cluster.signal }, (event) => {
    if (event.type !== 'BOOKMARK') events.push(event);
  });
  watch.catch(() => undefined);
  return events;
}

beforeAll(() => cluster.create(node('n1', 64), gpuClass()));

describe("a claim's record", () => {
  beforeAll(() => restart());

  async function deleteClaim(name: string, cascade: string) {
    const result = await cluster.kubectl([
      'delete',
      'gpuclaim',
      name,
      `--cascade=${cascade}`,
      '--wait=false',
    ]);
    expect(result).toMatchObject({ code: 0 });
  }

  async function startUser(claimName: string, namespace = 'default') {
    await cluster.create(
      claim(claimName, 1, { namespace }),
      pod(claimName, { namespace, gpus: 1, claims: [claimName] }),
    );
    await shows(PODS, `${namespace}/${claimName}`, { status: { phase: 'Running' } });
  }

  test('is one unchanged object through attachment and a restart', async () => {
    await cluster.create(claim('kept', 2, { labels: { team: 'a' } }));
    const record = await appears('gpu-kept');
    expect(record.status).toMatchObject({ kind: 'gpu-claim', resources: { 'gpu.cozystack.io/l40s': '2' } });
    expect(record.metadata.labels).toBeUndefined();
    expect(us!.output()).toContain('hold started');

    await restart();
    await cluster.create(pod('kept', { gpus: 2, claims: ['kept'] }));
    await shows(PODS, 'kept', { status: { phase: 'Running' } });
    expect(await find(WORKLOADS, 'gpu-kept')).toEqual(record);
  });

  test('the longest names, and names chosen to collide with their records, each get their own', async () => {
    const long = `${'a'.repeat(214)}.${'b'.repeat(37)}`;
    const taken = claimRecordName(`${long}1`);
    const names = [
      `${long}1`,
      `${long}2`,
      taken,
      taken.slice('gpuh-'.length),
      `h${taken.slice('gpuh'.length)}`,
    ];
    await cluster.create(...names.map((name) => claim(name)));
    for (const name of names) {
      expect((await appears(claimRecordName(name))).metadata.ownerReferences).toMatchObject([{ name }]);
    }
  });

  test.each(['background', 'foreground', 'orphan'])('--cascade=%s leaves none behind', async (cascade) => {
    await cluster.create(claim(cascade));
    await appears(`gpu-${cascade}`);
    await deleteClaim(cascade, cascade);
    await goes(GPU_CLAIMS, cascade);
    expect(await find(WORKLOADS, `gpu-${cascade}`)).toBeUndefined();
  });

  test.each(['foreground', 'orphan'])(
    'after --cascade=%s, a claim in use is billed until its pod goes',
    async (cascade) => {
      const name = `busy-${cascade}`;
      await startUser(name);
      await appears(`gpu-${name}`);
      await deleteClaim(name, cascade);
      await eventually(async () =>
        expect((await find(GPU_CLAIMS, name)).metadata.finalizers).toHaveLength(1),
      );
      await shows(WORKLOADS, `gpu-${name}`, { metadata: { ownerReferences: [{ name }] } });

      await cluster.api.delete(PODS, ref(name));
      await goes(GPU_CLAIMS, name);
      expect(await find(WORKLOADS, `gpu-${name}`)).toBeUndefined();
    },
  );

  test('does not keep a namespace from being deleted', async () => {
    await cluster.create(namespace('leaving'));
    await startUser('a', 'leaving');
    await appears('leaving/gpu-a');
    await cluster.api.delete(NAMESPACES, { name: 'leaving' });
    await goes(NAMESPACES, 'leaving');
  });

  test('with us stopped, the garbage collector removes it; one that was orphaned goes when we return', async () => {
    await cluster.create(claim('collected'), claim('orphaned'));
    await Promise.all([appears('gpu-collected'), appears('gpu-orphaned')]);
    await us!.stop();
    await deleteClaim('collected', 'background');
    await deleteClaim('orphaned', 'orphan');
    await eventually(async () =>
      expect((await find(GPU_CLAIMS, 'orphaned')).metadata.finalizers).toHaveLength(1),
    );
    for (const name of ['collected', 'orphaned']) {
      await cluster.api.patch(GPU_CLAIMS, ref(name), { metadata: { finalizers: null } });
    }
    await goes(WORKLOADS, 'gpu-collected');
    expect(await find(WORKLOADS, 'gpu-orphaned')).toBeDefined();
    await restart('--usage-monitor', 'gpus');
    await goes(WORKLOADS, 'gpu-orphaned');
  });

  test('--usage-monitor labels it, and keeps that monitor', async () => {
    await cluster.create(claim('labelled'));
    await restart('--usage-monitor', 'gpus');
    await shows(WORKLOADS, 'gpu-labelled', { metadata: { labels: { [MONITOR_LABEL]: 'gpus' } } });
    expect(await find(WORKLOAD_MONITORS, 'gpus')).toBeDefined();
  });
});

describe('--workload-monitors', () => {
  let metricsPort: number;
  const restartMonitors = () =>
    restart('--workload-monitors', '--bucket-metrics-url', `http://127.0.0.1:${metricsPort}/prefix/`);
  const setStatus = (kind: Kind, name: string, status: object) =>
    cluster.api.patch(kind, ref(name), { status }, 'status');

  /** A monitor with a selector of its own, and the metadata that it selects. */
  async function monitorFor(app: string) {
    await cluster.create(monitor(app, { spec: { selector: { app } } }));
    return { metadata: { labels: { app } } };
  }

  beforeAll(async () => {
    metricsPort = await freePort();
    await restartMonitors();
  });

  test('records appear, follow changes and go', async () => {
    const selected = await monitorFor('shop');
    const requests = [
      { cpu: '0.25', memory: '512Mi' },
      { cpu: '750m', memory: '0.5Gi' },
    ];
    await cluster.create(
      appPod('shop', selected, ...requests),
      disk('shop', selected),
      loadBalancer('shop', selected),
    );
    await shows(WORKLOADS, 'pod-shop', {
      status: { kind: 'postgres', resources: { cpu: '1', memory: '1Gi' }, operational: true },
    });
    await shows(WORKLOAD_MONITORS, 'shop', {
      status: { observedReplicas: 1, availableReplicas: 1, operational: true },
    });
    await shows(WORKLOADS, 'pvc-shop', { status: { operational: false } });

    await setStatus(VOLUME_CLAIMS, 'shop', { phase: 'Bound', capacity: { storage: '2Gi' } });
    await setStatus(SERVICES, 'shop', { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } });
    await shows(WORKLOADS, 'pvc-shop', {
      status: { resources: { 'default.storageclass.storage.k8s.io/requests.storage': '2Gi' } },
    });
    await shows(WORKLOADS, 'svc-shop', {
      status: { resources: { 'default.ipaddresspool.metallb.io/requests.ipaddresses': '1' } },
    });

    await cluster.api.patch(SERVICES, ref('shop'), { metadata: { labels: null } });
    await goes(WORKLOADS, 'svc-shop');
    await cluster.api.delete(WORKLOAD_MONITORS, ref('shop'));
    await Promise.all([goes(WORKLOADS, 'pod-shop'), goes(WORKLOADS, 'pvc-shop')]);
  });

  test('an override whose name the API server cannot store is skipped, not written over and over', async () => {
    const { metadata } = await monitorFor('garbled');
    const annotations = { 'workload.cozystack.io/resources': String.raw`{"\ud800":"1","seats":"2"}` };
    const records = await follow(WORKLOADS);
    const versions = () => records.filter(({ object }) => object.metadata.name === 'pod-garbled');
    await cluster.create(appPod('garbled', { metadata: { ...metadata, annotations } }, { cpu: '1' }));
    await eventually(() => versions().some(({ object }) => object.status.operational));
    for (const { object } of versions()) expect(object.status.resources).toEqual({ cpu: '1', seats: '2' });
  });

  test("a launcher's GPUs are in its claim's record alone, which a start and a stop leave as it is", async () => {
    const { metadata } = await monitorFor('trainer');
    await cluster.create(claim('trainer', 2));
    await appears('gpu-trainer');
    const records = await follow(WORKLOADS);
    const ofLauncher = () => records.filter(({ object }) => object.metadata.labels?.app === 'trainer');
    await cluster.create(vm('trainer', { ...metadata, gpus: 2, claims: ['trainer'] }));
    // Pods and claims have a watch each, so the launcher's record can be a moment behind the claim.
    await eventually(() => {
      const { operational, resources } = ofLauncher().at(-1).object.status;
      expect(operational).toBe(true);
      expect(Object.keys(resources)).not.toContain(resourceOf('l40s'));
    });
    await cluster.api.patch(VMS, ref('trainer'), { spec: { runStrategy: 'Halted' } });
    await eventually(() => ofLauncher().some(({ type }) => type === 'DELETED'));

    expect(records.filter(({ object }) => object.metadata.name === 'gpu-trainer')).toEqual([]);
  });

  test("DataVolumes are taken up when installed, and a stuck disk's verdict survives a restart", async () => {
    const selected = await monitorFor('import');
    await shows(WORKLOAD_MONITORS, 'import', { status: { operational: true } });
    await installCrds(cluster.api, [minimalCrd(DATA_VOLUMES, { status: false })]);
    await cluster.create(dataVolume('stuck', 'ImportInProgress', selected));
    const crd: Json = await cluster.api.get(CRDS, { name: 'workloadmonitors.cozystack.io' });
    // Cozystack's own CRD, which GPU_LEDGER_CRD_DIR can bring in, has no such field.
    const hasMessage = crd.spec.versions[0].schema.openAPIV3Schema.properties.status.properties.message;
    const status = {
      operational: false,
      ...(hasMessage && { message: 'DataVolume stuck is ImportInProgress' }),
    };
    await shows(WORKLOAD_MONITORS, 'import', { status });

    const versions = await follow(WORKLOAD_MONITORS);
    await restartMonitors();
    await cluster.create(appPod('import', selected));
    await eventually(() => versions.some(({ object }) => object.status.availableReplicas === 1));
    for (const { object } of versions) expect(object).toMatchObject({ metadata: { name: 'import' }, status });

    await cluster.api.patch(DATA_VOLUMES, ref('stuck'), { status: { phase: 'Succeeded' } });
    await shows(WORKLOAD_MONITORS, 'import', { status: { operational: true } });
  });

  test('a restart rewrites nothing', async () => {
    const [records, monitors] = [await follow(WORKLOADS), await follow(WORKLOAD_MONITORS)];
    await restartMonitors();
    // What is stored is dealt with before this, which comes after the start.
    const selected = await monitorFor('marker');
    await cluster.create(disk('marker', selected));
    await eventually(() => records.length > 0 && monitors.length > 1);
    const touched = [...records, ...monitors].map(({ object }) => object.metadata.name);
    expect(touched).toEqual(['pvc-marker', 'marker', 'marker']);
  });

  test('bucket sizes come from a real Prometheus, and remain when it stops', async () => {
    const exporter = createServer((_request, response) => {
      response.setHeader('content-type', 'text/plain; version=0.0.4');
      response.end(
        [
          'SeaweedFS_s3_bucket_size_bytes{bucket="a.b\\"c"} 5368709120',
          'SeaweedFS_s3_bucket_physical_size_bytes{bucket="a.b\\"c"} 0',
          'SeaweedFS_s3_bucket_size_bytes{bucket="store-empty-not"} 7\n',
        ].join('\n'),
      );
    });
    await once(exporter.listen(0, '127.0.0.1').unref(), 'listening');
    const targets = [`127.0.0.1:${(exporter.address() as AddressInfo).port}`];
    const scrape = { job_name: 'store', scrape_interval: '1s', static_configs: [{ targets }] };
    const prometheus = cluster.spawn('prometheus', await findProgram('prometheus'), [
      `--config.file=${cluster.write('prometheus.yaml', JSON.stringify({ scrape_configs: [scrape] }))}`,
      `--storage.tsdb.path=${cluster.folder}/prometheus`,
      `--web.listen-address=127.0.0.1:${metricsPort}`,
      `--web.external-url=http://127.0.0.1:${metricsPort}/prefix`,
    ]);
    await prometheus.until('the first scrape', async () => {
      const reply = await fetch(
        `http://127.0.0.1:${metricsPort}/prefix/api/v1/query?query=SeaweedFS_s3_bucket_size_bytes`,
      );
      return (await reply.text()).includes('5368709120');
    });

    const selected = await monitorFor('store');
    await installCrds(cluster.api, [minimalCrd(BUCKET_CLAIMS)]);
    await cluster.create(bucket('full', selected), bucket('empty', selected));
    await setStatus(BUCKET_CLAIMS, 'empty', { bucketName: 'store-empty', bucketReady: false });
    await setStatus(BUCKET_CLAIMS, 'full', { bucketName: 'a.b"c', bucketReady: true });
    const resources = { 's3-storage-bytes': '5Gi', 's3-physical-storage-bytes': '0' };
    await shows(WORKLOADS, 'bucket-full', { status: { resources, operational: true } });
    expect((await appears('bucket-empty')).status.resources).toEqual({});

    await prometheus.stop();
    exporter.close();
    await restartMonitors();
    await eventually(async () =>
      (await listAll(cluster.api, EVENTS)).some(({ reason }) => reason === 'BucketMetricsUnavailable'),
    );
    await cluster.api.patch(BUCKET_CLAIMS, ref('full'), { metadata: { labels: { seen: 'again' } } });
    await shows(WORKLOADS, 'bucket-full', { metadata: { labels: { seen: 'again' } }, status: { resources } });
  });
});
