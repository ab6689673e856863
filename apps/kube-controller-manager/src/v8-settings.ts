import { setFlagsFromString } from 'node:v8';

/** They trade a little peak speed for less CPU in all. The image's launcher gives the same. */
export const V8_FLAGS = [
  // Little survives a scavenge here, so waking helper threads costs more than they save.
  '--no-parallel-scavenge',
  // The work is spread over many functions. Deep inlining spends more on compiling than it wins.
  '--max-inlined-bytecode-size-cumulative=200',
  // Left alone, a heap at rest may grow so little that dead network buffers set off full collections.
  '--heap-growing-percent=100',
];

/**
 * Sets those that Node was not launched with. V8 does not promise that this works, but it reads these
 * three each time that it needs them. Call it after the imports: once a flag has changed, Node
 * compiles its own modules afresh instead of using their cached code.
 */
export function applyV8Settings(): void {
  const nameOf = (flag: string): string => flag.replace(/^--(no-)?|=.*/g, '');
  const given = process.execArgv.map(nameOf);
  for (const flag of V8_FLAGS) if (!given.includes(nameOf(flag))) setFlagsFromString(flag);
}
