import { expect, it } from '@jest/globals';
import { withRequests } from '../nodes/entries.js';
import { MANAGED_ANNOTATION } from '../nodes/node-state.js';
import { plan } from './plan.js';

function on(nodeName, { demand = 'none', attachment, ...facts }) {
  const node = {
    presence: 'managed',
    health: 'healthy',
    isInUse: false,
    isListed: false,
    ...facts,
  };
  return { nodeName, node, demand, attachment, hasRunningPod: false, ...facts };
}

function stepsOf(placements, rules = {}) {
  const steps = plan(placements, { isDirect: false, isShared: false, verifies: true, ...rules });
  return placements.map((placement) => steps.get(placement));
}

const wanted = { demand: 'wanted' };
const attached = { attachment: 'attached' };
const mounted = { ...attached, isListed: true, isInUse: true };

it.each([
  ['creates an attachment for a pod', wanted, 'attaching unlist create'],
  ['does not list a pending attachment', { ...wanted, attachment: 'pending' }, 'attaching unlist'],
  ['lists a confirmed one', { ...wanted, ...attached }, 'listing list'],
  [
    'unlists a terminating one',
    { ...wanted, ...mounted, attachment: 'terminating' },
    'detaching unlist',
  ],
  [
    'does not list one whose delete may yet land',
    { ...wanted, ...attached, mayYetVanish: true },
    'in-doubt unlist',
  ],
  ['attaches nothing for a pod that only may need it', { demand: 'kept' }, 'kept unlist'],
  ['keeps what such a pod has', { demand: 'kept', ...attached, isListed: true }, 'kept list'],
  ['unlists before it detaches', { ...attached, isListed: true }, 'unlisting release'],
  ['detaches what is unlisted and unmounted', attached, 'detaching unlist unmounted'],
  ['detaches a pending attachment', { attachment: 'pending' }, 'detaching unlist unmounted'],
  ['puts the entry back if it is in use after all', { ...attached, isInUse: true }, 'in-use list'],
  ['never forces a healthy node', { ...mounted, isOverdue: true }, 'in-use list'],
  ['does not force an unhealthy node early', { ...mounted, health: 'not-ready' }, 'in-use list'],
  [
    'forces it after the wait',
    { ...mounted, health: 'not-ready', isOverdue: true },
    'unlisting release-overdue',
  ],
  [
    'forces an out-of-service node at once',
    { ...attached, isInUse: true, health: 'out-of-service' },
    'detaching unlist out-of-service',
  ],
  [
    'leaves a wanted volume even there',
    { ...wanted, ...mounted, health: 'out-of-service' },
    'attached list',
  ],
  [
    'leaves an unmanaged node alone',
    { ...attached, isListed: true, presence: 'unmanaged' },
    'unmanaged',
  ],
])('%s', (_name, facts, expected) => {
  const [{ status, entry, create, detach }] = stepsOf([on('a', facts)]);
  expect([status, entry, create && 'create', detach].filter(Boolean).join(' ')).toBe(expected);
});

it.each([
  ['has a pending or failed attachment', { attachment: 'pending' }],
  ['has a terminating attachment', { attachment: 'terminating' }],
  ['may yet get an attachment', { mayYetAppear: true }],
  ["has someone else's attachment", { hasForeignAttachment: true }],
  ['lists it', { isListed: true }],
  ['is unmanaged and has it', { ...attached, presence: 'unmanaged' }],
  ['lost its attachment and still wants it', { ...wanted, isHolder: true }],
  ['lost its attachment and has it mounted', { isHolder: true, isInUse: true }],
  ['wants it for a running pod', { ...wanted, hasRunningPod: true }],
])('holds a volume back, unless it is shared, while another node %s', (_name, facts) => {
  const placements = [on('a', wanted), on('b', facts)];
  expect(stepsOf(placements)[0]).toMatchObject({ status: 'blocked' });
  expect(stepsOf(placements, { isShared: true })[0]).toMatchObject({ create: true });
});

it('lets an operator free a volume from a dead node by deleting its attachment', () => {
  const dead = on('b', { isHolder: true, isInUse: true, health: 'not-ready' });
  expect(stepsOf([on('a', wanted), dead])[0]).toMatchObject({ create: true });
});

it('lists a single-writer volume on one node even if it finds it attached to two', () => {
  const steps = stepsOf(['a', 'b'].map((name) => on(name, { ...wanted, ...attached })));
  expect(steps.map(({ entry }) => entry)).toEqual(['list', 'unlist']);
});

it('changes only the entries that it is asked to, and releases only what the node allows', () => {
  const entry = (name, devicePath = '') => ({ name, devicePath });
  const node = {
    metadata: { annotations: { [MANAGED_ANNOTATION]: 'true' } },
    status: {
      volumesAttached: [
        entry('foreign', '/dev/x'),
        ...['idle', 'busy', 'overdue', 'lost'].map((name) => entry(name)),
      ],
      volumesInUse: ['busy', 'overdue', 'lost'],
    },
  };
  const requests = new Map(
    Object.entries({
      idle: 'release',
      busy: 'release',
      overdue: 'release-overdue',
      lost: 'unlist',
      fresh: 'list',
    }),
  );
  expect(withRequests(node, requests)).toEqual([
    entry('foreign', '/dev/x'),
    entry('busy'),
    entry('fresh'),
  ]);
  const recovered = {
    ...node,
    status: { ...node.status, conditions: [{ type: 'Ready', status: 'True' }] },
  };
  expect(withRequests(recovered, requests)).toContainEqual(entry('overdue'));
  expect(withRequests({ ...node, metadata: {} }, requests)).toEqual(node.status.volumesAttached);
});
