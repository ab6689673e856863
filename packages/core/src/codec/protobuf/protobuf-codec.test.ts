import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { EVERYTHING, shapeOf } from '../../api/shape.js';
import { DecodeError, UnreadableObject } from '../codec.js';
import { cuts, decodeInPieces } from '../pieces.fixture.js';
import { protobufCodec } from './protobuf-codec.js';

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const field = (number, ...parts) =>
  join(varint(number * 8 + 2), varint(join(...parts).length), ...parts);
const int = (number, value) => join(varint(number * 8), varint(value));
const wrapped = (kind, ...content) =>
  join('k8s\0', field(1, field(1, 'v1'), field(2, kind)), field(2, ...content), field(3), field(4));

function framed(type, object) {
  const event = join(field(1, type), field(2, field(1, object)));
  const length = Buffer.alloc(4);
  length.writeUInt32BE(event.length);
  return join(length, event);
}

const encoded = (name) =>
  join(
    field(
      1,
      field(1, name),
      field(2),
      field(8, int(1, 86_400)),
      field(11, field(1, 'a'), field(2, 'ü')),
    ),
    field(2, int(4, 0), int(11, 0), field(999, 'of a later version')),
  );
const decoded = (name) => ({
  metadata: { name, creationTimestamp: '1970-01-02T00:00:00Z', labels: { a: 'ü' } },
  spec: { terminationGracePeriodSeconds: 0 },
});
const listOf = (names) =>
  wrapped('PodList', field(1, field(2, '7')), ...names.map((name) => field(2, encoded(name))));
const watchOf = (names) =>
  join(...names.map((name) => framed('ADDED', wrapped('Pod', encoded(name)))));

const codec = protobufCodec('Pod', EVERYTHING);
const names = fc.array(fc.string({ minLength: 1, maxLength: 200, size: 'max' }), { maxLength: 4 });

it('reads lists and watches wherever they are split', () => {
  fc.assert(
    fc.property(names, cuts, (some, at) => {
      expect(decodeInPieces(codec.list(), listOf(some), at)).toEqual({
        items: some.map(decoded),
        end: { resourceVersion: '7' },
      });
      expect(decodeInPieces(codec.watch(), watchOf(some), at).items).toEqual(
        some.map((name) => ({ type: 'ADDED', object: decoded(name) })),
      );
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('refuses a list that is cut anywhere before the end of its items, and an event cut anywhere', () => {
  const [list, watch] = [listOf(['a', 'b']), watchOf(['a'])];
  for (let length = 0; length < list.length - 4; length++) {
    expect(() => decodeInPieces(codec.list(), list.subarray(0, length), [])).toThrow(DecodeError);
  }
  for (let length = 1; length < watch.length; length++) {
    expect(() => decodeInPieces(codec.watch(), watch.subarray(0, length), [])).toThrow(DecodeError);
  }
});

it('answers mutated input with values or a DecodeError', () => {
  const mutations = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 6 });
  fc.assert(
    fc.property(fc.constantFrom('list', 'watch'), mutations, cuts, (form, changes, at) => {
      const bytes = (form === 'list' ? listOf : watchOf)(['a', 'b']);
      for (const [where, byte] of changes) bytes[where % bytes.length] = byte;
      try {
        return decodeInPieces(codec[form](), bytes, at).items.length <= bytes.length;
      } catch (error) {
        return error instanceof DecodeError;
      }
    }),
    { seed: 1, numRuns: 5000 },
  );
});

it('reads one object, and refuses it cut anywhere before its end or mutated beyond sense', () => {
  const whole = wrapped('Pod', encoded('a'));
  expect(codec.object(whole)).toEqual(decoded('a'));
  for (let length = 0; length < whole.length - 4; length++) {
    expect(() => codec.object(whole.subarray(0, length))).toThrow(DecodeError);
  }
  fc.assert(
    fc.property(fc.nat(whole.length - 1), fc.nat(255), (where, byte) => {
      try {
        return typeof codec.object(Buffer.from(whole).fill(byte, where, where + 1)) === 'object';
      } catch (error) {
        return error instanceof DecodeError;
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it('reads the Status in an error event, and does not take one for a list', () => {
  const status = wrapped('Status', field(1), field(4, 'Expired'), int(6, 410));
  expect(decodeInPieces(codec.watch(), framed('ERROR', status), []).items).toMatchObject([
    { object: { code: 410, reason: 'Expired' } },
  ]);
  expect(() => decodeInPieces(codec.list(), wrapped('Status', field(1)), [])).toThrow(
    'something else',
  );
});

it('refuses an outsize frame from its length alone', () => {
  expect(() => [...codec.watch().push(Buffer.from([0x7f, 0, 0, 0]))]).toThrow('more than');
});

it('reads an incidental field only beside another', () => {
  const shape = shapeOf(['spec.volumes.name?', 'spec.volumes.persistentVolumeClaim.claimName']);
  const volume = (name, source) => field(1, field(1, name), field(2, source));
  const volumes = [volume('token', field(26)), volume('data', field(10, field(1, 'claim')))];
  const list = wrapped('PodList', field(1, field(2, '7')), field(2, field(2, ...volumes)));
  expect(decodeInPieces(protobufCodec('Pod', shape).list(), list, []).items).toEqual([
    { spec: { volumes: [{}, { name: 'data', persistentVolumeClaim: { claimName: 'claim' } }] } },
  ]);
});

it.each([
  ['microseconds taken for seconds', varint(1_700_000_000_000_000), '9999-12-31T23:59:59Z'],
  ['milliseconds taken for seconds', varint(1_700_000_000_000), '9999-12-31T23:59:59Z'],
  ['the least number', [...Array(9).fill(128), 1], '0000-01-01T00:00:00Z'],
])('reads a time of %s as the nearest that can be spelt', (_, seconds, creationTimestamp) => {
  const pod = wrapped('Pod', field(1, field(8, [8, ...seconds])));
  expect(codec.object(pod)).toEqual({ metadata: { creationTimestamp } });
});

it('names an object that it cannot decode, and goes on to the next', () => {
  const odd = join(field(1, field(1, 'odd'), field(3, 'n'), field(6, '5')), int(2, 1));
  const list = wrapped('PodList', field(1, field(2, '7')), field(2, odd), field(2, encoded('b')));
  const watch = join(framed('ADDED', wrapped('Pod', odd)), watchOf(['b']));
  for (const [first, second] of [
    decodeInPieces(codec.list(), list, []).items,
    decodeInPieces(codec.watch(), watch, []).items.map(({ object }) => object),
  ]) {
    expect(first).toBeInstanceOf(UnreadableObject);
    expect(first.metadata).toEqual({ namespace: 'n', name: 'odd', resourceVersion: '5' });
    expect(second).toEqual(decoded('b'));
  }
});

it('refuses a watch event without a type', () => {
  const event = field(2, field(1, wrapped('Pod', encoded('a'))));
  const body = join([0, 0, 0, event.length], event);
  expect(() => decodeInPieces(codec.watch(), body, [])).toThrow('without a type');
});
