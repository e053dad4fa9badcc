import { createHash } from 'node:crypto';

const LONGEST_LABEL = 63;
const LONGEST_NAME = 253;
const HASH_DIGITS = 10;
const LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export function isDnsLabel(name: unknown): name is string {
  return typeof name === 'string' && name.length <= LONGEST_LABEL && LABEL.test(name);
}

/** What most kinds accept as a name. Kubernetes limits only the whole, not each part. */
export function isDnsSubdomain(name: unknown): name is string {
  return (
    typeof name === 'string' &&
    name.length <= LONGEST_NAME &&
    name.split('.').every((part) => LABEL.test(part))
  );
}

export function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  const isName = /^[a-z\d]([-\w.]{0,61}[a-z\d])?$/i.test(text.slice(slash + 1));
  return isName && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

/** `stem` and then `suffix`. Where that is too long for a name, the stem is cut, and its hash keeps it apart. */
export function fittedName(stem: string, suffix: string): string {
  if (stem.length + suffix.length <= LONGEST_NAME) return stem + suffix;
  const tail = `-${createHash('sha256').update(stem).digest('hex').slice(0, HASH_DIGITS)}${suffix}`;
  return stem.slice(0, LONGEST_NAME - tail.length).replace(/[-.]+$/, '') + tail;
}

/** The claim made for entry `index` of a consumer's annotation, counting all entries from 0. */
export function templateClaimName(consumer: string, index: number): string {
  return fittedName(consumer, `-gpu-${index}`);
}
