import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from '@jest/globals';
import { outputs } from './outputs.js';

for (const [path, text] of await outputs()) {
  it(`has a current ${basename(path)}, or else run \`npm run generate\``, () => {
    expect(readFileSync(path, 'utf8')).toBe(text);
  });
}
