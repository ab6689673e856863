import { removeCondition, setCondition, type StorageVersion } from '@kcm/core';

const TYPE = 'AllEncodingVersionsEqual';
const AGREED = {
  status: 'True',
  reason: 'CommonEncodingVersionSet',
  message: 'Common encoding version set',
};
const DISAGREED = {
  status: 'False',
  reason: 'CommonEncodingVersionUnset',
  message: 'Common encoding version unset',
};

export function serverIdsOf({ status }: StorageVersion): string[] {
  return status.storageVersions?.map(({ apiServerID }) => apiServerID ?? '') ?? [];
}

/** The status without some servers' entries, or `undefined` if no entry is left. */
export function statusWithout(
  { metadata, status }: StorageVersion,
  gone: readonly string[],
  now: number,
): StorageVersion['status'] | undefined {
  const storageVersions = status.storageVersions?.filter(
    ({ apiServerID }) => !gone.includes(apiServerID ?? ''),
  );
  if (!storageVersions?.length) return undefined;
  const encodings = new Set(storageVersions.map(({ encodingVersion }) => encodingVersion));
  const [commonEncodingVersion] = encodings.size === 1 ? encodings : [];
  const wanted = {
    type: TYPE,
    ...(commonEncodingVersion ? AGREED : DISAGREED),
    observedGeneration: metadata.generation,
  };
  // The time says since when the servers have agreed on this very version.
  const isSame = commonEncodingVersion === status.commonEncodingVersion;
  const before = isSame ? status.conditions : removeCondition(status.conditions, TYPE);
  const conditions = setCondition(before, wanted, now);
  return { ...status, storageVersions, commonEncodingVersion, conditions };
}
