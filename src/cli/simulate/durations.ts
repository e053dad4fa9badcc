const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** In the largest unit of which two have passed. */
export function roughly(seconds: number): string {
  const [name, unit] = UNITS.find(([, each]) => seconds >= 2 * each) ?? [];
  return unit ? `${(seconds / unit).toFixed(1)}${name}` : `${seconds}s`;
}

/** As a duration is written in a class. */
export function exactly(seconds: number): string {
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts).reduce((text, [unit, n]) => (n > 0 ? `${text}${n}${unit}` : text), '') || '0s';
}
