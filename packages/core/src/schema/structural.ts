import { z } from 'zod';
import type { Model } from '../api/model.js';
import { isRecord } from '../api/values.js';
import { RULES } from './fields.js';

/** An OpenAPI schema as a CustomResourceDefinition holds it. */
export interface Structural {
  readonly type?: string;
  readonly format?: string;
  readonly description?: string;
  readonly nullable?: boolean;
  readonly enum?: readonly unknown[];
  readonly default?: unknown;
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Structural>>;
  readonly additionalProperties?: Structural | boolean;
  readonly items?: Structural;
  readonly 'x-kubernetes-int-or-string'?: boolean;
  readonly 'x-kubernetes-embedded-resource'?: boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-validations'?: readonly Model<'V1ValidationRule'>[];
}

type Json = Readonly<Record<string, unknown>>;

const KEPT =
  /^(type|title|description|example|default|enum|nullable|required|multipleOf|(exclusiveM|m)(in|ax)imum|(min|max)(Length|Items|Properties)|x-kubernetes-[a-z-]+)$/;
/** zod's patterns for these are beyond RE2 or costly, and the apiserver has checks of its own. */
const SERVER_FORMATS = new Set(['date', 'date-time', 'email', 'hostname', 'ipv4', 'ipv6', 'uri']);
const BEYOND_RE2 = /(?<!\\)(?:\\\\)*(?:\(\?<?[=!]|\\[1-9k])/;
const PRESERVE = { 'x-kubernetes-preserve-unknown-fields': true };
const USE_A_RULE = 'the apiserver cannot run JavaScript, so say it in CEL with withRules()';
/** What `override` leaves on a node that no CustomResourceDefinition can express. */
const PROBLEM = 'x-problem';

/** The structural schema that accepts what `schema` does. It throws where there is none, naming the field. */
export function structuralSchema(schema: z.ZodType, path: string): Structural {
  const root: Json = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const problem = problemWith(zodSchema._zod.def);
      if (problem) jsonSchema[PROBLEM] = problem;
    },
  });

  function convert(node: Json, at: string, enclosing: readonly unknown[]): Structural {
    const refuse = (problem: string): never => {
      throw new TypeError(`${at} cannot be part of a CustomResourceDefinition: ${problem}`);
    };
    if (typeof node[PROBLEM] === 'string') refuse(node[PROBLEM]);
    const { $ref, allOf, anyOf = node.oneOf, ...own } = node;
    if (typeof $ref === 'string') {
      if ($ref === '#' || enclosing.includes($ref)) refuse('it contains itself');
      const name = $ref.slice('#/definitions/'.length).replace('~1', '/').replace('~0', '~');
      const target = (root.definitions as Record<string, Json>)[name];
      return convert({ ...target, ...own }, at, [...enclosing, $ref]);
    }
    // zod wraps a reference in `allOf`, and lists a string's patterns there when it has several.
    const parts = (allOf ?? []) as Json[];
    const patterns = [node, ...parts].flatMap(
      ({ pattern }) => (pattern as string | undefined) ?? [],
    );
    if (!node.type && parts.length === 1) return convert({ ...parts[0], ...own }, at, enclosing);
    if (!node.type && parts.length > 1) refuse('it is an intersection: use extend()');

    const inner = (child: unknown, step: string): Structural =>
      convert(child as Json, at + step, enclosing);
    const kept = keywordsOf(node);
    if (Array.isArray(anyOf)) {
      const union = unionOf(anyOf.map((member) => inner(member, '')));
      return {
        ...(union ?? refuse('of unions it takes only literals and intOrString()')),
        ...kept,
      };
    }
    if (node.type === 'string') return { ...kept, ...textChecks(node.format, patterns, refuse) };
    if (node.type === 'array') return { ...kept, items: inner(node.items, '[]') };
    if (node.type === 'object') return { ...kept, ...fieldsOf(node, inner, refuse) };
    if (node.type === 'integer') return { ...kept, format: isInt32(node) ? 'int32' : 'int64' };
    return node.type ? kept : { ...kept, ...PRESERVE };
  }
  return convert(root, path, []);
}

