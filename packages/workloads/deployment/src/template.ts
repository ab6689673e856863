import { createHash } from 'node:crypto';
import { isRecord, own, Quantity, stringifyJson, type Model } from '@kcm/core';

export type Template = Model<'V1PodTemplateSpec'>;

export const HASH_LABEL = 'pod-template-hash';
/** Go's. Log collectors and dashboards strip a hash from a pod's name by these characters. */
const HASH_ALPHABET = '456789bcdf';
/** ReplicaSets stored in format version 1 have these in their names. */
export const FORMAT_1_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const HASH_LENGTH = 10;

// Paths pass through lists, and are anchored so that no label or annotation key can pose as one.
const CONTAINER = String.raw`spec\.(containers|initContainers|ephemeralContainers)`;
const QUANTITY = anyOf(
  String.raw`(spec|${CONTAINER}|spec\.volumes\.ephemeral\.volumeClaimTemplate\.spec)\.resources\.(limits|requests)\..+`,
  String.raw`spec\.overhead\..+`,
  String.raw`spec\.volumes\.emptyDir\.sizeLimit`,
  String.raw`(${CONTAINER}\.env\.valueFrom|spec\.volumes(\.projected\.sources)?\.downwardAPI\.items)\.resourceFieldRef\.divisor`,
);
/** Maps, and structs that are always there. Any other `{}` is a choice, as `emptyDir: {}` is. */
const SAME_IF_EMPTY = anyOf(
  String.raw`(.+\.)?(metadata|labels|annotations|matchLabels|limits|requests)`,
  String.raw`spec\.(nodeSelector|overhead|volumes\.csi\.volumeAttributes|volumes\.flexVolume\.options)`,
  String.raw`${CONTAINER}\.resources`,
);

/** No template is ever edited, and the versions of an object share theirs. */
const fingerprints = new WeakMap<Template, string>();

/** Equal for templates that make the same pods, whatever their hash labels. */
export function fingerprint(template: Template | undefined): string {
  const known = template && fingerprints.get(template);
  const print = known ?? digest(stringifyJson(canonical(template, '') ?? null));
  if (template) fingerprints.set(template, print);
  return print;
}

/** The value of the hash label. Nothing is ever matched by it, so it need not be Go's. */
export function templateHash(
  template: Template | undefined,
  collisionCount = 0,
  alphabet = HASH_ALPHABET,
): string {
  const bytes = Buffer.from(digest(`${fingerprint(template)} ${collisionCount}`), 'base64url');
  return Array.from(bytes.subarray(0, HASH_LENGTH), (byte) =>
    alphabet.charAt(byte % alphabet.length),
  ).join('');
}

/** The paths at which two templates differ in meaning. */
export function differingFields(a: Template | undefined, b: Template | undefined): string[] {
  return differences(canonical(a, ''), canonical(b, ''), 'spec.template');
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** One spelling for each meaning, with sorted keys. Unknown fields are kept. */
function canonical(value: unknown, path: string): unknown {
  if (value === null || path === `metadata.labels.${HASH_LABEL}`) return undefined;
  if (Array.isArray(value)) {
    return value.length > 0 ? value.map((item) => canonical(item, path)) : undefined;
  }
  if (isRecord(value)) {
    const fields = Object.keys(value)
      .sort()
      .map((key) => [key, canonical(value[key], path ? `${path}.${key}` : key)] as const)
      .filter(([, field]) => field !== undefined);
    return fields.length === 0 && SAME_IF_EMPTY.test(path) ? undefined : Object.fromEntries(fields);
  }
  const isScalar = typeof value === 'string' || typeof value === 'number';
  return isScalar && QUANTITY.test(path) ? amountOf(value) : value;
}

function amountOf(quantity: string | number): string | number {
  try {
    return `${Quantity.parse(quantity).nanos}n`;
  } catch {
    // The apiserver takes exponents that are too large to work out. Their text will do.
    return quantity;
  }
}

function differences(a: unknown, b: unknown, path: string): string[] {
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, i) => differences(item, b[i], `${path}[${i}]`));
  }
  if (isRecord(a) && isRecord(b)) {
    const keys = [...new Set([...Object.keys(a), ...Object.keys(b)])];
    return keys.flatMap((key) => differences(own(a, key), own(b, key), `${path}.${key}`));
  }
  return a === b ? [] : [path];
}

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`^(${patterns.join('|')})$`);
}
