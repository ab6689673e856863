import { z } from 'zod';
import type { CustomResourceDefinition } from '../api/built-in.js';
import { stringifyJson } from '../codec/json.js';
import type { Structural } from './structural.js';

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** What is needed of a definition, which no server has checked yet. */
const Definition = z.object({
  apiVersion: z.literal('apiextensions.k8s.io/v1'),
  spec: z.object({
    group: z.string(),
    scope: z.enum(['Namespaced', 'Cluster']),
    names: z.object({
      kind: z.string().regex(/^[A-Za-z][\w-]*$/),
      plural: z.string().regex(/^[a-z][a-z\d-]*$/),
    }),
    versions: z.array(
      z.object({
        name: z.string(),
        served: z.boolean(),
        storage: z.boolean(),
        schema: z.object({ openAPIV3Schema: z.looseObject({}) }),
      }),
    ),
  }),
});

/** The source of a module that exports a type and a resource for each definition. */
export function resourceModule(
  definitions: readonly CustomResourceDefinition[],
  version?: string,
): string {
  const taken = new Set<string>();
  const unique = (name: string): string => {
    if (taken.has(name))
      throw new Error(`two kinds would export ${name}: give each its own module`);
    taken.add(name);
    return name;
  };
  const declarations = definitions.map((definition) => declaration(definition, version, unique));
  const header = `// Written by kcm-resource. Run it again rather than edit this.\nimport * as kcm from '@kcm/core';\n`;
  return [header, ...declarations].join('\n');
}

function declaration(
  definition: Partial<CustomResourceDefinition>,
  wanted: string | undefined,
  unique: (name: string) => string,
): string {
  const id = definition.metadata?.name ?? 'a CustomResourceDefinition';
  const { data, error } = Definition.safeParse(definition);
  if (!data) {
    const problems = error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw new Error(`${id} is not valid: ${problems.join('; ')}`);
  }
  const { group, scope, names, versions } = data.spec;
  const served = versions.filter((one) => one.served);
  const version = wanted
    ? served.find(({ name }) => name === wanted)
    : (served.find(({ storage }) => storage) ?? served[0]);
  if (!version) {
    const others = served.map(({ name }) => name).join(', ');
    throw new Error(
      `${id} does not serve ${wanted ?? 'any version'}${others && `, only ${others}`}`,
    );
  }
  const root: Structural = version.schema.openAPIV3Schema;
  const {
    apiVersion: _version,
    kind: _kind,
    metadata: _metadata,
    ...properties
  } = root.properties ?? {};
  const type = unique(pascalCase(names.kind));
  const resource = unique(pluralOf(names));
  const namespaced = scope === 'Namespaced';
  const fields = Object.entries({ group, version: version.name, ...names, namespaced });
  // An index signature at the top would swallow the named fields.
  const body = objectType({ required: root.required, properties }, '');
  return `${comment(root, '')}export type ${type} = kcm.ObjectOf<typeof ${resource}>;

export const ${resource} = kcm.defineResource<${Object.keys(properties).length > 0 ? body : '{ readonly spec?: unknown; readonly status?: unknown }'}>({
${fields.map(([name, value]) => `  ${name}: ${JSON.stringify(value)},\n`).join('')}});
`;
}

function pascalCase(name: string): string {
  return name.replace(/(?:^|-+)(.?)/g, (_all, first: string) => first.toUpperCase());
}

/** The plural with the capitals of the kind: `NetworkPolicies`. */
function pluralOf({ kind, plural }: { kind: string; plural: string }): string {
  let shared = 0;
  while (shared < kind.length && kind[shared]?.toLowerCase() === plural[shared]) shared++;
  return pascalCase(kind.slice(0, shared) + plural.slice(shared));
}

function typeOf(schema: Structural, indent: string): string {
  const type = nonNullType(schema, indent);
  return schema.nullable && type !== 'unknown' ? `${type} | null` : type;
}

function nonNullType(schema: Structural, indent: string): string {
  const values = schema.enum?.filter((value) => typeof value !== 'object');
  if (values?.length) {
    return values.map((one) => (typeof one === 'string' ? JSON.stringify(one) : one)).join(' | ');
  }
  if (schema['x-kubernetes-int-or-string']) return 'number | string';
  switch (schema.type) {
    case 'string':
    case 'boolean':
      return schema.type;
    case 'integer':
    case 'number':
      return 'number';
    case 'array': {
      const item = typeOf(schema.items ?? {}, indent);
      return /^(\w+|\{[^]*\})$/.test(item) ? `readonly ${item}[]` : `readonly (${item})[]`;
    }
    case 'object':
      return objectType(schema, indent);
    default:
      return 'unknown';
  }
}

function objectType(schema: Structural, indent: string): string {
  const { required = [], additionalProperties: rest } = schema;
  const inner = `${indent}  `;
  const embedded = schema['x-kubernetes-embedded-resource'] && {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
  };
  const lines = Object.entries<Structural>({ ...embedded, ...schema.properties }).map(
    ([name, field]) => {
      const key = IDENTIFIER.test(name) ? name : JSON.stringify(name);
      const mark = required.includes(name) ? '' : '?';
      return `${comment(field, inner)}${inner}readonly ${key}${mark}: ${typeOf(field, inner)};\n`;
    },
  );
  if (lines.length === 0 || schema['x-kubernetes-preserve-unknown-fields']) {
    const value = typeof rest === 'object' && lines.length === 0 ? typeOf(rest, inner) : 'unknown';
    lines.push(`${inner}readonly [key: string]: ${value};\n`);
  }
  return `{\n${lines.join('')}${indent}}`;
}

function comment({ description, default: fallback }: Structural, indent: string): string {
  const shown = fallback === undefined ? '' : `Default: ${stringifyJson(fallback)}.`;
  const text = `${description ?? ''}\n${shown}`.trim().replaceAll('*/', '*\\/');
  if (!text) return '';
  const lines = text.split(/\r?\n/);
  if (lines.length === 1) return `${indent}/** ${text} */\n`;
  return `${indent}/**\n${lines.map((line) => `${indent} * ${line}`.trimEnd()).join('\n')}\n${indent} */\n`;
}
