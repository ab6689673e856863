import { expect, it } from '@jest/globals';
import { changedStatus } from './status.js';

const verdict = { type: 'AbleToScale', holds: true, reason: 'Ready', message: 'ready' } as const;
const memory = (averageValue: string) => [
  { type: 'Resource', resource: { name: 'memory', current: { averageValue } } },
];
const condition = {
  type: 'AbleToScale',
  status: 'True',
  reason: 'Ready',
  message: 'ready',
  lastTransitionTime: 'then',
};
const stored = { desiredReplicas: 2, currentMetrics: memory('2k'), conditions: [condition] };
const transition = (verdicts: object[]) =>
  changedStatus(stored, { verdicts }, 0)?.conditions![0]!.lastTransitionTime;

it('finds no change in what the server respells or leaves out', () => {
  expect(
    changedStatus(
      stored,
      { verdicts: [verdict], currentReplicas: 0, currentMetrics: memory('2000') },
      0,
    ),
  ).toBeUndefined();
  expect(
    changedStatus(
      { ...stored, currentMetrics: null },
      { verdicts: [], currentMetrics: undefined },
      0,
    ),
  ).toBeUndefined();
});

it('finds a change in a reading, and keeps fields that it does not know', () => {
  const currentMetrics = memory('2001');
  expect(changedStatus({ ...stored, novel: 1 }, { verdicts: [], currentMetrics }, 0)).toEqual({
    ...stored,
    novel: 1,
    currentMetrics,
  });
});

it("moves a condition's time only when it ends up with another status", () => {
  const failed = { ...verdict, holds: false };
  expect(transition([{ ...verdict, reason: 'Other' }])).toBe('then');
  expect(transition([failed])).toBe('1970-01-01T00:00:00Z');
  expect(transition([failed, verdict])).toBeUndefined();
});
