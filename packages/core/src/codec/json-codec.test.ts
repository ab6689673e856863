import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { deepEqual, deepFreeze } from '../api/values.js';
import { Sharing } from '../cache/sharing.js';
import { DecodeError, MAX_NESTING, MAX_OBJECT_BYTES, UnreadableObject } from './codec.js';
import { jsonCodec } from './json-codec.js';
import { parseExactJson, stringifyJson } from './json.js';
import { cuts, decodeInPieces } from './pieces.fixture.js';

const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],:\nü😀a') });
const items = fc.array(
  fc.record({ metadata: fc.dictionary(text, text), list: fc.array(fc.array(text)) }),
  { maxLength: 4 },
);
const plain = (value) => JSON.parse(JSON.stringify(value));

it('reads a watch wherever it is split', () => {
  fc.assert(
    fc.property(items, cuts, (objects, at) => {
      const events = objects.map((object) => ({ type: 'ADDED', object }));
      const bytes = Buffer.from(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
      expect(decodeInPieces(jsonCodec(false).watch(), bytes, at).items).toEqual(plain(events));
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('reads a list wherever it is split, and refuses one that is cut short anywhere', () => {
  fc.assert(
    fc.property(items, text, cuts, fc.nat(), fc.nat(2), (objects, token, at, length, indent) => {
      const bytes = Buffer.from(
        JSON.stringify({ items: objects, metadata: { continue: token } }, null, indent),
      );
      expect(decodeInPieces(jsonCodec(false).list(), bytes, at)).toEqual({
        items: plain(objects),
        end: { continue: token },
      });
      expect(() =>
        decodeInPieces(jsonCodec(false).list(), bytes.subarray(0, length % bytes.length), at),
      ).toThrow(DecodeError);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it.each(['{}', '<html></html>', '{"kind":"Status"}', '[]', '{"items":[1]}'])(
  'does not take %s for an empty list',
  (body) => {
    expect(() => decodeInPieces(jsonCodec(false).list(), Buffer.from(body), [])).toThrow(
      DecodeError,
    );
  },
);

it('refuses an endless event as soon as it passes the limit', () => {
  const decoder = jsonCodec(false).watch();
  const chunk = Buffer.alloc(MAX_OBJECT_BYTES / 16, 'a');
  for (let i = 0; i < 16; i++) expect([...decoder.push(chunk)]).toEqual([]);
  expect(() => [...decoder.push(chunk)]).toThrow(`more than ${MAX_OBJECT_BYTES} bytes`);
});

it('keeps integers beyond 2^53, and leaves alone digits in text and fractions', () => {
  const json =
    '{"a":9007199254740993,"b":[-9223372036854775808],"c":":9007199254740993","d":0.1234567890123456}';
  expect(stringifyJson(parseExactJson(json))).toBe(json);
});

it('caches an object as deep as the apiserver allows, and refuses one far deeper', () => {
  const nested = (depth) =>
    parseExactJson(`{"spec":{"a":${'['.repeat(depth)}9007199254740993${']'.repeat(depth)}}}`);
  const cached = new Sharing().share(nested(10_000), nested(9999));
  deepFreeze(cached);
  expect([deepEqual(cached, nested(10_000)), deepEqual(cached, nested(9999))]).toEqual([
    true,
    false,
  ]);
  expect(() => nested(MAX_NESTING)).toThrow(`nested more than ${MAX_NESTING} deep`);
});

it('names an object that is nested too deep, and goes on to the next', () => {
  const odd = `{"metadata":{"name":"odd"},"a":${'['.repeat(MAX_NESTING)}${']'.repeat(MAX_NESTING)}}`;
  const read = (form, json) => decodeInPieces(jsonCodec(true)[form](), Buffer.from(json), []).items;
  const events = [odd, '{}'].map((object) => `{"type":"ADDED","object":${object}}\n`);
  for (const [first, second] of [
    read('list', `{"items":[${odd},{}]}`),
    read('watch', events.join('')).map(({ object }) => object),
  ]) {
    expect(first).toBeInstanceOf(UnreadableObject);
    expect([first.metadata.name, second]).toEqual(['odd', {}]);
  }
});

it('reads the largest integers beside megabytes of escapes', () => {
  const json = `{"a":9007199254740993,"b":"${'\\u0001'.repeat(3_000_000)}"}`;
  expect(parseExactJson(json).a).toBe(9007199254740993n);
});

it.each(['[1{}]', '[-{}]', '[{}.5]', '[7],"other":[{}]'])('refuses the items %s', (items) => {
  const body = Buffer.from(`{"items":${items}}`);
  expect(() => decodeInPieces(jsonCodec(false).list(), body, [])).toThrow(DecodeError);
});

it.each([
  ['as a key', '{"a":1,12345678901234567890:2}'],
  ['with a leading zero', '[012345678901234567890]'],
  ['before a long string that never ends', `[12345678901234567890,"${'\\"'.repeat(500_000)}`],
])('refuses a large integer %s', (_where, json) => {
  expect(() => parseExactJson(json)).toThrow(DecodeError);
});
