import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const GROWTH = '--heap-growing-percent=70';
/** A heap of this size must not grow so far before it is collected. */
const LARGE_HEAP = { bytes: 192 * 2 ** 20, growth: '--heap-growing-percent=40', checkMs: 5000 };

/** They trade a little peak speed for less CPU in all. The image's launcher gives the same. */
export const V8_FLAGS = [
  // Little survives a scavenge here, so waking helper threads costs more than they save.
  '--no-parallel-scavenge',
  // The work is spread over many functions. Deep inlining spends more on compiling than it wins.
  '--max-inlined-bytecode-size-cumulative=200',
  // Left alone, a heap at rest may grow so little that dead network buffers set off full collections.
  GROWTH,
];
/** Node 20 concludes from the first watches that requests live long, and leaves each for a full collection. */
const ON_NODE_20 = '--no-allocation-site-pretenuring';

/**
 * Sets those that Node was not launched with. V8 does not promise that this works, but it reads these
 * each time that it needs them. Call it after the imports: once a flag has changed, Node
 * compiles its own modules afresh instead of using their cached code.
 */
export function applyV8Settings(
  launchedWith = process.execArgv,
  v8 = { getHeapStatistics, setFlagsFromString },
  nodeVersion = process.versions.node,
): void {
  const nameOf = (flag: string): string => flag.replace(/^--(no-)?|=.*/g, '');
  const given = (flag: string) => launchedWith.find((one) => nameOf(one) === nameOf(flag));
  const flags = nodeVersion.startsWith('20.') ? [...V8_FLAGS, ON_NODE_20] : V8_FLAGS;
  for (const flag of flags) if (!given(flag)) v8.setFlagsFromString(flag);
  if ((given(GROWTH) ?? GROWTH) !== GROWTH) return;
  const watching = setInterval(() => {
    if (v8.getHeapStatistics().used_heap_size < LARGE_HEAP.bytes) return;
    v8.setFlagsFromString(LARGE_HEAP.growth);
    clearInterval(watching);
  }, LARGE_HEAP.checkMs).unref();
}
