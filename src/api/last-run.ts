// A claim's `status.lastRun`, to and from the wire.
import type { LastRun } from '../../policy/model/claim.js';
import {
  ANY_NODE,
  type Labels,
  type NodeRules,
  type NodeSelectorTerm,
} from '../../policy/model/node-rules.js';
import { hostQuantities, hostUnits } from './host-resources.js';
import type { GpuClaimStatus } from './objects.js';

export function rulesOf(
  selector: Labels | undefined,
  terms: readonly NodeSelectorTerm[] | undefined,
): NodeRules {
  return selector || terms ? { selector: selector ?? {}, required: terms ? [terms] : [] } : ANY_NODE;
}

export function lastRunView(stored: NonNullable<GpuClaimStatus['lastRun']>): LastRun {
  const { consumer, nodeSelector, nodeSelectorTerms, volumes = [], requests, template } = stored;
  return {
    consumer,
    template: template && { selectorKeys: [], ...template },
    rules: rulesOf(nodeSelector, nodeSelectorTerms),
    volumes,
    requests: hostUnits(requests),
    incomplete: stored.incomplete === true,
  };
}

/** A merge patch keeps the keys that it does not mention, so each that has gone is a null. */
export function lastRunPatch(next: LastRun, previous: LastRun | undefined): object {
  const replacing = (map: object | undefined, old: object = {}): object | null =>
    map && Object.keys(map).length > 0
      ? { ...Object.fromEntries(Object.keys(old).map((key) => [key, null])), ...map }
      : null;
  return {
    consumer: next.consumer,
    nodeSelector: replacing(next.rules.selector, previous?.rules.selector),
    nodeSelectorTerms: next.rules.required[0] ?? null,
    volumes: next.volumes.length > 0 ? next.volumes : null,
    requests: replacing(hostQuantities(next.requests), previous?.requests),
    template: next.template ?? null,
    incomplete: next.incomplete || null,
  };
}
