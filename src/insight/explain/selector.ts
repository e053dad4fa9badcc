// A label selector, as `kubectl -l` takes it.
import { isLabelValue } from '../../../policy/fit/node-affinity.js';
import type { Requirement } from '../../../policy/model/node-rules.js';
import { isLabelKey } from '../../api/names.js';
import { QuestionError } from './explanation.js';

const LONGEST = 4096;

const OPERATORS: Readonly<Record<string, string>> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  in: 'In',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

const EXISTENCE = /^(!?) ?([^ !=<>()]+)$/;
const COMPARISON = /^([^ !=<>()]+) ?(==|!=|[=<>]) ?([^!=<>()]*)$/;
const MEMBERSHIP = /^([^ !=<>()]+) (in|notin) ?\(([^()]*)\)$/;

const quoted = (text: string): string => JSON.stringify(text.slice(0, 80));
const bad = (problem: string): QuestionError => new QuestionError(400, `the selector ${problem}`);

export function readSelector(text: string): Requirement[] {
  if (text.length > LONGEST) throw bad(`is longer than ${LONGEST} characters`);
  // A comma between parentheses separates values.
  const parts = text.replace(/[ \t\r\n]+/g, ' ').split(/,(?![^(]*\))/);
  return parts.map((part) => checked(requirementOf(part.trim())));
}

function requirementOf(part: string): Requirement {
  if (part === '') throw bad('has an empty requirement; write one such as pool=a, with commas only between');
  const [, not, alone] = EXISTENCE.exec(part) ?? [];
  if (alone !== undefined) return { key: alone, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', values = ''] = COMPARISON.exec(part) ?? MEMBERSHIP.exec(part) ?? [];
  const operator = OPERATORS[sign];
  if (key === undefined || operator === undefined)
    throw bad(
      `cannot be read at ${quoted(part)}; write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY`,
    );
  return { key, operator, values: values.split(',').map((value) => value.trim()) };
}

function checked(requirement: Requirement): Requirement {
  const { key, operator, values = [] } = requirement;
  if (!isLabelKey(key)) throw bad(`has ${quoted(key)}, which is not a label's key, such as example.com/rack`);
  const invalid = values.find((value) => !isLabelValue(value));
  if (invalid !== undefined)
    throw bad(
      `has ${quoted(invalid)}, which is not a label's value: at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`,
    );
  if (['Gt', 'Lt'].includes(operator) && !/^\d{1,18}$/.test(values.join()))
    throw bad(
      `compares ${key} with ${quoted(values.join())}, which is not a whole number of up to 18 digits`,
    );
  return requirement;
}
