// Each list has its own place in the address, such as `claimsOffset=120`.
import { addressWith, h, heading, isOffset, number, table } from './dom.js';

export const ROWS_A_PAGE = 120;

const parameterOf = (list) => (list === 'nodes' ? 'offset' : `${list}Offset`);
const query = () => new URLSearchParams(location.search);

export const offsetOf = (list) => Number(query().get(parameterOf(list))) || 0;

/** Where the last page of a list begins. */
export const lastOffset = (total) => Math.max(0, Math.ceil(total / ROWS_A_PAGE) - 1) * ROWS_A_PAGE;

function addressAt(list, offset) {
  const offsets = Object.fromEntries([...query()].filter(([name]) => isOffset(name)));
  return addressWith({ ...offsets, [parameterOf(list)]: offset });
}

/** The address of its last page, if a list ends before the page that is asked for. */
export function addressWithin(totals) {
  const [list, total] =
    Object.entries(totals).find(([name, rows]) => offsetOf(name) >= Math.max(1, rows)) ?? [];
  return list && addressAt(list, lastOffset(total));
}

/** A heading that says which rows are shown, with links to the others. */
export function pagedHeading(title, list, total, { of = '', offset = offsetOf(list) } = {}, ...rest) {
  if (offset === 0 && total <= ROWS_A_PAGE) return heading(title, !of && number(total), rest);
  const end = Math.min(total, offset + ROWS_A_PAGE);
  // It stays a link where it leads nowhere, so that it keeps the focus.
  const step = (text, to, isPossible) =>
    h(
      'a',
      { href: addressAt(list, isPossible ? to : offset), 'aria-disabled': isPossible ? undefined : true },
      text,
    );
  return heading(
    title,
    `${of}${number(offset + 1)}–${number(end)} of ${number(total)}`,
    h(
      'nav',
      { 'aria-label': `Pages of ${title}`, 'data-key': 'pages' },
      step('‹ Previous', Math.max(0, offset - ROWS_A_PAGE), offset > 0),
      step('Next ›', end, end < total),
    ),
    rest,
  );
}

const nameOf = (row) => `${row.namespace}/${row.object ?? row.name ?? ''}`;

/** One of the report's lists, as a table under its heading. */
export function listed(title, report, list, columns, keyOf = nameOf) {
  return [pagedHeading(title, list, report.totals[list]), table(title, columns, report[list], keyOf)];
}
