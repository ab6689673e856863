const UNIT_MS = new Map([
  ['ns', 1e-6],
  ['us', 1e-3],
  ['µs', 1e-3],
  ['μs', 1e-3],
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
]);
const TERM = /(\d+(?:\.\d*)?|\.\d+)([^\d.]+)/y;
/** Go counts nanoseconds in 64 bits. */
const LONGEST_MS = 2 ** 63 / 1e6;

/** Reads Go's duration syntax, such as `1h30m` or `1.5s`, as milliseconds. */
export function parseDuration(text: string): number {
  const terms = text.replace(/^[+-]/, '');
  if (terms === '0') return 0;
  const pattern = new RegExp(TERM);
  let totalMs = 0;
  do {
    const [, amount, unit = ''] = pattern.exec(terms) ?? [];
    const unitMs = UNIT_MS.get(unit);
    if (unitMs === undefined) {
      throw new RangeError(`${JSON.stringify(text)} is not a duration such as 30s, 1.5m or 1h30m`);
    }
    totalMs += Number(amount) * unitMs;
  } while (pattern.lastIndex < terms.length);
  if (totalMs > LONGEST_MS) throw new RangeError(`${JSON.stringify(text)} is too long a duration`);
  return text.startsWith('-') ? -totalMs : totalMs;
}

/** Writes a duration for people, to the millisecond below a minute and to the second above. */
export function formatDuration(durationMs: number): string {
  if (durationMs < 0) return `-${formatDuration(-durationMs)}`;
  const wholeMs = Math.round(durationMs);
  if (wholeMs === 0) return '0s';
  if (wholeMs < 1000) return `${wholeMs}ms`;
  if (wholeMs < 60_000) return `${wholeMs / 1000}s`;
  const seconds = Math.round(wholeMs / 1000);
  const hours = Math.floor(seconds / 3600);
  return `${hours > 0 ? `${hours}h` : ''}${Math.floor(seconds / 60) % 60}m${seconds % 60}s`;
}
