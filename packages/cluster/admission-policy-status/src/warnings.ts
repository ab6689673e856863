import type { ValidatingAdmissionPolicy } from '@kcm/core';
import { checkExpression, type Scope } from './check-expression.js';
import { BOOL, DYN, listOf, mapOf, objectOf, STRING, type Type } from './types.js';

type Spec = NonNullable<ValidatingAdmissionPolicy['spec']>;

export interface TypedKind {
  /** Such as `apps/v1 Deployment`. */
  readonly name: string;
  readonly type: Type;
}

const MOST_NESTED_COLLECTIONS = 8;
const STRINGS = mapOf(STRING, STRING);

/** The apiserver has already refused unknown fields of these two, so one that is not listed is `dyn`. */
const REQUEST = partly({
  name: STRING,
  namespace: STRING,
  operation: STRING,
  subResource: STRING,
  dryRun: BOOL,
  kind: partly({ group: STRING, version: STRING, kind: STRING }),
  resource: partly({ group: STRING, version: STRING, resource: STRING }),
  userInfo: partly({
    username: STRING,
    uid: STRING,
    groups: listOf(STRING),
    extra: mapOf(STRING, listOf(STRING)),
  }),
});
const NAMESPACE = partly({
  metadata: partly({ name: STRING, labels: STRINGS, annotations: STRINGS }),
});

/** One warning for each validation's expression or message expression that is wrong for some kind. */
export function warningsFor(
  spec: Spec,
  kinds: readonly TypedKind[],
  params: Type = DYN,
): { fieldRef: string; warning: string }[] {
  const scopes = kinds.map(({ name, type }) => ({ name, scope: scopeOf(spec, type, params) }));
  return (spec.validations ?? []).flatMap((validation, i) =>
    (['expression', 'messageExpression'] as const).flatMap((field) => {
      const expression = validation[field];
      if (!expression) return [];
      const faults = scopes.flatMap(({ name, scope }) => {
        const { fault } = checkExpression(expression, scope);
        return fault ? [`${name}: ${fault}`] : [];
      });
      const fieldRef = `spec.validations[${i}].${field}`;
      return faults.length > 0 ? [{ fieldRef, warning: faults.join('\n') }] : [];
    }),
  );
}

function scopeOf(spec: Spec, object: Type, params: Type): Scope {
  const variables = new Map<string, Type>();
  const { field: scope } = objectOf({
    object,
    oldObject: object,
    params,
    request: REQUEST,
    namespaceObject: NAMESPACE,
    authorizer: DYN,
    variables: { kind: 'object', field: (name) => variables.get(name) ?? DYN },
  });
  for (const { name, expression } of spec.variables ?? []) {
    variables.set(name, asVariable(checkExpression(expression, scope).type));
  }
  return scope;
}

/** Kubernetes keeps the type of a variable only as far as it is made of scalars, lists and maps. */
function asVariable(type: Type, depth = 0): Type {
  if (['object', 'optional', 'dyn'].includes(type.kind)) return DYN;
  if (!('of' in type)) return type;
  if (depth >= MOST_NESTED_COLLECTIONS) return DYN;
  const of = asVariable(type.of, depth + 1);
  return type.kind === 'map' ? mapOf(asVariable(type.key), of) : listOf(of);
}

function partly(fields: Record<string, Type>): Type {
  const { field } = objectOf(fields);
  return { kind: 'object', field: (name) => field(name) ?? DYN };
}
