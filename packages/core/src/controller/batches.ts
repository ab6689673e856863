import PQueue from 'p-queue';

const CONCURRENCY = 50;

/** Works on every item, some at a time. If any fail, the first error is thrown after the last has ended. */
export async function inParallel<T, R>(
  items: Iterable<T>,
  work: (item: T) => Promise<R>,
  concurrency = CONCURRENCY,
): Promise<R[]> {
  const all = [...items];
  const queue = all.length > concurrency ? new PQueue({ concurrency }) : undefined;
  const outcomes = await Promise.allSettled(
    all.map(async (item) => (queue ? queue.add(() => work(item)) : work(item))),
  );
  return outcomes.map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

/**
 * Calls `work` `count` times in batches of 1, 2, 4 and so on, and stops after a batch with a
 * failure. What is sure to be refused is then refused once, and not `count` times.
 */
export async function slowStart(count: number, work: () => Promise<unknown>): Promise<void> {
  for (let done = 0, size = 1; done < count; done += size, size *= 2) {
    await inParallel(Array.from({ length: Math.min(size, count - done) }), work);
  }
}
