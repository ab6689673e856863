import { ApiError } from './errors.js';

/** A JSON pointer such as `/status/phase`, or its keys unescaped: `['metadata', 'labels', 'a.io/b']`. */
export type JsonPath = string | readonly (string | number)[];

/** One step of a JSON patch. A `test` for `undefined` holds if the field is absent and its parent is there. */
export type JsonPatchOperation =
  | { readonly op: 'test' | 'add' | 'replace'; readonly path: JsonPath; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: JsonPath };

/** Operations as they are sent. */
export function encodeOperations(operations: readonly JsonPatchOperation[]): object[] {
  return operations.map((operation) => ({
    op: operation.op,
    path: pointerTo(operation.path),
    ...(operation.op !== 'remove' && { value: operation.value ?? null }),
  }));
}

/** Replaces a list of the metadata, provided that the list is still as it was seen. */
export function replaceList(
  field: 'finalizers' | 'ownerReferences',
  seen: readonly unknown[] | undefined,
  wanted: readonly unknown[],
): JsonPatchOperation[] {
  const path = ['metadata', field];
  return [
    { op: 'test', path, value: seen?.length ? seen : undefined },
    { op: 'add', path, value: wanted },
  ];
}

export const IS_NOT_TERMINATING: JsonPatchOperation = {
  op: 'test',
  path: '/metadata/deletionTimestamp',
  value: undefined,
};

/** Whether a test failed or a path was missing. The server does not say which, but unlike a failed validation it names no object. */
export function didNotApply(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    error.reason === 'Invalid' &&
    !error.details.name &&
    !error.message.startsWith('admission webhook')
  );
}

function pointerTo(path: JsonPath): string {
  if (typeof path === 'string') return path;
  return path.map((key) => `/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
