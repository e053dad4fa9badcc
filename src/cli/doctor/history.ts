import { GPU_HISTORIES } from '../../api/kinds.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import { INSTALL_CRDS } from './crds.js';
import { type Finding, warning } from './finding.js';

export async function checkHistory(api: KubeApi): Promise<Finding[]> {
  return (await unlessMissing(api.list(GPU_HISTORIES, { limit: 1 })))
    ? [{ status: 'ok', message: 'the GPUHistory CRD is installed' }]
    : [
        warning(
          'no history is kept, so no bill can be made: the GPUHistory CRD is not installed',
          INSTALL_CRDS,
        ),
      ];
}
