import { expect, it } from '@jest/globals';
import { SMALL_MEMOS } from './growth.js';
import { MUTANTS, mutatedSource } from './mutants.js';

it.each([...MUTANTS, ...SMALL_MEMOS])('can still take out $without', async (mutant) => {
  expect(await mutatedSource(mutant)).not.toContain(mutant.text);
});

it('refuses a mutant whose text is not in the source', async () => {
  await expect(mutatedSource({ ...MUTANTS[0], text: 'no such text' })).rejects.toThrow('0 times');
});
