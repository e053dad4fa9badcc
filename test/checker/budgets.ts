import type { Json } from '../support/api/json.js';
import { amount, countOf, GROUP, holds, isBooked, isLost } from './accounts.js';
import type { History, Horizon } from './history.js';

export const isCharged = (claim: Json) => holds(claim) || isLost(claim) || isBooked(claim);

const KEY_FORMS = [`${GROUP}/`, `requests.${GROUP}/`];

interface Source {
  readonly kind: string;
  readonly limits: (object: Json) => Record<string, unknown> | undefined;
  /** Whether the source with this namespace and name caps the namespace `other`. */
  readonly caps: (namespace: string, name: string, other: string) => boolean;
}

const SOURCES: readonly Source[] = [
  {
    kind: 'ResourceQuota',
    limits: (quota) => quota?.spec?.hard,
    caps: (namespace, _, other) => other === namespace,
  },
  {
    kind: 'HelmRelease',
    limits: (release) =>
      release?.metadata.labels?.['apps.cozystack.io/application.kind'] === 'Tenant'
        ? release.spec?.values?.resourceQuotas
        : undefined,
    caps(parent, name, other) {
      const tenant = parent === 'tenant-root' ? name : parent + name.slice('tenant'.length);
      return `${other}-`.startsWith(tenant === 'tenant-root' ? 'tenant-' : `${tenant}-`);
    },
  },
];

/** The API server writes 1000 as `1k`. A limit that is no quantity allows nothing. */
const limitOf = (limits: Json, key: string) =>
  limits?.[key] === undefined ? Infinity : amount(limits, key) || 0;

/**
 * The budget that `claims`, of one namespace, would exceed on top of the others that are charged. Each
 * limit is the most generous that the author may have believed in.
 */
export function exceededBudget(
  history: History,
  claims: readonly Json[],
  horizon: Horizon,
): string | undefined {
  const charged = [
    ...history.all('GPUClaim').filter((claim) => isCharged(claim) && !claims.includes(claim)),
    ...claims,
  ];
  const scopes = ['total', ...claims.map((claim) => claim.spec.className)];
  for (const { kind, limits, caps } of SOURCES) {
    for (const key of history.keys(kind)) {
      const [namespace, name] = key.split('/') as [string, string];
      if (!caps(namespace, name, claims[0].metadata.namespace)) continue;
      const below = charged.filter((claim) => caps(namespace, name, claim.metadata.namespace));
      for (const scope of scopes) {
        const used = countOf(below.filter((claim) => scope === 'total' || claim.spec.className === scope));
        const limitIn = (object: Json) =>
          Math.min(...KEY_FORMS.map((form) => limitOf(limits(object), form + scope)));
        const limit = Math.max(...history.believable(kind, key, horizon).map(limitIn));
        if (used > limit) return `${kind} ${key} allows ${limit} of ${scope}, and ${used} are taken`;
      }
    }
  }
  return undefined;
}
