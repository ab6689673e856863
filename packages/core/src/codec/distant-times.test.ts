import { expect, it } from '@jest/globals';
import { Leases } from '../api/built-in.js';
import { codecFor } from './negotiation.js';

const FAR = '53872825-06-17T22:13:20Z';
const read = (view, object) => codecFor(view).object(Buffer.from(JSON.stringify(object)));

it.each([
  [FAR, '9999-12-31T23:59:59Z'],
  ['10000-01-01T00:00:00.000001Z', '9999-12-31T23:59:59.000001Z'],
  ['-0001-06-17T22:13:20Z', '0000-01-01T00:00:00Z'],
  ['2024-06-17T22:13:20Z', '2024-06-17T22:13:20Z'],
])('reads the time %s as %s', (renewTime, nearest) => {
  expect(read(Leases, { spec: { renewTime } })).toEqual({ spec: { renewTime: nearest } });
});

it("leaves a user's own text as it is", () => {
  const builtIn = { metadata: { annotations: { startTime: FAR } }, spec: { holderIdentity: FAR } };
  const custom = { spec: { renewTime: FAR } };
  expect(read(Leases, builtIn)).toEqual(builtIn);
  expect(read({ ...Leases, group: 'example.com' }, custom)).toEqual(custom);
});
