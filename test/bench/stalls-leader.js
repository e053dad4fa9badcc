// The built core in a process of its own, so that its blocks and its CPU are its own. trial.ts asks it questions.
import { readFileSync } from 'node:fs';
import { startCore } from '../../dist/src/core/core.js';
import { connect } from '../../dist/src/kube/connect.js';
import { soleTerm } from '../../dist/src/kube/term.js';
import { stopper, systemRuntime } from '../../dist/src/runtime/process.js';
import { silentLog } from '../../dist/src/runtime/runtime.js';
import { DEFAULT_SETTINGS } from '../../dist/policy/model/settings.js';

const { signal } = stopper();
const { api } = await connect({ kubeconfig: process.argv[2] }, signal);
const core = startCore(api, systemRuntime(silentLog, signal), DEFAULT_SETTINGS);
core.lead(soleTerm(signal));

const cpu = () => Object.values(process.cpuUsage()).reduce((user, system) => user + system) / 1000;
// Time in which another thread or process had the core is no block of ours.
const onThisThread = () => parseInt(readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e6;
const times = {};
let [longest, last] = [0, onThisThread()];
setInterval(() => {
  const now = onThisThread();
  [longest, last] = [Math.max(longest, now - last), now];
  if (core.ready()) times.listed ??= performance.now();
  if (core.deciding()) times.deciding ??= performance.now();
}, 10);

const answers = {
  /** The longest block since it was last asked. */
  usage() {
    const block = longest;
    longest = 0;
    return { block, cpu: cpu(), ...times };
  },
  cpu,
  deciding: () => times.deciding !== undefined,
  earmarked: () => core.cluster.earmarks().map(({ holder }) => holder.name),
  filter: (pod, nodes) => core.verbs.filter(pod, nodes).passed ?? [],
  bind: (request) => core.verbs.bind(request),
};
process.on('message', async ([name, ...args]) => process.send([await answers[name](...args)]));
process.on('disconnect', () => process.exit());
process.send([]);
