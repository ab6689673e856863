import { expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { Histogram, Registry } from 'prom-client';
import { batchedHistogram } from './batched-histogram.js';

const spec = { name: 'wait_seconds', help: 'Waits.', labelNames: ['verb'], buckets: [0.1, 1] };
const sample = fc.tuple(fc.constantFrom('GET', 'PUT'), fc.double({ min: 0, max: 2, noNaN: true }));

it('shows at every scrape what a plain histogram does', async () => {
  const betweenScrapes = fc.array(sample, { maxLength: 450, size: 'max' });
  const property = fc.asyncProperty(fc.array(betweenScrapes, { maxLength: 3 }), async (rounds) => {
    const [ours, theirs] = [new Registry(), new Registry()];
    const batched = batchedHistogram({ ...spec, registers: [ours] });
    const plain = new Histogram({ ...spec, registers: [theirs] });
    for (const samples of rounds) {
      for (const [verb, value] of samples) {
        batched.observe({ verb }, value);
        plain.observe({ verb }, value);
      }
      expect(await ours.metrics()).toBe(await theirs.metrics());
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

it('does not pile up values that nobody scrapes', () => {
  const filed = jest.spyOn(Histogram.prototype, 'observeWithoutExemplar');
  const histogram = batchedHistogram({ ...spec, registers: [] });
  for (let i = 0; i < 1050; i++) histogram.observe({ verb: 'GET' }, i);
  expect(filed.mock.calls.map(([, value]) => value)).toEqual([...Array(1000).keys()]);
  filed.mockRestore();
});
