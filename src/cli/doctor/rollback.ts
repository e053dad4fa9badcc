// What is in use that release 0.1.0 would ignore, or never clean up.
import type { Claim } from '../../../policy/model/claim.js';
import { hasEnd } from '../../admission/grace.js';
import { asksToBorrow } from '../../api/borrower.js';
import { ANNOTATION, RECLAIMING_TAINT } from '../../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NAMESPACES, NODES } from '../../api/kinds.js';
import { claimView } from '../../api/views/claim.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll, unlessMissing } from '../../kube/api.js';
import { keyOf, type KubeObject } from '../../kube/objects.js';
import { listDevicePods } from '../cluster/lists.js';
import type { Finding } from './finding.js';

/** Using a feature is no fault, so this only informs. */
export async function checkRollback(api: KubeApi): Promise<Finding[]> {
  const [classes = [], claims = [], nodes, namespaces, pods] = await Promise.all([
    unlessMissing(listAll(api, GPU_CLASSES)),
    unlessMissing(listAll(api, GPU_CLAIMS)),
    listAll(api, NODES),
    listAll(api, NAMESPACES),
    listDevicePods(api),
  ]);
  const claimsWhere = (test: (claim: Claim) => boolean): KubeObject[] =>
    claims.filter((object) => test(claimView(object, 0)));
  const uses: [what: string, objects: KubeObject[]][] = [
    [
      'ignore perUnit and priorityClassName of',
      classes.filter(({ spec }) => spec.perUnit ?? spec.priorityClassName),
    ],
    ['not hold the share of', claims.filter(({ status }) => status?.allocation?.resources)],
    ['ignore the nodeSelector of', claims.filter(({ spec }) => spec.nodeSelector)],
    [`ignore ${ANNOTATION.vm} on`, claims.filter(({ metadata }) => metadata?.annotations?.[ANNOTATION.vm])],
    ['ignore the booking rules of', classes.filter(({ spec }) => spec.booking)],
    [
      'not keep the start of',
      claimsWhere(({ phase, asked }) => phase === 'Booked' || (phase === 'Pending' && !!asked.startsAt)),
    ],
    ['give GPUs again to the Expired claims', claimsWhere(({ phase }) => phase === 'Expired')],
    ['never end', claimsWhere((claim) => claim.phase !== 'Expired' && hasEnd(claim))],
    [
      'take spec.count, which is not granted, for the size of',
      claims.filter((object) => claimView(object, 0).count !== object.spec.count),
    ],
    [
      'know only the present size of the resized claims',
      claims.filter(({ status }) => status?.allocation?.resizedAt),
    ],
    [
      `ignore ${ANNOTATION.accessUntil} on`,
      namespaces.filter(({ metadata }) => metadata?.annotations?.[ANNOTATION.accessUntil]),
    ],
    // Members are what it would get wrong, and finding them needs no right to read groups.
    ['grant and move one by one, in any domain, the members of groups', claimsWhere(({ group }) => !!group)],
    ['ignore the reserveAfter of', classes.filter(({ spec }) => spec.reserveAfter)],
    [
      `ignore ${ANNOTATION.priority} on`,
      namespaces.filter(({ metadata }) => metadata?.annotations?.[ANNOTATION.priority]),
    ],
    ['ignore the lending of', classes.filter(({ spec }) => spec.lending)],
    [
      'never evict, and so leave on GPUs that owners hold, the borrowers',
      pods.filter(({ metadata, spec }) => spec?.nodeName && asksToBorrow(metadata)),
    ],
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
