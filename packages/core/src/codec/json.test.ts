import { expect, it } from '@jest/globals';
import { RawJson, stringifyJson } from './json.js';

it('writes raw JSON byte for byte, beside large integers', () => {
  const text = String.raw`{"10":"\u003c$&","9":1}`;
  expect(stringifyJson({ data: new RawJson(text), list: [-(2n ** 60n), new RawJson('0')] })).toBe(
    `{"data":${text},"list":[-1152921504606846976,0]}`,
  );
});
