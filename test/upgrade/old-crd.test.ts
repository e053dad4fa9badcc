// The other order of upgrading: this build runs while a release's CRDs still prune its new fields.
import { describe, expect, test } from '@jest/globals';
import { installCrds } from '../../src/sandbox/crds.js';
import { eventually, useCluster } from '../e2e/support/cluster.js';
import { Build } from './build.js';
import { fixture, RELEASES, type Surface } from './fixtures.js';
import { order } from './served-surface.js';
import { eachObjectSchema } from './static-surface.js';
import { claimsIn, noMoveIsLeft, restore } from './stored.js';

/** Longer than a new leader waits before it fills in new fields. */
const QUIET_MS = 8_000;

const build = new Build();

/** Drops the fields that a release lacks, and the CEL rules, which may name them. */
function reduced(crd, old: Surface) {
  eachObjectSchema(crd, (subject, schema) => {
    const known = (old[subject] ?? '').split(' ').map((word) => word.split(':')[0]);
    for (const key of Object.keys(schema.properties)) if (!known.includes(key)) delete schema.properties[key];
    schema.required &&= schema.required.filter((key) => known.includes(key));
    delete schema['x-kubernetes-validations'];
  });
  return crd;
}

describe.each(RELEASES)('with the CRDs of release %s', (release) => {
  const cluster = useCluster({ crds: ['kubevirt'] });

  /** As the API server counts them: a write that is pruned to nothing changes no resourceVersion. */
  async function writesToClaims() {
    const { stdout } = await cluster.kubectl(['get', '--raw', '/metrics']);
    return stdout
      .split('\n')
      .filter((line) =>
        /^apiserver_request_total{.*resource="gpuclaims".*verb="(PATCH|PUT|APPLY)"/.test(line),
      )
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  test('a move is finished, an order is bound, and then the claims are left alone', async () => {
    const old = fixture(release, 'crds');
    const crds = (await build.crds()).filter(
      ({ spec }) => `${spec.names.kind}/${spec.versions[0].name} .` in old,
    );
    await installCrds(
      cluster.api,
      crds.map((crd) => reduced(crd, old)),
    );
    await restore(cluster, release);
    await build.start(cluster, ['serve']);
    await noMoveIsLeft(cluster);
    await order(cluster, 'new');

    const atRest = await writesToClaims();
    expect(atRest).toBeGreaterThan(0);
    // It may try each claim once to learn that a field is pruned.
    const most = atRest + (await claimsIn(cluster)).length;
    let last = { writes: atRest, at: performance.now() };
    await eventually(async () => {
      const writes = await writesToClaims();
      if (writes !== last.writes) last = { writes, at: performance.now() };
      return writes > most || performance.now() - last.at > QUIET_MS;
    });
    expect(last.writes).toBeLessThanOrEqual(most);
  });
});
