import { own } from '@kcm/core';
import { BOOL, DYN, INT, listOf, mapOf, STRING, type Type } from './types.js';

interface Schema {
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly type?: string;
  readonly format?: string;
  readonly nullable?: boolean;
  readonly items?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-group-version-kind'?: readonly Partial<Kind>[];
}

/** What `/openapi/v3` serves for one group version. */
export interface OpenApiDocument {
  readonly components?: { readonly schemas?: Readonly<Record<string, Schema>> };
}

export interface Kind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

/** CEL declares these as other types, but a policy is handed strings. Either use gets no warning. */
const AMBIGUOUS_FORMATS = ['byte', 'date', 'date-time', 'duration', 'int-or-string'];
const MOST_NESTED_COLLECTIONS = 16;
const ESCAPES = { underscores: '__', dot: '.', dash: '-', slash: '/' };

/** The type of a kind's objects, or `undefined` if the document does not describe it. */
export function typeOfKind(document: OpenApiDocument, wanted: Kind): Type | undefined {
  const schemas = document.components?.schemas ?? {};
  const objects = new Map<Schema, Type>();

  function typeOf(given: Schema | undefined, depth = 0): Type {
    const reference = given?.$ref ?? given?.allOf?.find(({ $ref }) => $ref)?.$ref;
    const schema = reference ? own(schemas, reference.split('/').at(-1) ?? '') : given;
    if (!schema || depth > MOST_NESTED_COLLECTIONS) return DYN;
    if (schema.type === 'object' && !schema.additionalProperties) {
      // Only a custom resource's own schema can say that an object has no fields.
      const isOpaque = reference !== undefined && !schema.properties;
      return isOpaque ? DYN : objectType(schema);
    }
    if (schema.nullable) return DYN;
    switch (schema.type) {
      case 'object':
        return typeof schema.additionalProperties === 'object'
          ? mapOf(STRING, typeOf(schema.additionalProperties, depth + 1))
          : DYN;
      case 'array':
        return listOf(typeOf(schema.items, depth + 1));
      case 'string':
        return AMBIGUOUS_FORMATS.includes(schema.format ?? '') ? DYN : STRING;
      case 'integer':
        return INT;
      case 'number':
        return { kind: 'double' };
      case 'boolean':
        return BOOL;
      default:
        return DYN;
    }
  }

  /** Fields are looked at only when an expression names them, since a schema may contain itself. */
  function objectType(schema: Schema): Type {
    const { properties } = schema;
    const field = (name: string): Type | undefined => {
      const declared = own(properties, name) ?? own(properties, unescaped(name));
      if (declared) return typeOf(declared);
      return schema['x-kubernetes-preserve-unknown-fields'] ? DYN : undefined;
    };
    const type = objects.get(schema) ?? { kind: 'object', field };
    objects.set(schema, type);
    return type;
  }

  const root = Object.values(schemas).find((schema) =>
    schema['x-kubernetes-group-version-kind']?.some(
      ({ group = '', version, kind }) =>
        group === wanted.group && version === wanted.version && kind === wanted.kind,
    ),
  );
  return root && (root.properties ? typeOf(root) : DYN);
}

/** The property that an identifier such as `max__dash__age` or `__namespace__` stands for. */
function unescaped(name: string): string {
  return name.replace(/__([a-z]+)__/g, (_, word: string) => own(ESCAPES, word) ?? word);
}
