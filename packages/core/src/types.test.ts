import { fileURLToPath } from 'node:url';
import { expect, it } from '@jest/globals';
import { complaints } from './compiler.fixture.js';

it('compiles what an operator should write, and none of its mistakes', () => {
  const file = fileURLToPath(new URL('types.fixture.ts', import.meta.url));
  expect(complaints({ [file]: undefined })).toEqual([]);
});
