import { expect, it } from '@jest/globals';
import { parseInt64 } from './int64.js';

it('reads every 64-bit integer exactly', () => {
  const texts = ['9223372036854775807', '-9223372036854775808', '+007', '0'];
  expect(texts.map(parseInt64).map(String)).toEqual([texts[0], texts[1], '7', '0']);
});

it.each([undefined, '', ' 1', '1.0', '1e3', '0x10', '9223372036854775808'])(
  'refuses %j',
  (text) => {
    expect(parseInt64(text)).toBeUndefined();
  },
);
