import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from '@jest/globals';
import { copier } from './copies.js';
import { percentile, Results } from './results.js';
import { inTurns } from './suite.js';

function bench(...args) {
  const main = fileURLToPath(new URL('main.ts', import.meta.url));
  return promisify(execFile)(process.execPath, [
    '--conditions=@kcm/source',
    '--import=tsx',
    main,
    ...args,
  ]);
}

it('copies an application at the same length, with new uids that still refer to each other', () => {
  const uid = '0c1a6f0e-1111-2222-3333-444455556666';
  const original = Buffer.from(
    `team-000/app-00000 node-299 10.128.0.7 \u00ff${uid} ${uid}`,
    'latin1',
  );
  const copy = copier(12, 'team-012')(original);
  const [, first, second] = /^team-012\/app-00012 node-139 10\.101\.2\.7 \u00ff(\S+) (\S+)$/.exec(
    copy.toString('latin1'),
  );
  expect([copy.length, first]).toEqual([original.length, second]);
  expect(first).not.toBe(uid);
});

it('marks a ratio above its target as missed', () => {
  const results = new Results(() => undefined);
  for (const [name, ours] of [
    ['small', 1],
    ['large', 3],
  ]) {
    results.add({ name, unit: 's', target: 0.5 }, 'go', 4);
    results.add({ name, unit: 's', target: 0.5 }, 'ours', ours);
  }
  expect(results.table().replace(/ +/g, ' ').split('\n').slice(2, 4)).toEqual([
    '| small | 4 s | 1 s | 0.25 | 0.5 |',
    '| large | 4 s | 3 s | 0.75 | 0.5 (missed) |',
  ]);
  expect([0.5, 0.99].map((share) => percentile([3, 1, 2], share))).toEqual([2, 3]);
});

it('compares medians, and shows the range of a figure that was taken in turns', () => {
  const results = new Results(() => undefined);
  const turns = inTurns({ implementations: ['go', 'ours'] }, 3);
  expect(turns).toEqual(['go', 'ours', 'ours', 'go', 'go', 'ours']);
  [8, 9, 1, 4, 2, 3].forEach((value, i) => results.add({ name: 'x', unit: 's' }, turns[i], value));
  expect(results.table().replace(/ +/g, ' ')).toContain('| x | 4 s (2–8) | 3 s (1–9) | 0.75 | |');
});

it('names the suites when given an unknown one', async () => {
  await expect(bench('mian')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining('choose from main, '),
  });
});

it('replays a cluster that the manager finds settled', async () => {
  const { stdout } = await bench('replay', '--scale=0.005');
  expect(stdout).toMatch(/Replayed, 750 pods: peak RSS +\| +\| [\d.]+ MiB/);
});
