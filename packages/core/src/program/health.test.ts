import { expect, it } from '@jest/globals';
import { checksOf, healthDetails, probe } from './health.js';

const well = { role: 'leader', isWarm: true, isIdle: true, problems: [] };
const having = (source, restartHelps = false) => ({
  ...well,
  problems: [{ source, message: 'key shop/web', restartHelps }],
});
const ask = (kind, status, query = '', only = undefined) =>
  probe(kind, checksOf(status, ['job']), new URLSearchParams(query), only);

it.each([
  ['all is well', well, [200, 200, 200], 'ok'],
  ['it stands by', { ...well, role: 'standby' }, [200, 200, 200], 'ok'],
  ['caches are filling', { ...well, isWarm: false }, [200, 200, 500], '[-]caches'],
  ['the apiserver is down', having('apiserver'), [200, 200, 500], '[-]apiserver'],
  ['the Lease cannot be read', having('leader-election'), [200, 200, 500], '[-]leaderElection'],
  [
    'a kind cannot be listed',
    having('widgets.example.com'),
    [200, 200, 500],
    '[-]widgets.example.com',
  ],
  ['a controller is stuck', having('job', true), [500, 500, 500], '[-]job failed'],
])('answers /healthz, /livez and /readyz when %s', (_, status, codes, said) => {
  expect(['healthz', 'livez', 'readyz'].map((kind) => ask(kind, status).code)).toEqual(codes);
  expect(ask('readyz', status).body).toContain(said);
});

it('names a problem on the open pages, and gives its reason only on the guarded one', () => {
  const status = having('pods');
  expect(ask('healthz', status).body).toContain('[!]pods degraded');
  expect(ask('readyz', status, 'verbose').body).not.toContain('shop/web');
  expect(healthDetails(status, checksOf(status, [])).body).toBe(
    'role: leader\npods: key shop/web\n',
  );
});

it('lists, excludes and singles out checks as Go does', () => {
  const status = having('job', true);
  expect(ask('healthz', well, 'verbose').body).toMatch(/\[\+\]job ok\nhealthz check passed\n$/);
  expect(ask('healthz', status, 'exclude=job').code).toBe(200);
  expect(
    ['job', 'leaderElection', 'other'].map((name) => ask('healthz', status, '', name).code),
  ).toEqual([500, 200, 404]);
});
