import { setImmediate as turn } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { shareReads } from './share-reads.js';

function reads() {
  const begun = [];
  const read = shareReads(
    (key) => new Promise((resolve, reject) => begun.push({ key, resolve, reject })),
  );
  return { begun, read };
}

it('gives those who ask together one read for each key', async () => {
  const { begun, read } = reads();
  const answers = Promise.all([read('a'), read('b'), read('a')]);
  await turn();
  for (const { key, resolve } of begun) resolve(key.toUpperCase());
  expect(await answers).toEqual(['A', 'B', 'A']);
  expect(begun).toHaveLength(2);
});

it('never answers with a read that began before the question', async () => {
  const { begun, read } = reads();
  const early = read('a');
  await turn();
  const late = Promise.all([read('a'), read('a')]);
  await turn();
  expect(begun).toHaveLength(1);
  begun[0].resolve('old');
  await turn();
  begun[1].resolve('new');
  expect([await early, await late]).toEqual(['old', ['new', 'new']]);
});

it('fails only those who shared the read that failed', async () => {
  const { begun, read } = reads();
  const early = read('a');
  await turn();
  const late = read('a');
  begun[0].reject(new Error('refused'));
  await expect(early).rejects.toThrow('refused');
  await turn();
  begun[1].resolve('new');
  expect(await late).toBe('new');
});
