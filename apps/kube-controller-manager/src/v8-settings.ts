import { setFlagsFromString } from 'node:v8';

/**
 * Trades a little peak speed for less CPU in all. Call it after the imports: once a flag has
 * changed, Node compiles its own modules afresh instead of using their cached code.
 */
export function applyV8Settings(): void {
  // Little survives a scavenge here, so waking helper threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
  // The work is spread over many functions. Deep inlining spends more on compiling than it wins.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
  // Left alone, a heap at rest may grow so little that dead network buffers set off full collections.
  setFlagsFromString('--heap-growing-percent=100');
}