const TYPES = new Set([
  ...['string', 'number', 'boolean', 'enum', 'literal', 'template_literal', 'any', 'unknown'],
  ...['object', 'record', 'array', 'union', 'intersection', 'lazy'],
  ...['optional', 'nonoptional', 'nullable', 'default', 'prefault', 'readonly'],
]);

/** What only some of zod's types and checks have. */
interface Particulars {
  readonly coerce?: boolean;
  readonly keyType?: z.core.$ZodType;
  readonly check?: string;
  readonly pattern?: RegExp;
  readonly fn?: unknown;
}

function isAnyText(def: z.core.$ZodTypeDef): boolean {
  return def.type === 'string' && !def.checks?.length && !('check' in def);
}

/** JSON Schema would leave these out in silence, and the type would promise what nobody checks. */
function problemWith(def: z.core.$ZodTypeDef): string | undefined {
  const { type, checks = [], coerce, keyType } = def as typeof def & Particulars;
  if (coerce) return USE_A_RULE;
  if (keyType && !isAnyText(keyType._zod.def)) {
    return "a record's keys are z.string(): use an object, or withRules()";
  }
  if (['pipe', 'transform', 'catch', 'custom'].includes(type)) return USE_A_RULE;
  if (type === 'date') return 'JSON has no dates: use z.iso.datetime()';
  if (!TYPES.has(type)) return `it has nothing like zod's ${type}`;
  // A format such as z.email() is its own check.
  for (const one of [def, ...checks.map(({ _zod }) => _zod.def)]) {
    const { check, pattern, fn } = one as Particulars;
    if (check === 'custom' || check === 'overwrite' || (fn && !pattern)) return USE_A_RULE;
    if (/[ims]/.test(pattern?.flags ?? '')) return 'a pattern cannot have the flags i, m or s';
  }
  return undefined;
}

function keywordsOf(node: Json): Structural {
  const entries = Object.entries(node);
  const rules = entries.flatMap(([key, value]) => (key.startsWith(RULES) ? value : []));
  return {
    ...Object.fromEntries(entries.filter(([key]) => KEPT.test(key))),
    ...(rules.length > 0 && { [RULES]: rules as Model<'V1ValidationRule'>[] }),
  };
}

function isInt32({ minimum, maximum }: Json): boolean {
  return Number(minimum) >= -(2 ** 31) && Number(maximum) < 2 ** 31;
}

function textChecks(
  format: unknown,
  patterns: readonly string[],
  refuse: (problem: string) => never,
): object {
  const isKnown = typeof format === 'string' && SERVER_FORMATS.has(format);
  // A format's own pattern comes first, and zod has none for a URL.
  const own = isKnown && format !== 'uri' ? patterns.slice(1) : patterns;
  if (own.some((pattern) => BEYOND_RE2.test(pattern))) {
    refuse("the apiserver's patterns have no lookaround or backreference");
  }
  const [pattern, ...more] = own;
  return {
    ...(isKnown && { format }),
    ...(pattern !== undefined && { pattern }),
    ...(more.length > 0 && { allOf: more.map((another) => ({ pattern: another })) }),
  };
}

function fieldsOf(
  { properties = {}, additionalProperties: rest }: Json,
  inner: (child: unknown, step: string) => Structural,
  refuse: (problem: string) => never,
): Structural {
  const fields = Object.entries(properties as Json).map(
    ([name, field]) => [name, inner(field, `.${name}`)] as const,
  );
  const named = fields.length > 0 && { properties: Object.fromEntries(fields) };
  if (!isRecord(rest)) return { ...named };
  if (Object.keys(rest).length === 0) return { ...named, ...PRESERVE };
  if (named) refuse('an object has either named fields or a catchall');
  return { additionalProperties: inner(rest, '[]') };
}

function unionOf(members: readonly Structural[]): Structural | undefined {
  const types = [...new Set(members.map(({ type }) => type))].sort();
  if (members.length === 1) return members[0];
  if (types.length === 1 && members.every((member) => member.enum)) {
    return { type: types[0], enum: members.flatMap((member) => member.enum) };
  }
  if (members.length > 2 || types.join() !== 'integer,string') return undefined;
  // A pattern applies only to the text, and a bound only to the number.
  const { type: _type, format: _format, ...checks } = { ...members[0], ...members[1] };
  return checks.enum ? undefined : { ...checks, 'x-kubernetes-int-or-string': true };
}
