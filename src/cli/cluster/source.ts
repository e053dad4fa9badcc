// Where `status`, `explain` and `doctor` get their ledger when they read the whole cluster.
import { type Core, startCore } from '../../core/core.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { parseDuration } from '../../runtime/duration.js';
import { systemRuntime } from '../../runtime/process.js';
import { type Runtime, silentLog } from '../../runtime/runtime.js';
import { DEFAULT_SETTINGS, type Settings } from '../../../policy/model/settings.js';
import { allOf, isAwaited, type Watch } from '../../core/watches.js';
import { findInstallation, type Installation } from './installation.js';
import type { Session } from './session.js';

/** Fills a ledger of our own. It never leads, so it writes nothing. */
export async function readLedger(api: KubeApi, runtime: Runtime, settings: Settings): Promise<Core> {
  const core = startCore(api, runtime, settings);
  // Our permissions are not the server's. If it may not evict, the claims that this holds up say so, as does a class that lends.
  core.setMayEvict(true);
  // A server must not decide on members whose groups it cannot read. A person is told so, and shown the rest.
  const awaited = (): Watch[] =>
    allOf(core.watches)
      .filter(isAwaited)
      .filter((watch) => watch !== core.watches.groups || !hasStatus(watch.informer.lastError, 403));
  // A server would wait and retry. A person wants the reason now.
  const failure = (): Error | undefined => {
    for (const { kind, informer } of awaited()) {
      if (informer.lastError) return informer.lastError;
      if (informer.state === 'absent')
        return new Error(
          `the cluster has no ${kind.kind} CRD; install it with: gpu-ledger crds | kubectl apply -f -`,
        );
    }
    return undefined;
  };
  await core.freshness.until(() => awaited().length === 0 || failure() !== undefined, runtime.signal);
  if (awaited().length > 0) throw failure() ?? new Error('interrupted');
  const cannotLend = [...core.ledger.objects.classes.values()].some(({ status }) =>
    status.conditions.some((it) => it.type === 'CannotLend' && it.status === 'True'),
  );
  if (cannotLend && settings.mode === 'enforce') core.setMayEvict(false);
  if (!core.ready()) core.ledger.outage.recallPast(runtime.clock.now());
  return core;
}

export async function ledgerOf({ api, signal }: Session): Promise<Core> {
  const installation = await findInstallation(api).catch((error: unknown) => {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  });
  return readLedger(api, systemRuntime(silentLog, signal), settingsOf(installation));
}

/** The settings that change a verdict, as the installed server has them. */
function settingsOf(installation: Installation | undefined): Settings {
  if (!installation) return DEFAULT_SETTINGS;
  const last = (name: string): string => installation.flag(name).at(-1) ?? '';
  return {
    ...DEFAULT_SETTINGS,
    mode: last('mode') === 'observe' ? 'observe' : 'enforce',
    managedResources: installation.managedResources,
    defaultBudget: /^\d+$/.test(last('default-budget')) ? Number(last('default-budget')) : undefined,
    strictBudgets: Boolean(last('strict-budgets')),
    rawGpus: last('raw-gpus') === 'forbidden' ? 'forbidden' : 'allowed',
    rawGpuNamespaces: installation.flag('raw-gpu-namespaces').flatMap((list) => list.split(',')),
    lostGrace: parseDuration(last('lost-grace')) ?? DEFAULT_SETTINGS.lostGrace,
    compaction: !last('no-compaction'),
  };
}
