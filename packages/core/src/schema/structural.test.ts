import { expect, it } from '@jest/globals';
import { defineCustomResource, withRules, z } from './index.js';
import { structuralSchema } from './structural.js';

const Tree = z.object({
  get children() {
    return z.array(Tree);
  },
});

it.each([
  ['withRules', z.string().refine(Boolean)],
  ['withRules', z.object({}).superRefine(() => undefined)],
  ['withRules', z.string().refine(Boolean).min(1).optional()],
  ['withRules', z.string().trim()],
  ['withRules', z.string().transform(Number)],
  ['withRules', z.string().catch('')],
  ['withRules', z.coerce.number()],
  ['withRules', z.stringFormat('odd', (text) => text.length % 2 === 1)],
  ['z.iso.datetime', z.date()],
  ['bigint', z.bigint()],
  ['tuple', z.tuple([z.string()])],
  ['unions', z.union([z.string(), z.boolean()])],
  ['unions', z.union([z.object({ a: z.string() }), z.object({ b: z.string() })])],
  ['catchall', z.object({ a: z.string() }).catchall(z.int())],
  ['lookaround', z.string().regex(/^(?!a)/)],
  ['flags', z.string().regex(/a/i)],
  ['keys', z.record(z.enum(['a']), z.string())],
  ['keys', z.record(z.string().min(2), z.string())],
  ['itself', Tree],
])('refuses what the apiserver could not enforce, naming the field: %s (%#)', (advice, field) => {
  expect(() => structuralSchema(z.object({ field }), 'A.spec')).toThrow(
    new RegExp(`^A\\.spec\\.field\\S* cannot be .*${advice}`),
  );
});

it('keeps every rule of a schema that is derived further', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((rule) => ({ rule }));
  const field = withRules(withRules(withRules(z.string(), a), b).max(3).optional(), c);
  const { properties } = structuralSchema(z.object({ field }), 'A');
  const { 'x-kubernetes-validations': rules, ...rest } = properties.field;
  expect(rest).toEqual({ type: 'string', maxLength: 3 });
  expect(new Set(rules)).toEqual(new Set([a, b, c]));
});

const names = { group: 'a.io', version: 'v1', kind: 'A', plural: 'as' };

it('requires the spec unless it is optional or has a default', () => {
  const required = (spec) =>
    defineCustomResource({ ...names, spec }).definition.spec.versions[0].schema.openAPIV3Schema
      .required;
  const spec = z.object({});
  expect([spec, spec.optional(), spec.prefault({})].map(required)).toEqual([
    ['spec'],
    undefined,
    undefined,
  ]);
});

it('refuses a column of a field that there is not', () => {
  const spec = z.object({ a: z.string() });
  expect(() => defineCustomResource({ ...names, spec, columns: { B: 'spec.b' } })).toThrow(
    'no such field: spec.b',
  );
});
