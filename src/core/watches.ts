import type { OrdinaryPod, Pod } from '../../policy/model/consumer.js';
import type { Identity } from '../../policy/model/objects.js';
import { quotaView, tenantBudget } from '../api/budgets.js';
import { LABEL } from '../api/keys.js';
import * as kinds from '../api/kinds.js';
import type { GpuClaimGroupObject, Pod as PodObject } from '../api/objects.js';
import { claimView, classView } from '../api/views/claim.js';
import { ordinaryPodView, podView, vmiView, vmView } from '../api/views/consumer.js';
import { groupView } from '../api/views/group.js';
import { inventoryView, nodeView } from '../api/views/node.js';
import {
  disruptionBudgetView,
  namespaceView,
  permittedResources,
  priorityClassView,
  volumeClaimView,
  volumeTerms,
} from '../api/views/surroundings.js';
import { hasStatus, type KubeApi, type Selection } from '../kube/api.js';
import { Informer, type InformerState } from '../kube/informer.js';
import { keyOf, type Kind, type KubeObject } from '../kube/objects.js';
import type { Views } from '../ledger/catalog.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Runtime } from '../runtime/runtime.js';

/**
 * Nothing is decided without a `required` kind, nor while an `optional` one is served and cannot be read.
 * An `advisory` kind that cannot be read holds up only what depends on it.
 */
export type Need = 'required' | 'optional' | 'advisory';

export interface Watch<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  readonly need: Need;
  readonly informer: {
    readonly state: InformerState;
    readonly brokenSince: number | undefined;
    readonly lastError: Error | undefined;
    observe(object: T): void;
    refresh(): Promise<void>;
  };
}

type Aged = 'classes' | 'claims' | 'groups' | 'pods' | 'vmis' | 'vms';

export type Watches = ReturnType<typeof startWatches>;

/** Fills the ledger from the API server. It writes nothing. */
// eslint-disable-next-line @typescript-eslint/explicit-module-boundary-types -- the type is this table
export function startWatches(api: KubeApi, runtime: Runtime, ledger: Ledger, onState: () => void) {
  const watch = <T extends KubeObject, K extends keyof Views>(
    table: K,
    kind: Kind<T>,
    need: Need,
    view: (object: T) => Views[K] | undefined,
    selection?: Selection,
  ): Watch<T> => {
    const onChange = (key: string, next: Views[K] | undefined): void => ledger.put(table, key, next);
    return { kind, need, informer: new Informer(api, runtime, { kind, selection, view, onChange, onState }) };
  };

  let arrivals = 0;
  type AgedView<T, K extends Aged> = (
    object: T,
    arrival: number,
    earlier: Views[K] | undefined,
  ) => Views[K] | undefined;
  const aged =
    <T extends KubeObject, K extends Aged>(table: K, view: AgedView<T, K>) =>
    (object: T): Views[K] | undefined => {
      const stored: Identity | undefined = ledger.objects[table].get(keyOf(object.metadata ?? {}));
      const earlier = stored?.uid === object.metadata?.uid ? stored : undefined;
      return view(object, earlier?.arrival ?? arrivals++, earlier as Views[K] | undefined);
    };
  const watchAged = <T extends KubeObject, K extends Aged>(
    table: K,
    kind: Kind<T>,
    need: Need,
    view: AgedView<T, K>,
  ): Watch<T> => watch(table, kind, need, aged(table, view));

  // One watch serves both kinds of pod. An ordinary one can become the other kind, by gaining our annotation.
  const gpuPodView = aged('pods', podView);
  const watchPods = (): Watch<PodObject> => ({
    kind: kinds.PODS,
    need: 'required',
    informer: new Informer<PodObject, Pod | OrdinaryPod>(api, runtime, {
      kind: kinds.PODS,
      view: (object) => gpuPodView(object) ?? ordinaryPodView(object),
      onChange(key, next, previous) {
        const [pod, before] = [next, previous].map((view) => (view && 'kind' in view ? view : undefined));
        const ordinary = pod ? undefined : (next as OrdinaryPod | undefined);
        if (pod ?? before) ledger.put('pods', key, pod);
        if (ordinary ?? (previous && !before))
          ledger.putOrdinary(ordinary ?? (previous as OrdinaryPod), ordinary);
      },
      onState,
    }),
  });

  // The roles of an earlier release do not let us read groups. That matters only once some claim is a member.
  const watchGroups = (): Watch<GpuClaimGroupObject> => {
    const { kind, informer } = watchAged('groups', kinds.GPU_CLAIM_GROUPS, 'optional', groupView);
    const hasMembers = (): boolean => [...ledger.objects.claims.values()].some(({ group }) => group);
    return {
      kind,
      informer,
      get need() {
        return hasStatus(informer.lastError, 403) && !hasMembers() ? 'advisory' : 'optional';
      },
    };
  };

  return {
    classes: watchAged('classes', kinds.GPU_CLASSES, 'required', classView),
    nodes: watch('nodes', kinds.NODES, 'required', nodeView),
    claims: watchAged('claims', kinds.GPU_CLAIMS, 'required', claimView),
    groups: watchGroups(),
    pods: watchPods(),
    namespaces: watch('namespaces', kinds.NAMESPACES, 'required', namespaceView),
    quotas: watch('quotas', kinds.RESOURCE_QUOTAS, 'required', quotaView),
    volumeClaims: watch('volumeClaims', kinds.VOLUME_CLAIMS, 'required', volumeClaimView),
    volumes: watch('volumes', kinds.VOLUMES, 'required', volumeTerms),
    inventories: watch('inventories', kinds.GPU_NODES, 'optional', inventoryView),
    vmis: watchAged('vmis', kinds.VMIS, 'optional', vmiView),
    vms: watchAged('vms', kinds.VMS, 'optional', vmView),
    permits: watch('permits', kinds.KUBEVIRTS, 'advisory', permittedResources),
    disruptionBudgets: watch('disruptionBudgets', kinds.DISRUPTION_BUDGETS, 'advisory', disruptionBudgetView),
    priorityClasses: watch('priorityClasses', kinds.PRIORITY_CLASSES, 'advisory', priorityClassView),
    tenants: watch('tenants', kinds.HELM_RELEASES, 'advisory', tenantBudget, {
      labelSelector: `${LABEL.applicationKind}=Tenant`,
    }),
  };
}

export function allOf(watches: Watches): Watch[] {
  return Object.values(watches);
}

/** Whether we have yet to learn what there is of a kind. */
export function isAwaited({ need, informer }: Watch): boolean {
  if (need === 'required') return informer.state !== 'synced';
  return informer.state === 'unread' && (need === 'optional' || informer.brokenSince === undefined);
}

/** When what we know of a kind becomes too old to decide on; Infinity while its changes arrive. */
export function staleAt({ informer }: Watch, staleAfter: number): number {
  return (informer.brokenSince ?? Infinity) + staleAfter;
}
