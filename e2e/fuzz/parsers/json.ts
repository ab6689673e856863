import assert from 'node:assert/strict';
import fc from 'fast-check';
import { deepEqual, forEachContainer, isRecord } from '../../../packages/core/src/api/values.js';
import { MAX_NESTING } from '../../../packages/core/src/codec/codec.js';
import { jsonCodec } from '../../../packages/core/src/codec/json-codec.js';
import { stringifyJson } from '../../../packages/core/src/codec/json.js';
import { editsWith } from '../mutation.js';
import { bothAccept, outcomeOf, REFUSED, target } from '../target.js';
import { cuts, decoded } from './streams.js';

/** The runtime's own parser, given the whole body at once. */
const ORACLES = {
  object: JSON.parse,
  list(text: string) {
    const list = JSON.parse(text);
    if (!isRecord(list) || !('items' in list || /List$/.test(list.kind))) return REFUSED;
    const items = list.items ?? [];
    const isContainer = (item: unknown): boolean => typeof item === 'object' && item !== null;
    const holdsItems = ([key, value]) =>
      key !== 'items' && Array.isArray(value) && value.some(isContainer);
    if (!Array.isArray(items) || !items.every(isContainer)) return REFUSED;
    if (Object.entries(list).some(holdsItems)) return REFUSED;
    return { items, metadata: isRecord(list.metadata) ? list.metadata : {} };
  },
  watch(text: string) {
    const lines = text.split('\n');
    if (lines.pop() !== '') return REFUSED;
    const events = lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
    if (!events.every((event) => typeof event?.type === 'string')) return REFUSED;
    return events.map(({ type, object }) => ({ type, object }));
  },
};

/** Rounds large integers as `JSON.parse` does. */
function rounded(value: unknown): unknown {
  const root = { value };
  forEachContainer(root, (container) => {
    for (const [key, item] of Object.entries(container)) {
      if (typeof item === 'bigint') container[key] = Number(item);
    }
  });
  return root.value;
}

const object = fc.record({
  metadata: fc.record({ name: fc.string({ unit: fc.constantFrom(...'a"\\{}[]\né😀') }) }),
  spec: fc.jsonValue({ maxDepth: 2 }),
  generation: fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n }),
});
const bodies = {
  object: ([first = {}]) => stringifyJson(first),
  list: (items) => stringifyJson({ kind: 'PodList', metadata: { resourceVersion: '7' }, items }),
  watch: (items) =>
    items.map((one) => `${stringifyJson({ type: 'ADDED', object: one })}\n`).join(''),
};
const TOKENS = [
  ...'{}[]",:\\\n-.e01',
  '\\"',
  '{}',
  'null',
  '"items":',
  '"a":[{}],',
  '12345678901234567890:1,',
];

const inputs = fc
  .record({
    form: fc.constantFrom('object', 'list', 'list', 'watch'),
    objects: fc.array(object, { maxLength: 3 }),
    edit: editsWith(TOKENS),
    isExact: fc.boolean(),
    sizes: cuts,
  })
  .map(({ objects, edit, ...rest }) => {
    const original = bodies[rest.form](objects);
    const text = edit(original);
    return { ...rest, text, intact: text === original ? objects : undefined };
  });

export const json = target(inputs, ({ form, text, isExact, sizes, intact }) => {
  const bytes = Buffer.from(text);
  const actual = decoded(jsonCodec(isExact, true), form, bytes, sizes);
  if (isExact && intact && form === 'list') assert.equal(bodies.list(actual.items), text);
  // The runtime has no limit on nesting.
  if (text.split(/[[{]/).length > MAX_NESTING) return;
  const isSyntax = (error: Error): boolean => error instanceof SyntaxError;
  const expected = outcomeOf(() => ORACLES[form](bytes.toString()), isSyntax);
  // Of a key that is given twice the runtime keeps the last, where a list may also be refused.
  if (actual === REFUSED && form === 'list' && text.split('":[').length > 2 && !intact) return;
  if (bothAccept(actual, expected)) assert.ok(deepEqual(rounded(actual), expected), 'wrong value');
});
