import { isRecord, own, type Model } from '@kcm/core';

export type Template = Model<'V1PodTemplateSpec'>;

/** Whether a revision may do without a field of `object`, which the template holds under the name `holder`. */
type MayLack = (holder: string, object: Record<string, unknown>, field: string) => boolean;

/** What Go's JSON escapes and JavaScript's does not. */
const ESCAPED = /[<>&\u2028\u2029]/g;

/**
 * A revision's `data`: the patch that restores a template, in exactly the bytes that Go writes.
 * Go's manager and `kubectl rollout` find a revision by comparing them.
 */
export function dataFor(template: Template, roundsIntegers = false): string {
  return sortedJson(
    { spec: { template: { ...template, $patch: 'replace' } } },
    roundsIntegers,
  ).replace(ESCAPED, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The template that a revision's `data` restores, if it is such a patch. */
export function templateIn(data: unknown): Template | undefined {
  if (!isRecord(data) || !isRecord(data.spec) || !isRecord(data.spec.template)) return undefined;
  const { $patch, ...template } = data.spec.template;
  return isRecord(template.spec) ? template : undefined;
}

/**
 * Whether `data` restores this template. A null is the same as nothing: Kubernetes 1.33 wrote
 * `creationTimestamp: null` where 1.34 writes nothing, which is no reason to restart a pod.
 */
export function restores(data: unknown, template: Template, mayLack?: MayLack): boolean {
  // It recurses only as deep as the template, whatever someone has stored in the revision.
  function isSame(wanted: unknown, stored: unknown, holder: string): boolean {
    if (Array.isArray(wanted)) {
      return (
        Array.isArray(stored) &&
        wanted.length === stored.length &&
        wanted.every((item, i) => isSame(item, stored[i], holder))
      );
    }
    if (!isRecord(wanted)) return scalar(wanted) === scalar(stored);
    return (
      isRecord(stored) &&
      Object.keys({ ...wanted, ...stored }).every(
        (key) =>
          isSame(own(wanted, key), own(stored, key), key) ||
          (scalar(own(stored, key)) === null && mayLack?.(holder, wanted, key)),
      )
    );
  }
  return isSame(template, templateIn(data), '');
}

/** An object cannot be relied on to keep its keys in order: `9` always comes before `10`. */
function sortedJson(value: unknown, roundsIntegers: boolean): string {
  if (typeof value === 'bigint' && !roundsIntegers) return String(value);
  if (Array.isArray(value))
    return `[${value.map((item) => sortedJson(item, roundsIntegers)).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(scalar(value));
  const fields = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    .map((key) => `${JSON.stringify(key)}:${sortedJson(value[key], roundsIntegers)}`);
  return `{${fields.join(',')}}`;
}

/** A revision is cached without its nulls, and with its integers as doubles. */
function scalar(value: unknown): unknown {
  return typeof value === 'bigint' ? Number(value) : (value ?? null);
}
