import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';

/** Reads `--seed` and `--minutes`. Without a seed, it draws one. */
export function readArguments(defaultMinutes: number): { seed: number; durationMs: number } {
  const { values } = parseArgs({
    options: { seed: { type: 'string' }, minutes: { type: 'string' } },
  });
  const seed = Number(values.seed ?? randomInt(1e6));
  const minutes = Number(values.minutes ?? defaultMinutes);
  if (!Number.isSafeInteger(seed)) throw new Error(`--seed must be an integer: ${values.seed}`);
  if (!(minutes > 0 && minutes <= 600)) {
    throw new Error(`--minutes must be above 0 and at most 600: ${values.minutes}`);
  }
  return { seed, durationMs: Math.ceil(minutes * 60_000) };
}
