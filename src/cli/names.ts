// Readers of the flags that hold Kubernetes names.
import { InvalidArgumentError } from 'commander';
import { GROUP } from '../api/keys.js';
import { isDnsLabel, isDnsSubdomain } from '../api/names.js';
import { isExtendedResource } from '../api/pod-units.js';
import { list } from './flags.js';

export function dnsLabel(text: string): string {
  if (isDnsLabel(text)) return text;
  throw new InvalidArgumentError('Write a DNS label: up to 63 lower-case letters, digits and hyphens.');
}

export function dnsLabels(text: string, earlier?: readonly string[]): string[] {
  return list(text, earlier).map(dnsLabel);
}

export function objectName(text: string): string {
  if (isDnsSubdomain(text)) return text;
  throw new InvalidArgumentError('Write a name of lower-case letters, digits, hyphens and dots.');
}

export function objectNames(text: string, earlier?: readonly string[]): string[] {
  return list(text, earlier).map(objectName);
}

/** kube-scheduler knows no wildcards, and the names under our own group are those of budgets. */
export function resourceNames(text: string, earlier?: readonly string[]): string[] {
  const names = list(text, earlier);
  const isUsable = (name: string): boolean =>
    /^[-a-z\d.]+\/[a-z\d]([-\w.]{0,61}[a-z\d])?$/i.test(name) &&
    isExtendedResource(name) &&
    !name.startsWith(`${GROUP}/`);
  if (names.length > 0 && names.every(isUsable)) return names;
  throw new InvalidArgumentError('Write the exact name of an extended resource, such as nvidia.com/L40S.');
}
