import { resourceOf } from '../../src/sandbox/builders.js';
import { annotation, HOST, isBorrower, sum, unitsOf } from '../checker/accounts.js';
import { isCharged } from '../checker/budgets.js';
import type { Checker } from '../checker/checker.js';
import { keyOf } from '../checker/history.js';
import { podsOn } from '../checker/loans.js';
import type { Json } from '../support/api/json.js';
import type { World } from '../support/world.js';
import { NODE_NAMES } from './fleet.js';

/** Where the leader's ledger, at rest, differs from the checker's recount. */
export function* drift(world: World, checker: Checker): Iterable<string> {
  const { ledger, audit } = world.leader!.core;
  const { accounts, reservations } = ledger;
  if (audit.totalDrift > 0) yield 'the self-check had to put the ledger right';
  for (const claim of checker.history.all('GPUClaim'))
    if (isCharged(claim) !== Boolean(claim.status?.allocation))
      yield `${keyOf(claim)} is ${claim.status?.phase}, with the allocation ${JSON.stringify(claim.status?.allocation)}`;
  for (const { node, claims, pod } of reservations.values()) {
    yield `a reservation on ${node} for ${[...claims, pod?.key ?? 'no pod'].join(' and ')} never ended`;
  }
  for (const owner of ledger.withholders()) yield `units of ${owner} are still withheld`;
  const classes = checker.history.all('GPUClass').map((gpuClass) => gpuClass.metadata.name);
  for (const node of NODE_NAMES) {
    // A pin or a nomination keeps units for its pod for as long as that waits.
    const isExpected = (pod: Json) =>
      !pod.spec.nodeName && (annotation(pod, 'pinned-to') ?? pod.status?.nominatedNodeName) === node;
    const expectsPod = checker.history.all('Pod').some(isExpected);
    for (const resource of [...classes.map(resourceOf), ...HOST]) {
      const { allocatable, held, raw, ordinary, reserved, assumed, borrowed } = accounts.get(node, resource);
      const lent = sum(
        podsOn(checker.history, node)
          .filter(isBorrower)
          .map((pod) => unitsOf(pod, resource)),
      );
      const real = checker.recount(node, resource);
      const shown = `${allocatable} allocatable, ${held} held, ${raw + ordinary} raw, ${expectsPod ? 0 : reserved + assumed} reserved, ${borrowed} borrowed`;
      const counted = `${real.allocatable} allocatable, ${real.held} held, ${real.raw} raw, 0 reserved, ${lent} borrowed`;
      if (shown !== counted)
        yield `the ledger has ${shown} of ${resource} on ${node}; a recount has ${counted}`;
    }
  }
}
