import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';

/**
 * Reads `--seed` and `--minutes`. Without a seed, it draws one. Each key of `choices` is a further
 * flag, which picks some of its values, separated by commas, and otherwise all.
 */
export function readArguments<C extends Record<string, readonly string[]>>(
  defaultMinutes: number,
  choices: C = {} as C,
): C & { seed: number; durationMs: number } {
  const flags = ['seed', 'minutes', ...Object.keys(choices)];
  const { values } = parseArgs({
    options: Object.fromEntries(flags.map((flag) => [flag, { type: 'string' } as const])),
  });
  const seed = Number(values.seed ?? randomInt(1e6));
  const minutes = Number(values.minutes ?? defaultMinutes);
  if (!Number.isSafeInteger(seed)) throw new Error(`--seed must be an integer: ${values.seed}`);
  if (!(minutes > 0 && minutes <= 600)) {
    throw new Error(`--minutes must be above 0 and at most 600: ${values.minutes}`);
  }
  const picked = Object.entries(choices).map(([flag, known]) => {
    const wanted = values[flag]?.split(',') ?? known;
    const unknown = wanted.find((one) => !known.includes(one));
    if (unknown === undefined) return [flag, wanted];
    throw new Error(`--${flag} has no "${unknown}". Choose from: ${known.join(', ')}`);
  });
  return { ...(Object.fromEntries(picked) as C), seed, durationMs: Math.ceil(minutes * 60_000) };
}
