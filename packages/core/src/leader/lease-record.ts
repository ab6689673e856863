import type { Lease } from '../api/built-in.js';
import type { Draft } from '../api/model.js';
import { isRecord, own } from '../api/values.js';
import { microTimestamp } from '../time/timestamp.js';

// Go keeps annotations that it does not know, so each of ours says which record it belongs to.

/** The holder's identity, if the holder is this program. */
const HOLDER = 'kcm-ts/holder';
/** JSON: `releasedAt`, the `renewTime` of a release, and `versions`, what the leader's caches had reached. */
const VERSIONS = 'kcm-ts/versions';

/** A resourceVersion for each resource. */
export type Versions = ReadonlyMap<string, string>;

export function holderOf(lease: Lease | undefined): string | undefined {
  const holder = lease?.spec?.holderIdentity;
  return holder === '' ? undefined : holder;
}

export function isHeldByAnotherProgram(lease: Lease): boolean {
  const holder = holderOf(lease);
  return holder !== undefined && own(lease.metadata.annotations, HOLDER) !== holder;
}

/** The Lease after `identity` takes or renews it. */
export function held(
  lease: Lease | undefined,
  identity: string,
  durationMs: number,
  now: number,
): Draft<Lease> {
  const isRenewal = holderOf(lease) === identity;
  const { [VERSIONS]: _spent, ...annotations } = lease?.metadata.annotations ?? {};
  const transitions = lease ? (lease.spec?.leaseTransitions ?? 0) + Number(!isRenewal) : 0;
  return {
    ...lease,
    metadata: { ...lease?.metadata, annotations: { ...annotations, [HOLDER]: identity } },
    spec: {
      ...lease?.spec,
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(durationMs / 1000),
      acquireTime: isRenewal ? lease?.spec?.acquireTime : microTimestamp(now),
      renewTime: microTimestamp(now),
      leaseTransitions: transitions,
    },
  };
}

/** The Lease after its holder lets go, in the form that Go also takes for free. */
export function released(lease: Lease, versions: Versions, now: number): Lease {
  const releasedAt = microTimestamp(now);
  const { [HOLDER]: _holder, ...annotations } = lease.metadata.annotations ?? {};
  const note = JSON.stringify({ releasedAt, versions: Object.fromEntries(versions) });
  return {
    ...lease,
    metadata: { ...lease.metadata, annotations: { ...annotations, [VERSIONS]: note } },
    spec: { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: releasedAt },
  };
}

/** Whether a Lease's present holder, expired or not, or else its last one, is not built on this library. */
export function wasLastHeldByAnotherProgram(lease: Lease): boolean {
  return holderOf(lease) ? isHeldByAnotherProgram(lease) : releaseNoteOn(lease) === undefined;
}

/** What the last holder noted, if it released this Lease and nobody has held it since. */
export function versionsLeftOn(lease: Lease | undefined): Versions {
  const versions = releaseNoteOn(lease)?.versions;
  return new Map(
    Object.entries(isRecord(versions) ? versions : {}).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string',
    ),
  );
}

function releaseNoteOn(lease: Lease | undefined): Record<string, unknown> | undefined {
  let note: unknown;
  try {
    note = JSON.parse(own(lease?.metadata.annotations, VERSIONS) ?? '');
  } catch {
    // Without a note, every cache is proved by a list.
  }
  if (!isRecord(note) || holderOf(lease)) return undefined;
  return note.releasedAt === lease?.spec?.renewTime ? note : undefined;
}
