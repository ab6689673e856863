import { ControllerRevisions, type ObjectOf } from '@kcm/core';

/** The hash of a revision's template as a later apiserver shows it, with defaults that the revision lacks. */
export const DEFAULTED_HASH = 'kcm-ts/defaulted-template-hash';

export const Revisions = ControllerRevisions.select(
  'metadata.labels',
  `metadata.annotations[${DEFAULTED_HASH}]`,
  'metadata.creationTimestamp',
  'revision',
  'data',
);
export type Revision = ObjectOf<typeof Revisions>;

/** What stands for each decimal digit in a hash. */
const DIGITS = '456789bcdf';
const LONGEST_PREFIX = 223;
const FNV = { offset: 0x811c9dc5, prime: 0x01000193 };

/** The 32-bit FNV-1 hash of a revision's bytes and the collision count, as Go has it for a StatefulSet. */
export function hashOf(data: string, collisionCount: number): string {
  const sum = Buffer.from(`${data}${collisionCount}`).reduce(
    (hash, byte) => Math.imul(hash, FNV.prime) ^ byte,
    FNV.offset,
  );
  return String(sum >>> 0).replace(/\d/g, (digit) => DIGITS.charAt(Number(digit)));
}

export function revisionName(ownerName: string, hash: string): string {
  return `${ownerName.slice(0, LONGEST_PREFIX)}-${hash}`;
}

export function oldestFirst(revisions: readonly Revision[]): Revision[] {
  const tieBreak = ({ metadata }: Revision): string =>
    `${metadata.creationTimestamp ?? ''} ${metadata.name}`;
  return revisions.toSorted(
    (a, b) => a.revision - b.revision || (tieBreak(a) < tieBreak(b) ? -1 : 1),
  );
}
