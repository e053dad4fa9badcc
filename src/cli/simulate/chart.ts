import type { Comparison } from './compare.js';
import type { Outcome } from './replay.js';
import { headingOf } from './text.js';

const WIDTH = 820;
const MARGIN = 24;
const BLOCK_HEIGHT = 190;
const FIRST_ROW = 76;
const ROW_HEIGHT = 32;
const BAR = { height: 22, longest: 230 };
const COLOURS = ['#8c959f', '#6cb0f0', '#0b5cad'];

const PANELS = [
  {
    x: 175,
    title: 'Large orders refused while enough GPUs are free',
    value: (outcome: Outcome) => outcome.largeRefusedPercent,
    label: (value: number) => `${value.toFixed(2)}%`,
  },
  {
    x: 515,
    title: 'Stranded GPUs, mean over time',
    value: (outcome: Outcome) => outcome.strandedGpus,
    label: (value: number) => value.toFixed(1),
  },
];

/** Two bar charts for each class. It has its own background, so that it can be read on a dark page. */
export function comparisonChart(comparisons: readonly Comparison[]): string {
  const height = comparisons.length * BLOCK_HEIGHT;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" ` +
      'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
    '<title>Refused large orders and stranded GPUs, by placement strategy</title>',
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#ffffff"/>`,
    ...comparisons.flatMap((comparison, index) => block(comparison, index * BLOCK_HEIGHT)),
    '</svg>\n',
  ].join('\n');
}

function block(comparison: Comparison, top: number): string[] {
  const { strategies } = comparison;
  const rowTop = (row: number): number => top + FIRST_ROW + row * ROW_HEIGHT;
  const baseline = (row: number): number => rowTop(row) + 16;
  const panels = PANELS.flatMap(({ x, title, value, label }) => {
    const most = Math.max(...strategies.map(value)) || 1;
    const bars = strategies.flatMap((outcome, row) => {
      const width = Math.max(1, Math.round((BAR.longest * value(outcome)) / most));
      return [
        `<rect x="${x}" y="${rowTop(row)}" width="${width}" height="${BAR.height}" fill="${COLOURS[row] ?? ''}"/>`,
        text(x + width + 6, baseline(row), label(value(outcome))),
      ];
    });
    return [text(x, rowTop(0) - 12, title, ' fill="#59636e"'), ...bars];
  });
  return [
    text(MARGIN, top + 32, headingOf(comparison), ' font-size="15" font-weight="bold"'),
    ...strategies.map(({ strategy }, row) => text(MARGIN, baseline(row), strategy.replaceAll('-', ' '))),
    ...panels,
  ];
}

function text(x: number, y: number, content: string, attributes = ''): string {
  const escaped = content.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}"${attributes}>${escaped}</text>`;
}
