import type { Report } from '../../insight/report.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { checkBudgets } from './budgets.js';
import { checkBypass } from './bypass.js';
import { checkCertificates } from './certificates.js';
import { checkCrds } from './crds.js';
import { type Checked, type Finding, skipped, warning } from './finding.js';
import { checkClasses, checkNodes } from './fleet.js';
import { checkShares } from './shares.js';
import { findInstallation } from '../cluster/installation.js';
import { checkHistory } from './history.js';
import { checkLeader } from './leader.js';
import { checkLending } from './lending.js';
import { checkPermissions } from './permissions.js';
import { checkGroups, checkPriorities } from './queue.js';
import { checkRollback } from './rollback.js';
import { checkSchedulers } from './schedulers.js';
import { checkTerms } from './terms.js';
import { checkWebhooks } from './webhooks.js';

/** Runs every check. It writes nothing. */
export async function examine(
  api: KubeApi,
  now: number,
  readReport: () => Promise<Report>,
): Promise<Checked[]> {
  const crds = await run('crds', () => checkCrds(api));
  const installation = findInstallation(api);
  const broken = crds.some(({ status }) => status === 'fault');
  let report: Promise<Report> | undefined;
  const ofReport = async (check: (report: Report) => Finding[]): Promise<Finding[]> =>
    broken ? skipped('it needs the CRDs') : check(await (report ??= readReport()));
  const others = await Promise.all([
    run('permissions', async () => checkPermissions(api, await installation)),
    run('leader', async () => checkLeader(api, now, await installation)),
    run('webhooks', async () => checkWebhooks(api, await installation)),
    run('certificates', async () => checkCertificates(api, now, await installation)),
    run('shares', () => installation.then((found) => ofReport((read) => checkShares(read, found)))),
    run('classes', () => ofReport(checkClasses)),
    run('nodes', () => ofReport(checkNodes)),
    run('history', () => checkHistory(api)),
    run('groups', () => checkGroups(api)),
    run('priorities', () => checkPriorities(api)),
    run('budgets', async () => checkBudgets(api, await installation)),
    run('terms', async () => checkTerms(api, await installation)),
    run('lending', async () => checkLending(api, await installation)),
    run('schedulers', async () => checkSchedulers(api, await installation)),
    run('rollback', () => checkRollback(api)),
    run('scheduling', async () => checkBypass(api, await installation)),
  ]);
  return [...crds, ...others.flat()];
}

/** A check that the caller may not make must neither pass nor stop the others. */
async function run(check: string, find: () => Promise<Finding[]>): Promise<Checked[]> {
  const findings = await find().catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    return [warning(`not checked: ${error.message}`, 'Run doctor as a user who may read that.')];
  });
  return findings.map((finding) => ({ check, ...finding }));
}
