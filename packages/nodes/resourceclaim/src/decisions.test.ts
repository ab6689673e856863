import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { missingGate, namePrefix, templateEntries } from './generated-claims.js';
import { FINALIZER, hasEnded, lacksReservation, planReservations } from './reservations.js';

const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const pod = (uid) => ({ metadata: { name: uid, uid } });
const consumer = (uid) => ({ resource: 'pods', name: uid, uid });
const claim = (reservedFor, metadata = {}) => ({
  metadata: { name: 'c', finalizers: [FINALIZER], ...metadata },
  status: { allocation: {}, reservedFor },
});

it.each([
  ['Running', 'n', {}, false],
  ['Running', 'n', DELETED, false],
  ['Pending', undefined, {}, false],
  ['Pending', undefined, DELETED, true],
  ['Failed', 'n', {}, true],
])('a pod that is %s on node %s with %j has ended: %s', (phase, nodeName, metadata, expected) => {
  expect(hasEnded({ metadata, spec: { nodeName }, status: { phase } })).toBe(expected);
});

it('reserves a recorded claim only if the pod owns it', () => {
  const status = { resourceClaimStatuses: [{ name: 'a', resourceClaimName: 'c' }] };
  const bound = { ...pod('p'), spec: { nodeName: 'n' }, status };
  const ownedBy = (uid) => claim([], { ownerReferences: [{ uid, controller: true }] });
  expect(['p', 'q'].map((uid) => lacksReservation(bound, ownedBy(uid)))).toEqual([true, false]);
});

it('makes no claim for an entry that is recorded as needing none', () => {
  const resourceClaims = ['a', 'b'].map((name) => ({ name, resourceClaimTemplateName: 't' }));
  const status = { resourceClaimStatuses: [{ name: 'a' }] };
  expect(templateEntries({ spec: { resourceClaims }, status })).toEqual([
    { name: 'b', template: 't' },
  ]);
});

it.each([
  [{ exactly: { adminAccess: true } }, 'DRAAdminAccess'],
  [{ firstAvailable: [{}] }, 'DRAPrioritizedList'],
  [{ exactly: { adminAccess: false } }, undefined],
])('the request %j needs the gate %s', (request, gate) => {
  const spec = { devices: { requests: [request] } };
  expect(missingGate(spec, { adminAccess: false, prioritizedList: false })).toBe(gate);
  expect(missingGate(spec, { adminAccess: true, prioritizedList: true })).toBeUndefined();
});

it('gives any pod and entry a valid prefix that the server need not cut', () => {
  const label = fc.stringMatching(/^[a-z]([a-z-]{0,61}[a-z])?$/, { size: 'max' });
  const name = fc.array(label, { minLength: 1, maxLength: 4 }).map((parts) => parts.join('.'));
  const isValid = (podName, entry) => {
    const prefix = namePrefix(podName, entry);
    expect(prefix.length).toBeLessThanOrEqual(58);
    expect(`${prefix}x`).toMatch(/^[a-z]([a-z-]*[a-z])?(\.[a-z]([a-z-]*[a-z])?)*$/);
  };
  fc.assert(fc.property(name, label, isValid), {
    seed: 1,
    numRuns: 500,
    examples: [['p', 'e'.repeat(63)]],
  });
});

it('never drops a live consumer, overfills a claim or frees one that is in use', () => {
  const states = fc.array(fc.constantFrom('live', 'ended', 'foreign'), { maxLength: 256 });
  const holds = (kinds, waiters, isDeleted) => {
    const before = kinds.map((kind, i) => ({
      ...consumer(`c${i}`),
      ...(kind === 'foreign' && { apiGroup: 'example.com' }),
    }));
    const ended = new Set(before.filter((_, i) => kinds[i] !== 'live').map(({ uid }) => uid));
    const kept = before.filter((_, i) => kinds[i] !== 'ended');
    const waiting = Array.from({ length: waiters }, (_, i) => pod(`w${i}`));
    const plan = planReservations(claim(before, isDeleted ? DELETED : {}), ended, waiting);
    const size = Math.min(256, kept.length + (isDeleted ? 0 : waiters));
    expect(plan.reservedFor.slice(0, kept.length)).toEqual(kept);
    expect(plan.reservedFor).toHaveLength(size);
    expect(plan.isFreed).toBe(size === 0 && (isDeleted || before.length > 0));
  };
  fc.assert(fc.property(states, fc.constantFrom(0, 1, 300), fc.boolean(), holds), { seed: 1 });
});
