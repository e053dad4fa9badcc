// The patch that lets a VM keep its GPUs once gpu-ledger is gone.
import { isDeepStrictEqual } from 'node:util';
import { startOf } from '../../../policy/claim/terms.js';
import type { Claim } from '../../../policy/model/claim.js';
import { hasEnd } from '../../admission/grace.js';
import { entriesFor } from '../../admission/vm-claims.js';
import { type Entry, parseClaims, type ParsedClaims } from '../../api/claims-annotation.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { VMS } from '../../api/kinds.js';
import type { GpuClaimObject, GpuClassObject, VmiSpec, VmObject } from '../../api/objects.js';
import { claimView } from '../../api/views/claim.js';
import { counted } from '../../insight/text/layout.js';
import { keyOf, type ObjectMeta } from '../../kube/objects.js';
import { mergePatch, type Step } from '../cluster/script.js';

type Order = Pick<Claim, 'className' | 'count'> & Partial<Claim>;
type Want = GpuClassObject['spec'] & { readonly count: number };

/** Admission's own limit: a claim's count may be any int32. */
const MOST_GPUS = 256;

/** The claims that a VM's template names, and those that name the VM. */
function claimsOfVm(
  { namespace, name }: ObjectMeta,
  template: ObjectMeta | undefined,
  claims: ReadonlyMap<string, GpuClaimObject>,
  now: number,
): ParsedClaims | undefined {
  const own = parseClaims(template);
  if (own && 'error' in own) return own;
  const entries = own?.entries ?? [];
  const neighbours = [...claims.values()].filter(({ metadata }) => metadata?.namespace === namespace);
  const added = entriesFor(name, entries, neighbours, now);
  return added.length > 0 ? { entries: [...entries, ...added] } : own;
}

/** Writes into the template what admission adds to each VMI and its pod today: devices and tolerations. */
export function freeVm(
  { metadata = {}, spec }: VmObject,
  claims: ReadonlyMap<string, GpuClaimObject>,
  classes: readonly GpuClassObject[],
  now: number,
): Step[] {
  const parsed = claimsOfVm(metadata, spec?.template?.metadata, claims, now);
  if (!parsed) return [];
  const vm = `VM ${keyOf(metadata)}`;
  if ('error' in parsed) return [{ note: `${vm} must be edited by hand: its ${parsed.error}` }];

  const orderOf = (entry: Entry): Order | undefined => {
    if ('template' in entry) return entry.template;
    const object = claims.get(keyOf({ ...metadata, name: entry.claim }));
    const claim = object && claimView(object, 0);
    // Outside its term a claim gives no GPUs, and the patch would give them for ever.
    const isOutside =
      claim && (claim.phase === 'Expired' || startOf({ now: () => now }, claim) !== undefined);
    return isOutside ? undefined : claim;
  };
  const orders = parsed.entries.map(orderOf);
  const wants = orders.flatMap((order) => {
    const gpuClass = classes.find((candidate) => order && candidate.metadata?.name === order.className);
    return order && gpuClass && order.count <= MOST_GPUS ? [{ ...gpuClass.spec, count: order.count }] : [];
  });
  if (wants.length < parsed.entries.length)
    return [
      {
        note: `${vm} must be edited by hand: a claim or class that it names is missing, unusable or outside its term`,
      },
    ];

  const { template, added } = templateFor(spec?.template?.spec, wants);
  const harm = added > 0 ? `would boot without ${counted(added, 'GPU')}` : 'lists its GPUs itself';
  const end = orders.some((order) => order && hasEnd(order))
    ? '. Nothing will end its term: stop it yourself'
    : '';
  return [{ note: `${vm} ${harm}${end}`, command: mergePatch(VMS, metadata, { spec: { template } }) }];
}

/** The patch of a VM's template, and how many devices it adds. */
function templateFor(
  { domain, tolerations: own = [] }: VmiSpec = {},
  wants: readonly Want[],
): { template: object; added: number } {
  const { gpus = [], hostDevices = [] } = domain?.devices ?? {};
  const units = wants.flatMap(({ source, count }) =>
    Array<string>(count).fill(source.devicePlugin.resourceName),
  );
  const added = missingDevices(units, [...gpus, ...hostDevices]);
  const tolerations = [...own, ...wants.flatMap((want) => want.tolerations ?? [])].filter(
    (toleration, index, all) => index === all.findIndex((other) => isDeepStrictEqual(other, toleration)),
  );
  const template = {
    metadata: { annotations: { [ANNOTATION.claims]: null }, labels: { [LABEL.claimReference]: null } },
    spec: {
      ...(added.length > 0 && { domain: { devices: { gpus: [...gpus, ...added] } } }),
      ...(tolerations.length > own.length && { tolerations }),
    },
  };
  return { template, added: added.length };
}

function missingDevices(
  units: readonly string[],
  devices: readonly { name: string; deviceName?: string }[],
): { name: string; deviceName: string }[] {
  const unmatched = [...units];
  for (const { deviceName = '' } of devices) {
    if (unmatched.includes(deviceName)) unmatched.splice(unmatched.indexOf(deviceName), 1);
  }
  const names = Array.from({ length: devices.length + units.length }, (_, index) => `gpu-${index}`).filter(
    (name) => !devices.some((device) => device.name === name),
  );
  return unmatched.map((deviceName, index) => ({ name: names[index] ?? '', deviceName }));
}
