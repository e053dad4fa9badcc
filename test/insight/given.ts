import { explain } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { ApiError } from '../../src/kube/api.js';
import { gpuClass, namespace } from '../../src/sandbox/builders.js';
import { World } from '../support/world.js';

/** Questions go to a replica that does not lead, as `explain` with a kubeconfig does. */
export async function given(objects, { settings = {}, first = undefined, refusing = undefined } = {}) {
  const world = new World({ settings, collector: false });
  const classes = objects.some(({ kind }) => kind === 'GPUClass') ? [] : [gpuClass()];
  world.seed(namespace('default'), ...classes, ...objects);
  first?.(world.server);
  const leader = world.start();
  if (refusing) leader.api.always(refusing, new ApiError(403, 'Forbidden', 'denied by a policy'));
  await world.settle();
  const { core, api } = world.spawn();
  await world.clock.until(() => core.ready());
  const ask = (object, more = {}) => explain(core.cluster, readQuestion({ object, ...more }));
  return { world, core, api, ask };
}
