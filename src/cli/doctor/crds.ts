import type { V1CustomResourceDefinition, V1JSONSchemaProps } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { gpuCrds } from '../../api/crds.js';
import { CRDS, GPU_CLAIM_GROUPS, GPU_HISTORIES } from '../../api/kinds.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import type { Raw } from '../../kube/objects.js';
import { fault, type Finding, unless } from './finding.js';

type Crd = Raw<V1CustomResourceDefinition>;

export const INSTALL_CRDS = 'Upgrade the chart, or run: gpu-ledger crds | kubectl apply --server-side -f -';

export async function checkCrds(api: KubeApi): Promise<Finding[]> {
  const problems: Finding[] = [];
  for (const wanted of gpuCrds().map((text) => parse(text) as Crd)) {
    const name = wanted.metadata?.name ?? '';
    const installed = (await unlessMissing(api.get(CRDS, { name }))) as Crd | undefined;
    // Everything else works without these, so they have checks of their own.
    if (!installed && [GPU_HISTORIES.kind, GPU_CLAIM_GROUPS.kind].includes(wanted.spec.names.kind)) continue;
    const present = new Set(installed && fieldsOf(installed));
    // The API server drops a field that its schema lacks without a word, and a rebuild would then miss it.
    const lacking = fieldsOf(wanted).filter((field) => !present.has(field));
    if (!installed) problems.push(fault(`the CRD ${name} is not installed`, INSTALL_CRDS));
    else if (lacking.length > 0)
      problems.push(fault(`the CRD ${name} lacks ${some(lacking, 3)}`, INSTALL_CRDS));
  }
  return unless(problems, 'GPUClass, GPUClaim and GPUNode are installed and current');
}

function fieldsOf({ spec }: Crd): string[] {
  return spec.versions
    .filter(({ served }) => served)
    .flatMap(({ name, schema }) => pathsIn(name, schema?.openAPIV3Schema));
}

function pathsIn(path: string, schema: Raw<V1JSONSchemaProps> | undefined): string[] {
  const { properties = {} } = (schema?.items as typeof schema) ?? schema ?? {};
  return [path, ...Object.entries(properties).flatMap(([name, inner]) => pathsIn(`${path}.${name}`, inner))];
}
