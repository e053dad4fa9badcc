// Pods without GPUs never ask us, so they can take the CPU and memory that a hold's owner needs to start.
import type { ClassRow, Report } from '../../insight/report.js';
import { some } from '../../insight/text/layout.js';
import type { Installation } from '../cluster/installation.js';
import { type Finding, unless, warning } from './finding.js';

export function checkShares(report: Report, installation?: Installation): Finding[] {
  const problems = report.classes.flatMap((gpuClass) => [
    ...unprotected(gpuClass, report),
    ...conditions(gpuClass),
    ...losesTheRace(gpuClass, installation),
  ]);
  return unless(problems, 'every GPU node is tainted, or its claims can take their shares back');
}

function unprotected({ name, perUnit, priorityClassName }: ClassRow, { nodes }: Report): Finding[] {
  if (perUnit && priorityClassName !== undefined) return [];
  const open = nodes.filter(({ classes, taints = [] }) => classes.includes(name) && taints.length === 0);
  if (open.length === 0) return [];
  const list = some(open.map((node) => node.name));
  return [
    warning(
      `pods without GPUs can take the CPU and memory that stopped owners of class ${name} need on ${list}`,
      'Give those nodes a NoSchedule taint that the class tolerates, or give the class both perUnit and priorityClassName.',
    ),
  ];
}

function conditions({ name, priorityClassName = '', problems }: ClassRow): Finding[] {
  const found = {
    PerUnitTooLarge: warning(
      `no node of class ${name} has as much as its perUnit, so it binds no new claims (PerUnitTooLarge)`,
      'Lower perUnit, which is for one GPU. gpu-ledger status shows what each node has.',
    ),
    PriorityClassNotFound: warning(
      `class ${name} names PriorityClass ${priorityClassName}, which does not exist, so no share is taken back (PriorityClassNotFound)`,
      "Create the PriorityClass, or correct the class's priorityClassName.",
    ),
  };
  return Object.entries(found).flatMap(([type, finding]) => (problems.includes(type) ? finding : []));
}

function losesTheRace({ name, priorityClassName }: ClassRow, installation?: Installation): Finding[] {
  const has = (flag: string): boolean => installation?.flag(flag).at(-1) !== undefined;
  if (priorityClassName === undefined || !has('route-to-scheduler') || has('evictions')) return [];
  return [
    warning(
      `class ${name} takes shares back under the bundled scheduler, so the cluster's scheduler can refill the room before the owner starts`,
      "Set the chart's evictions to true, which lets gpu-ledger taint the node for that moment.",
    ),
  ];
}
