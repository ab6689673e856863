import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { V8_FLAGS } from './v8-settings.js';

it("leaves nothing to set after the image's launch", () => {
  const [firstLine] = readFileSync(new URL('../deploy/launcher', import.meta.url), 'utf8').split(
    '\n',
  );
  expect(firstLine.split(' ')).toEqual(expect.arrayContaining(V8_FLAGS));
  // Linux before 5.1 reads no more of it.
  expect(firstLine.length).toBeLessThan(128);
});
