import assert from 'node:assert/strict';
import type { Cluster } from './cluster.js';
import { until } from './until.js';

/**
 * Runs `work`, which must leave the Service `web` answering with `version`. Every request that the
 * client pod makes meanwhile must succeed.
 */
export async function whileServing(
  cluster: Cluster,
  version: string,
  work: () => Promise<void>,
): Promise<void> {
  const answers = async (): Promise<string[]> =>
    (await cluster.kubectl('logs pod/client')).trimEnd().split('\n');
  const first = await until(async () => {
    const sofar = await answers();
    assert.match(sofar.at(-1)!, /^v\d+$/);
    return sofar.length;
  });
  await work();
  const afterWork = (await answers()).length;
  const seen = await until(async () => {
    const all = await answers();
    assert.deepEqual(all.slice(afterWork).slice(-10), Array(10).fill(version));
    return all.slice(first);
  });
  const failures = seen.filter((answer) => !/^v\d+$/.test(answer));
  assert.deepEqual(failures, [], `of ${seen.length} requests, some failed: ${failures.join(', ')}`);
  console.log(`     ${seen.length} requests through the Service, and none failed`);
}
