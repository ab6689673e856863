export type Scalar =
  'bool' | 'bytes' | 'double' | 'duration' | 'int' | 'null' | 'string' | 'timestamp' | 'uint';

/** A CEL type. `dyn` stands for whatever we do not know, and fits everywhere, so it causes no warning. */
export type Type =
  | { readonly kind: Scalar | 'dyn' }
  | { readonly kind: 'list' | 'optional'; readonly of: Type }
  | { readonly kind: 'map'; readonly key: Type; readonly of: Type }
  | { readonly kind: 'object'; readonly field: (name: string) => Type | undefined };

export const DYN: Type = { kind: 'dyn' };
/** The elements of `[]` and `{}`, which take the type of whatever they are mixed with. */
export const UNSETTLED: Type = { kind: 'dyn' };
export const BOOL: Type = { kind: 'bool' };
export const INT: Type = { kind: 'int' };
export const STRING: Type = { kind: 'string' };

const NULLABLE: readonly Type['kind'][] = ['object', 'optional', 'duration', 'timestamp'];

export const listOf = (of: Type): Type => ({ kind: 'list', of });
export const optionalOf = (of: Type): Type => ({ kind: 'optional', of });

/** A key is never a collection, which keeps the size of a type linear in that of its expression. */
export const mapOf = (key: Type, of: Type): Type => ({
  kind: 'map',
  key: 'of' in key ? DYN : key,
  of,
});

export function objectOf(
  fields: Readonly<Record<string, Type>>,
): Extract<Type, { kind: 'object' }> {
  const byName = new Map(Object.entries(fields));
  return { kind: 'object', field: (name) => byName.get(name) };
}

/** The type of a value that is either of the two, or `undefined` if CEL does not let them mix. */
export function commonType(a: Type, b: Type): Type | undefined {
  if (a === b || b === UNSETTLED) return a;
  if (a === UNSETTLED) return b;
  if (a.kind === 'dyn' || b.kind === 'dyn') return DYN;
  if (a.kind !== b.kind) {
    const other = a.kind === 'null' ? b : b.kind === 'null' ? a : undefined;
    return other && NULLABLE.includes(other.kind) ? DYN : undefined;
  }
  if (a.kind === 'object' && b.kind === 'object') {
    return { kind: 'object', field: a.field === b.field ? a.field : () => DYN };
  }
  if (!('of' in a && 'of' in b)) return a;
  const of = commonType(a.of, b.of);
  if (a.kind !== 'map' || b.kind !== 'map') return of && { ...a, of };
  const key = commonType(a.key, b.key);
  return key && of && mapOf(key, of);
}

export function nameOf(type: Type): string {
  if (type.kind === 'map') return `map(${nameOf(type.key)}, ${nameOf(type.of)})`;
  return 'of' in type ? `${type.kind}(${nameOf(type.of)})` : type.kind;
}
