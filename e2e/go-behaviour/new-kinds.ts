import { expect } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { custom, definitionOf } from '../parity/garbage-collector.fixture.js';

/** Defines a kind just after Go has found another, so that it waits for a whole period. */
export async function findsKindsEvery30Seconds({ cluster, go }) {
  async function foundAtMs(kind) {
    await cluster.apply(definitionOf(kind));
    const first = await eventually(() => go.proxy.matching({ resource: kind.plural })[0] ?? false);
    return first.atMs;
  }
  const firstAtMs = await foundAtMs(custom('Early'));
  const periodMs = (await foundAtMs(custom('Late'))) - firstAtMs;
  expect(Math.round(periodMs / 30_000)).toBe(1);
}
