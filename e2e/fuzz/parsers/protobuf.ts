import assert from 'node:assert/strict';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import fc from 'fast-check';
import { EVERYTHING, project, shapeOf } from '../../../packages/core/src/api/shape.js';
import { deepEqual } from '../../../packages/core/src/api/values.js';
import { protobufCodec } from '../../../packages/core/src/codec/protobuf/protobuf-codec.js';
import { editsWith } from '../mutation.js';
import { REFUSED, target } from '../target.js';
import { cuts, decoded } from './streams.js';

const join = (parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const field = (number: number, ...parts) =>
  new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(join(parts)).finish();
const int = (number: number, value: number) =>
  new BinaryWriter().tag(number, WireType.Varint).int64(value).finish();
const entries = (number: number, map, encode = (value) => value) =>
  Object.entries(map).map(([key, value]) => field(number, field(1, key), field(2, encode(value))));
const wrapped = (kind: string, content) =>
  join(['k8s\0', field(1, field(1, 'v1'), field(2, kind)), field(2, ...content), field(3)]);

const text = fc.string({ unit: fc.constantFrom(...'az\0é😀'), minLength: 1, maxLength: 150 });
const map = fc.dictionary(fc.constantFrom('app', 'cpu', '__proto__'), text, {
  minKeys: 1,
  noNullPrototype: true,
});
const pod = fc.record({
  name: text,
  labels: map,
  seconds: fc.integer({ min: -1e10, max: 1e11 }),
  grace: fc.maxSafeInteger(),
  limits: map,
  conditions: fc.array(fc.constantFrom('Ready', 'Other'), { minLength: 1, maxLength: 3 }),
});

/** One pod as a library encodes it, and as JSON shows it. */
const encoded = ({ name, labels, seconds, grace, limits, conditions }) => [
  field(
    1,
    field(1, name),
    field(8, int(1, seconds)),
    ...entries(11, labels),
    field(17, field(7, field(1, '{"f:a":{}}'))),
  ),
  field(
    2,
    field(2, field(1, name), field(8, ...entries(1, limits, (amount) => field(1, amount)))),
    int(4, grace),
    field(999, name),
  ),
  field(3, ...conditions.map((type) => field(2, field(1, type), field(2, 'True')))),
];
const shown = ({ name, labels, seconds, grace, limits, conditions }) => ({
  metadata: {
    name,
    creationTimestamp: new Date(seconds * 1000).toISOString().replace('.000', ''),
    labels,
    managedFields: [{ fieldsV1: { 'f:a': {} } }],
  },
  spec: { containers: [{ name, resources: { limits } }], terminationGracePeriodSeconds: grace },
  status: { conditions: conditions.map((type) => ({ type, status: 'True' })) },
});

function framed(one): Buffer {
  const event = join([field(1, 'ADDED'), field(2, field(1, wrapped('Pod', encoded(one))))]);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(event.length);
  return join([length, event]);
}

const FORMS = {
  object: { body: ([first]) => wrapped('Pod', encoded(first)), value: ([first]) => first },
  list: {
    body: (pods) =>
      wrapped('PodList', [
        field(1, field(2, '7')),
        ...pods.map((one) => field(2, ...encoded(one))),
      ]),
    value: (items) => ({ items, metadata: { resourceVersion: '7' } }),
  },
  watch: {
    body: (pods) => join(pods.map(framed)),
    value: (objects) => objects.map((object) => ({ type: 'ADDED', object })),
  },
};
const SHAPES = [
  EVERYTHING,
  shapeOf(['metadata.labels[app]', 'status.conditions[type=Ready].status']),
  shapeOf(['metadata.name', 'spec.containers.name?', 'spec.containers.resources.limits']),
];
const CODECS = SHAPES.map((shape) => protobufCodec('Pod', shape));
const TOKENS = [
  ...'\0\x01\x08\x0a\x0b\x12\x1a\x7f\x80\xff',
  '\x0a\0',
  '\xff\xff\xff\xff\x0f',
  `${'\xff'.repeat(9)}\x01`,
];

const inputs = fc
  .record({
    form: fc.constantFrom(...Object.keys(FORMS)),
    pods: fc.array(pod, { minLength: 1, maxLength: 3 }),
    shape: fc.nat(SHAPES.length - 1),
    edit: editsWith(TOKENS),
    sizes: cuts,
  })
  .map(({ edit, ...rest }) => {
    const original = FORMS[rest.form].body(rest.pods).toString('latin1');
    const body = edit(original);
    return { body, isIntact: body === original, isCut: original.startsWith(body), ...rest };
  });

export const protobuf = target(inputs, ({ form, body, pods, shape, sizes, isIntact, isCut }) => {
  const read = (pieces: number[]) =>
    decoded(CODECS[shape], form, Buffer.from(body, 'latin1'), pieces);
  const actual = read(sizes);
  assert.ok(deepEqual(actual, read([])), 'it depends on where the body is split');
  if (!isIntact && actual === REFUSED) return;
  if (form === 'watch')
    assert.ok(
      actual.every(({ type }) => type !== 'undefined'),
      'an event has no type',
    );
  // A watch may end between events. Anything else that is cut short must be whole or refused.
  if (!isIntact && (!isCut || form === 'watch')) return;
  assert.deepEqual(
    actual,
    FORMS[form].value(pods.map((one) => project(SHAPES[shape], shown(one)))),
  );
});
