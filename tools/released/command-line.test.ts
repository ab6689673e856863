import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { option } from '@kcm/core';
import { controllers } from '@kcm/kube-controller-manager';
import { commandLinePromises } from './command-line.js';

const released = readFileSync(new URL('command-line.txt', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n');

function brokenBy(list) {
  const kept = new Set(commandLinePromises(list));
  return released.filter((line) => !kept.has(line));
}

it('keeps every flag, value, default, gate and controller name of the release', () => {
  expect(brokenBy(controllers)).toEqual([]);
});

it('notices a flag that narrows, and a gate and an old name that go', () => {
  const workers = option.integer('concurrent-deployment-syncs', 5, '', { min: 1, max: 65535 });
  const changed = controllers.map((one) =>
    one.name === 'deployment-controller' ? { ...one, aliases: [], options: { workers } } : one,
  );
  expect(brokenBy(changed)).toEqual([
    '--concurrent-deployment-syncs takes 1000000',
    'deployment-controller is also deployment',
  ]);
  expect(
    brokenBy(controllers.filter(({ name }) => name !== 'horizontal-pod-autoscaler-controller')),
  ).toContain('gate HPAScaleToZero defaults to false');
});
