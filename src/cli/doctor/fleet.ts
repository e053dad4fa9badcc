// The checks that read the ledger's own report.
import type { Report } from '../../insight/report.js';
import { counted, some } from '../../insight/text/layout.js';
import { fault, type Finding, unless, warning } from './finding.js';

const CLASS_PROBLEMS: Readonly<Record<string, readonly [problem: string, fix: string]>> = {
  ResourceNameConflict: [
    'shares nodes and its resource with another class, so those nodes take no claims of either',
    'Give the classes nodeSelectors that do not overlap, or delete one.',
  ],
  ResourceNameNotPermitted: [
    "has a resource that KubeVirt's permittedHostDevices lacks, so VMs cannot use it",
    'Add the resource to spec.configuration.permittedHostDevices of the KubeVirt object.',
  ],
  ResourceNotManaged: [
    'has a resource that the scheduler does not ask us about, so it binds nothing',
    "Add the resource to the chart's list, or to --managed-resources and the scheduler's managedResources.",
  ],
  LostCapacity: [
    'has holds on a node that has lost capacity',
    'Find the node with gpu-ledger status, and repair or delete it.',
  ],
};

export function checkClasses({ classes }: Report): Finding[] {
  if (classes.length === 0)
    return [warning('there is no GPUClass, so nothing can be claimed', 'gpu-ledger adopt prints them.')];
  const problems = classes.flatMap(({ name, resourceName, nodes, problems }) => {
    const unserved = fault(
      `no node serves class ${name}`,
      `Check that a node lists ${resourceName} as allocatable and has the labels of the class's nodeSelector.`,
    );
    const conditions = problems.flatMap((type) => {
      const [problem, fix] = CLASS_PROBLEMS[type] ?? [];
      return problem && fix ? [fault(`class ${name} ${problem} (${type})`, fix)] : [];
    });
    return nodes === 0 ? [unserved, ...conditions] : conditions;
  });
  return unless(problems, 'every class is served, with no conflict');
}

export function checkNodes({ nodes, claims }: Report): Finding[] {
  const flagged = (flag: string): string[] =>
    nodes.filter(({ flags }) => flags.some((other) => other === flag)).map(({ name }) => name);
  const lost = claims
    .filter(({ phase }) => phase === 'Lost')
    .map((claim) => `${claim.namespace}/${claim.name}`);
  const found = (names: string[], make: (list: string) => Finding): Finding[] =>
    names.length > 0 ? [make(some(names))] : [];
  const problems = [
    ...found(flagged('Overbooked'), (list) =>
      fault(
        `more GPUs are given out than there are on ${list}`,
        'Repair the device plugin or the card, or delete a raw pod. See: gpu-ledger explain node/NAME',
      ),
    ),
    ...found(flagged('FailedCard'), (list) =>
      warning(`a card has failed on ${list}`, 'gpu-ledger status -o wide gives its PCI address.'),
    ),
    ...found(lost, (list) =>
      warning(`these claims are Lost: ${list}`, 'Bring their nodes back, or free GPUs on another.'),
    ),
  ];
  return unless(problems, `${counted(nodes.length, 'GPU node')}, none overbooked`);
}
