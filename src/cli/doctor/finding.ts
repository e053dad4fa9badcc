import { type Paint, paragraphs, counted } from '../../insight/text/layout.js';
import { printable } from '../../runtime/terminal.js';

export type Finding =
  | { readonly status: 'ok' | 'skipped'; readonly message: string }
  | { readonly status: 'warning' | 'fault'; readonly message: string; readonly fix: string };

export type Checked = Finding & { readonly check: string };

export const skipped = (message: string): Finding[] => [{ status: 'skipped', message }];
export const fault = (message: string, fix: string): Finding => ({ status: 'fault', message, fix });
export const warning = (message: string, fix: string): Finding => ({ status: 'warning', message, fix });

/** The problems, or else a line that says what is well. */
export function unless(problems: readonly Finding[], message: string): Finding[] {
  return problems.length > 0 ? [...problems] : [{ status: 'ok', message }];
}

const TONES = { ok: 'green', skipped: 'dim', warning: 'yellow', fault: 'red' } as const;
const STATUS_WIDTH = 9;
const CHECK_WIDTH = 14;

export function findingsText(findings: readonly Checked[], paint: Paint): string {
  const lines = findings.flatMap((finding) => [
    paint(TONES[finding.status], finding.status.padEnd(STATUS_WIDTH)) +
      finding.check.padEnd(CHECK_WIDTH) +
      printable(finding.message),
    ...('fix' in finding ? [`${' '.repeat(STATUS_WIDTH + CHECK_WIDTH)}Fix: ${printable(finding.fix)}`] : []),
  ]);
  const total = (status: Finding['status']): string =>
    counted(findings.filter((finding) => finding.status === status).length, status);
  return paragraphs([lines, [`${total('fault')}, ${total('warning')}.`]]);
}
