import { pod } from '../../src/sandbox/builders.js';
import { SHELL_IMAGE } from './configuration.js';

/** A pod that prints its cards, and then stays unless it is `brief`. */
export function workload(name: string, { brief = false, cpu = '0', ...options }) {
  const object = pod(name, {
    ...options,
    spec: { restartPolicy: 'Never', terminationGracePeriodSeconds: 1 },
  });
  const [container] = object.spec.containers;
  container.image = SHELL_IMAGE;
  container.command = ['sh', '-c', brief ? 'test -n "$GPUS"' : 'echo "$GPUS"; exec sleep 1000000'];
  container.resources.requests.cpu = cpu;
  return object;
}
