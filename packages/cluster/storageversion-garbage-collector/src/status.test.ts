import { expect, it } from '@jest/globals';
import { statusWithout } from './status.js';

const [THEN, NOW] = ['2001-01-01T00:00:00Z', '1970-01-01T00:00:00Z'];

const version = (encodings, commonEncodingVersion) => ({
  metadata: {},
  status: {
    commonEncodingVersion,
    storageVersions: encodings.map((encodingVersion, i) => ({
      apiServerID: `s${i}`,
      encodingVersion,
    })),
    conditions: [
      {
        type: 'AllEncodingVersionsEqual',
        status: commonEncodingVersion ? 'True' : 'False',
        lastTransitionTime: THEN,
      },
    ],
  },
});

it.each([
  [['v1', 'v1'], 'v1', 'v1', 'True', THEN],
  [['v1', 'v2'], undefined, 'v2', 'True', NOW],
  [['v1', 'v2', 'v3'], undefined, undefined, 'False', THEN],
])('without the first server of %j', (encodings, before, after, status, lastTransitionTime) => {
  const left = statusWithout(version(encodings, before), ['s0'], 0);
  expect(left.storageVersions).toHaveLength(encodings.length - 1);
  expect(left.commonEncodingVersion).toBe(after);
  expect(left.conditions).toMatchObject([{ status, lastTransitionTime }]);
});

it('leaves no status when the last server has gone', () => {
  expect(statusWithout(version(['v1'], 'v1'), ['s0'], 0)).toBeUndefined();
});
