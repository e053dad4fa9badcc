// The CRDs are upgraded first, as the chart does it, and then this build takes over a release's objects.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { useHosts } from '../agent/host.js';
import { eventually, useCluster } from '../e2e/support/cluster.js';
import { Build } from './build.js';
import { fixture, missing, RELEASES } from './fixtures.js';
import { serve, servedSurface } from './served-surface.js';
import { claimsIn, lostFrom, noMoveIsLeft, restore } from './stored.js';

const build = new Build();
const newHost = useHosts();

/** What must outlast the upgrade: a stored move ends, free units follow new orders, and prose may change. */
function lasting(object) {
  const { move, conditions, ...status } = object.status ?? {};
  if (move || object.kind === 'GPUClass') return { ...object, status: {} };
  // The release did not count memory, so it named the refusal and not its cause.
  const truer = { NodeRejected: 'HostResources' };
  const reasons = conditions?.map(({ type, status, reason }) => ({
    type,
    status,
    reason: truer[reason] ?? reason,
  }));
  return { ...object, status: { ...status, conditions: reasons } };
}

describe.each(RELEASES)('the objects of release %s', (release) => {
  const cluster = useCluster({ crds: ['gpu', 'kubevirt', 'usage'] });
  let objects, pruned, serving;
  const oldClaims = () => objects.filter(({ kind }) => kind === 'GPUClaim');

  beforeAll(async () => {
    objects = await restore(cluster, release);
    pruned = await lostFrom(cluster, objects);
    serving = await serve(build, cluster);
  });

  test('are accepted by the CRDs with no field pruned', () => {
    expect(pruned).toEqual([]);
  });

  test('have their move finished', async () => {
    const { nodeName, members } = oldClaims().find(({ status }) => status.move).status.move;
    const nodesOfMembers = (claims) =>
      members.map(({ uid }) => claims.find(({ metadata }) => metadata.uid === uid).status.nodeName);
    expect(nodesOfMembers(oldClaims())).toEqual([members[0].from, nodeName]);
    await noMoveIsLeft(cluster);
    expect(nodesOfMembers(await claimsIn(cluster))).toEqual([nodeName, nodeName]);
  });

  test('are charged to their nodes', async () => {
    await eventually(async () => {
      const { nodes } = await (await fetch(`${serving.url}/ledger`)).json();
      expect(Object.fromEntries(nodes.map(({ name, resources }) => [name, resources]))).toMatchObject({
        n1: { 'nvidia.com/L40S': { held: 6, raw: 1, reserved: 0, free: 1 } },
        from: { 'nvidia.com/A100': { held: 0, reserved: 0, free: 3 } },
        to: { 'nvidia.com/A100': { held: 3, reserved: 0, free: 0 } },
      });
    });
  });

  test("are reported with the release's routes, status codes, JSON keys and metrics", async () => {
    const now = await servedSurface(build, cluster, serving, newHost());
    expect(missing(fixture(release, 'served'), now)).toEqual([]);
  });

  test('gain an allocation of what they ask for if they are held or Lost, and none if Pending', async () => {
    const granted = ({ metadata, spec, status }) => [
      metadata.name,
      status.phase === 'Pending' ? undefined : spec.count,
    ];
    await eventually(
      async () => {
        const now = (await claimsIn(cluster)).map(({ metadata, status }) => [
          metadata.name,
          status.allocation?.count,
        ]);
        expect(Object.fromEntries(now)).toMatchObject(Object.fromEntries(oldClaims().map(granted)));
      },
      { timeout: 30_000 },
    );
  });

  // Last, when this build has had the longest to do harm.
  test('keep their holds, attachments, rejections and records, each with its UID', async () => {
    expect(await lostFrom(cluster, objects.map(lasting))).toEqual([]);
  });
});
