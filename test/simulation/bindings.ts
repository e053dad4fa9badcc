import { ApiError } from '../../src/kube/api.js';
import type { Fault, Request } from '../support/api/client.js';
import type { Replica } from '../support/world.js';

/**
 * Once kube-scheduler has been told that a bind failed, only a Binding that is in doubt may be sent again.
 * The result must be told of each request that reaches the API server, with the fault that it meets.
 */
export function watchBindings({ api, core: { verbs } }: Replica, report: (what: string) => void) {
  const unanswered = new Map<string, number>();
  const count = (uid: string, step: number) => unanswered.set(uid, (unanswered.get(uid) ?? 0) + step);
  const { bind } = verbs;
  verbs.bind = (request) => (count(request.uid, 1), bind(request).finally(() => count(request.uid, -1)));

  /** By Binding: how many sends of it got no clear refusal. */
  const inDoubt = new Map<string, number>();
  const doubt = ({ body: { metadata } }: Request, step: number) => {
    const key = `${metadata.uid} ${metadata.resourceVersion}`;
    return inDoubt.set(key, (inDoubt.get(key) ?? 0) + step).get(key);
  };
  const { onSend } = api;
  api.onSend = (request) => {
    if (
      request.subresource === 'binding' &&
      doubt(request, 1) === 1 &&
      !unanswered.get(request.body.metadata.uid)
    )
      report(`P8: a Binding of ${request.namespace}/${request.name} was begun after its bind had failed`);
    return onSend?.(request);
  };
  return (request: Request, fault: Fault | undefined) => {
    if (request.subresource === 'binding' && (fault === 'throttle' || fault instanceof ApiError))
      doubt(request, -1);
  };
}
