const WRITTEN = /^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/;

/** In milliseconds, of a duration as our CRDs allow it: `336h`, `90m`, `1h30m`, `45s`. */
export function durationOf(text: string | undefined): number | undefined {
  const [whole, hours = 0, minutes = 0, seconds = 0] = WRITTEN.exec(text ?? '') ?? [];
  return whole ? ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 : undefined;
}
