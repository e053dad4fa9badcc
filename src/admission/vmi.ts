import { BORROWS_AND_CLAIMS } from '../../policy/plan/requests.js';
import { asksToBorrow } from '../api/borrower.js';
import { parseClaims } from '../api/claims-annotation.js';
import type { VmiDevice, VmiObject } from '../api/objects.js';
import { classFault, type Claimed, claimedBy, excess, isGpu } from './claimed.js';
import type { Lookup } from './lookup.js';
import type { Rules } from './rules.js';
import { set, type Verdict } from './verdict.js';

/** A claim's count may be any int32, and each unit becomes an entry. */
const MOST_GPUS = 256;

/** Gives a VMI one `gpus` entry for each unit of its claims that has none yet. */
export function reviewVmi(vmi: VmiObject, lookup: Lookup, rules: Rules): Verdict {
  const claims = parseClaims(vmi.metadata);
  if (!claims) return {};
  if (asksToBorrow(vmi.metadata)) return { refusal: BORROWS_AND_CLAIMS };
  if ('error' in claims) return { refusal: claims.error };

  const claimed = claimedBy(claims.entries, lookup);
  const total = [...claimed.byResource.values()].reduce((sum, units) => sum + units, 0);
  if (total > MOST_GPUS) return { refusal: `its claims have ${total} GPUs; a VMI may have ${MOST_GPUS}` };

  const { gpus = [], hostDevices = [] } = vmi.spec?.domain?.devices ?? {};
  // A host device may as well be a network card, which is not ours to count.
  const hostGpus = hostDevices.filter(({ deviceName = '' }) => isGpu(deviceName, lookup, rules));
  const asked = countByResource([...gpus, ...hostGpus]);
  const added = newEntries(claimed, asked, [...gpus, ...hostDevices]);
  return {
    refusal:
      claimed.missing[0] ??
      classFault(claimed, lookup) ??
      notPermitted(claimed, lookup) ??
      excess(asked, claimed),
    patch: added.length > 0 ? [set(vmi, ['spec', 'domain', 'devices', 'gpus'], [...gpus, ...added])] : [],
  };
}

function countByResource(devices: readonly VmiDevice[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { deviceName } of devices) {
    if (deviceName) counts.set(deviceName, (counts.get(deviceName) ?? 0) + 1);
  }
  return counts;
}

function newEntries(
  { byResource }: Claimed,
  asked: ReadonlyMap<string, number>,
  existing: readonly VmiDevice[],
): VmiDevice[] {
  const taken = new Set(existing.map(({ name }) => name));
  const entries: VmiDevice[] = [];
  let index = 0;
  for (const [deviceName, units] of byResource) {
    for (let unit = asked.get(deviceName) ?? 0; unit < units; unit++) {
      while (taken.has(`gpuclaim-${index}`)) index++;
      entries.push({ name: `gpuclaim-${index++}`, deviceName });
    }
  }
  return entries;
}

function notPermitted({ byClass }: Claimed, lookup: Lookup): string | undefined {
  const offer = [...byClass.keys()].find(({ resource }) => !lookup.permits(resource));
  return (
    offer && `KubeVirt's permittedHostDevices lacks ${offer.resource}, the resource of class ${offer.name}`
  );
}
