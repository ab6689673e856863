import { expect, it } from '@jest/globals';
import { defineCustomController, option } from '../index.js';
import { whySkipped } from './skipped-controllers.js';

const options = {
  alpha: option.gate('Alpha', false),
  beta: option.gate('Beta', false),
  isOn: option.boolean('enable', false),
  key: option.string('key-file', ''),
  otherKey: option.string('other-key-file', ''),
  count: option.integer('count', 0),
};

it.each([
  ['it needs --feature-gates=Beta=true', ({ beta }) => beta],
  ['it needs --feature-gates=Alpha=true and --enable=true', ({ alpha, isOn }) => alpha && isOn],
  ['it needs --key-file', ({ key, otherKey }) => key + otherKey !== ''],
  ['its options turn it off', ({ count }) => count > 0],
])('says that %s', (reason, enabled) => {
  const start = () => undefined;
  expect(whySkipped(defineCustomController({ name: 'a', options, enabled, start }))).toBe(reason);
});
