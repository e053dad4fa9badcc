// What is in use that release 0.1.0 would ignore, or never clean up.
import { ANNOTATION, RECLAIMING_TAINT } from '../../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES } from '../../api/kinds.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll, unlessMissing } from '../../kube/api.js';
import { keyOf, type KubeObject } from '../../kube/objects.js';
import type { Finding } from './finding.js';

/** Using a feature is no fault, so this only informs. */
export async function checkRollback(api: KubeApi): Promise<Finding[]> {
  const [classes = [], claims = [], nodes] = await Promise.all([
    unlessMissing(listAll(api, GPU_CLASSES)),
    unlessMissing(listAll(api, GPU_CLAIMS)),
    listAll(api, NODES),
  ]);
  const uses: [what: string, objects: KubeObject[]][] = [
    [
      'ignore perUnit and priorityClassName of',
      classes.filter(({ spec }) => spec.perUnit ?? spec.priorityClassName),
    ],
    ['not hold the share of', claims.filter(({ status }) => status?.allocation?.resources)],
    ['ignore the nodeSelector of', claims.filter(({ spec }) => spec.nodeSelector)],
    [`ignore ${ANNOTATION.vm} on`, claims.filter(({ metadata }) => metadata?.annotations?.[ANNOTATION.vm])],
    [
      `leave the taint ${RECLAIMING_TAINT.key} on`,
      nodes.filter(({ spec }) => spec?.taints?.some(({ key }) => key === RECLAIMING_TAINT.key)),
    ],
  ];
  return uses
    .filter(([, objects]) => objects.length > 0)
    .map(([what, objects]) => ({
      status: 'ok',
      message: `a rollback to 0.1.0 would ${what} ${some(objects.map(({ metadata = {} }) => keyOf(metadata)))}`,
    }));
}
