import { createHash } from 'node:crypto';
import type {
  V1SubjectAccessReview,
  V1SubjectAccessReviewSpec,
  V1TokenReview,
} from '@kubernetes/client-node';
import type { Request, RequestHandler, Response } from 'express';
import { LRUCache } from 'lru-cache';
import { clusterKind, GPU_CLAIMS } from '../api/kinds.js';
import { isDnsLabel } from '../api/names.js';
import type { TenantRoutes } from '../insight/tenant/routes.js';
import type { KubeApi } from '../kube/api.js';
import type { Raw } from '../kube/objects.js';
import type { Runtime } from '../runtime/runtime.js';
import { refuse } from './exchange.js';

const TOKEN_REVIEWS = clusterKind<Raw<V1TokenReview>>('authentication.k8s.io/v1', 'TokenReview');
const ACCESS_REVIEWS = clusterKind<Raw<V1SubjectAccessReview>>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
);

// How long a revoked token or role still works, and how long a new one does not yet.
const ALLOWED_MS = 60_000;
const REFUSED_MS = 5000;
// Anyone who can reach the port can ask for a review, and reviews share our API client with binds.
const MAX_REVIEWS_UNDER_WAY = 16;

interface Verdict {
  readonly status: 200 | 401 | 403;
  readonly message: string;
}

interface Admission extends Verdict {
  /** For a tenant. */
  readonly answer?: (response: Response) => Promise<void>;
}

/** What a token is reviewed for. */
interface Right {
  readonly attributes: Pick<V1SubjectAccessReviewSpec, 'nonResourceAttributes' | 'resourceAttributes'>;
  readonly needs: string;
}

const toGet = (path: string): Right => ({
  attributes: { nonResourceAttributes: { verb: 'get', path } },
  needs: `a ClusterRole that may get the non-resource URL ${path}`,
});

function toListClaims(namespace: string): Right {
  const [group = ''] = GPU_CLAIMS.apiVersion.split('/');
  return {
    attributes: { resourceAttributes: { verb: 'list', group, resource: GPU_CLAIMS.plural, namespace } },
    needs: `the right to list ${GPU_CLAIMS.plural} in namespace ${namespace}`,
  };
}

async function review(api: KubeApi, token: string, { attributes, needs }: Right): Promise<Verdict> {
  const { status } = await api.create(TOKEN_REVIEWS, { spec: { token } });
  if (!status?.authenticated || !status.user)
    return { status: 401, message: 'the bearer token is not valid' };
  const { username: user = '', uid = '', groups = [], extra = {} } = status.user;
  const access = await api.create(ACCESS_REVIEWS, { spec: { user, uid, groups, extra, ...attributes } });
  return access.status?.allowed
    ? { status: 200, message: '' }
    : { status: 403, message: `${user} needs ${needs}` };
}

/**
 * Lets in a token that Kubernetes allows to `get` the first segment of the path, such as `/ledger`. One that may
 * only list the claims of the query's namespace is answered by `forTenants`, and never reaches the next handler.
 */
export function requireBearerToken(
  api: KubeApi,
  { clock, log }: Runtime,
  forTenants?: TenantRoutes,
): RequestHandler {
  const verdicts = new LRUCache<string, Verdict & { until: number }>({ max: 1024 });
  const underWay = new Map<string, Promise<Verdict>>();

  function verdictOn(token: string, right: Right): Verdict | Promise<Verdict> | undefined {
    const key = `${createHash('sha256').update(token).digest('base64')} ${JSON.stringify(right.attributes)}`;
    const known = verdicts.get(key);
    if (known && clock.monotonic() < known.until) return known;
    if (underWay.has(key) || underWay.size >= MAX_REVIEWS_UNDER_WAY) return underWay.get(key);
    const reviewed = review(api, token, right)
      .then((verdict) => {
        const until = clock.monotonic() + (verdict.status === 200 ? ALLOWED_MS : REFUSED_MS);
        verdicts.set(key, { ...verdict, until });
        return verdict;
      })
      .finally(() => underWay.delete(key));
    underWay.set(key, reviewed);
    return reviewed;
  }

  async function admit(token: string, request: Request): Promise<Admission | undefined> {
    const verdict = await verdictOn(token, toGet(`/${request.path.split('/')[1] ?? ''}`));
    const route = ['GET', 'HEAD'].includes(request.method) && forTenants?.get(request.path);
    if (verdict?.status !== 403 || !route) return verdict;
    const { namespace } = request.query;
    // To a review, an empty namespace means all of them.
    if (typeof namespace !== 'string' || !isDnsLabel(namespace))
      return {
        status: 403,
        message: `${verdict.message}; a tenant names its namespace, with -n or ?namespace=`,
      };
    const own = await verdictOn(token, toListClaims(namespace));
    return own && { ...own, answer: (response) => route(request, response, namespace) };
  }

  return async (request, response, next) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    let verdict: Admission | undefined = { status: 401, message: 'send a Kubernetes bearer token' };
    try {
      if (token !== undefined) verdict = await admit(token, request);
    } catch (error) {
      log.warn('cannot review a bearer token', { error });
      refuse(response, 503, 'the API server could not review the bearer token');
      return;
    }
    if (verdict?.status === 401) response.set('WWW-Authenticate', 'Bearer');
    if (!verdict) refuse(response, 429, 'too many tokens are being reviewed');
    else if (verdict.status !== 200) refuse(response, verdict.status, verdict.message);
    else if (verdict.answer) await verdict.answer(response);
    else next();
  };
}
