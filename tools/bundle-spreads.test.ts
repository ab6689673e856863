import { expect, it } from '@jest/globals';
import { withCheapSpreads } from './bundle-spreads.js';

it.each([
  ['x={...a,b}', 'x={...null,...a,b}'],
  ['x={\n...a,...b}', 'x={...null,\n...a,...b}'],
  ['x={...{...a,b},c:`${{...d,e}}`}', 'x={...null,...{...null,...a,b},c:`${{...null,...d,e}}`}'],
  ['x="é😀";y={...a,b}', 'x="é😀";y={...null,...a,b}'],
])('rewrites %j', (code, expected) => {
  expect(withCheapSpreads(code)).toBe(expected);
});

it.each([
  'x={...a}',
  'x={b,...a}',
  'x=[...a,b]',
  '({...rest}=a)',
  'const{b,...rest}=a',
  'x="{...a,b}"',
  'x=/{...a,b}/',
])('leaves %j alone', (code) => {
  expect(withCheapSpreads(code)).toBe(code);
});
