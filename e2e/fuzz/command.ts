// `npm run fuzz`: feeds each parser damaged input, and fails unless it gives the right value or a clear error.
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { fuzz, workerFor } from './harness.js';
import { PARSERS, PARSERS_MODULE } from './names.js';

function readArguments() {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: { seed: text, seconds: text, parser: text, case: text },
  });
  const numberOf = (name: keyof typeof values, least: number): number | undefined => {
    const given = values[name];
    if (given === undefined) return undefined;
    if (/^\d{1,9}$/.test(given) && Number(given) >= least) return Number(given);
    throw new Error(`--${name} must be from ${least} to 999999999, not "${given}"`);
  };
  if (values.parser !== undefined && !PARSERS.includes(values.parser)) {
    throw new Error(`--parser has no "${values.parser}". Choose from: ${PARSERS.join(', ')}`);
  }
  return {
    seed: numberOf('seed', 0) ?? randomInt(1e6),
    seconds: numberOf('seconds', 1) ?? 60,
    only: numberOf('case', 0),
    parsers: values.parser ? [values.parser] : PARSERS,
  };
}

/** Resolves to whether every case passed. */
async function main(): Promise<boolean> {
  const { seed, seconds, only, parsers } = readArguments();
  const code = await workerFor(PARSERS_MODULE);
  const span =
    only === undefined ? { firstCase: 0, cases: Infinity } : { firstCase: only, cases: 1 };
  let isSound = true;
  for (const parser of parsers) {
    const verdict = await fuzz(code, { seed, parser, seconds: seconds / parsers.length, ...span });
    if ('passed' in verdict) {
      console.log(`${parser}: ${verdict.passed} cases of seed ${seed} passed.`);
      continue;
    }
    isSound = false;
    console.log(`${parser}: case ${verdict.failedCase} failed. ${verdict.problem}`);
    if (verdict.input) console.log(`The input was: ${verdict.input}`);
    console.log(`  npm run fuzz -- --seed ${seed} --parser ${parser} --case ${verdict.failedCase}`);
  }
  return isSound;
}

try {
  process.exitCode = (await main()) ? 0 : 1;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
}
