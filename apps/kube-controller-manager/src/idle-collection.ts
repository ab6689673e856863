import { executionAsyncResource } from 'node:async_hooks';
import { Session } from 'node:inspector/promises';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const CHECK_MS = 5000;
const IDLE_UTILIZATION = 0.02;
/** Less than this is not worth a collection. */
const LEAST_GROWTH = 1.25;
/** So that a steady trickle of work is not followed by a collection each time. */
const LEAST_CHECKS_BETWEEN = 12;
/** The event loop stops for the whole collection, which takes about a second at this size. */
const MOST_BYTES = 256 * 2 ** 20;

export interface Heap {
  /** What it takes from the system, in bytes. */
  size(): number;
  collect(): Promise<void>;
}

/** Makes the check that collects if the event loop has been idle since the last one, and the heap has grown. */
export function idleCollector(heap: Heap): (utilization: number) => Promise<void> {
  let restingSize = heap.size();
  let checksSince = Infinity;
  return async (utilization) => {
    const size = heap.size();
    const isWorthIt = size >= restingSize * LEAST_GROWTH && size <= MOST_BYTES;
    if (++checksSince < LEAST_CHECKS_BETWEEN || utilization > IDLE_UTILIZATION || !isWorthIt)
      return;
    checksSince = 0;
    await heap.collect();
    restingSize = heap.size();
  };
}

/** V8 collects only when the heap fills, so the garbage of a start or a rollout would stay for as long as the cluster is quiet. */
export function collectWhenIdle(): void {
  const check = idleCollector({ size: () => getHeapStatistics().total_physical_size, collect });
  let last = performance.eventLoopUtilization();
  setInterval(() => {
    void check(performance.eventLoopUtilization(last).utilization);
    last = performance.eventLoopUtilization();
  }, CHECK_MS).unref();
}

/** If no tick outlives a compaction, V8 forgets their hidden class, and `nextTick` is slow ever after. */
const keptAlive: { tick?: object } = {};

/** Unlike `gc()`, this compacts the heap and gives its free pages back. */
async function collect(): Promise<void> {
  // It would also drop the code that has not run lately, which the next change needs.
  setFlagsFromString('--no-flush-bytecode');
  process.nextTick(() => (keptAlive.tick = executionAsyncResource()));
  const session = new Session();
  session.connect();
  await session.post('HeapProfiler.collectGarbage');
  session.disconnect();
}
