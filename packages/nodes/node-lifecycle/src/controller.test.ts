import { describe, expect, it } from '@jest/globals';
import { Events, Leases, Nodes } from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { useStage } from './stage.fixture.js';

const stageWith = useStage();
const WRITES = { verb: ['patch', 'update', 'delete'], resource: ['nodes', 'pods'] };
const LEASE_LISTS = { verb: 'list', resource: 'leases' };
const LEASE_WATCH = { verb: 'watch', resource: 'leases' };
const NODE_WATCH = { verb: 'watch', resource: 'nodes' };
const is = (read, expected) => eventually(async () => expect(await read()).toEqual(expected));
const warned = ({ client }, name) =>
  eventually(async () => {
    const fieldSelector = `involvedObject.name=${name},reason=FailedUpdate`;
    return (await client.list(Events, { fieldSelector })).items.length > 0;
  });

describe('heartbeats', () => {
  it('cost no request, whether they come by Lease or by status', async () => {
    const s = await stageWith(['a1', 'a2']);
    await s.start();
    const before = [WRITES, LEASE_LISTS].map((match) => s.proxy.matching(match).length);
    s.living.delete('a2');
    for (let round = 0; round < 6; round++) {
      await s.pass(20);
      await s.report('a2', 'True');
    }
    expect([WRITES, LEASE_LISTS].map((match) => s.proxy.matching(match).length)).toEqual(before);
  });

  it('end in Unknown after the grace period, though the node and its Lease keep being written to', async () => {
    const s = await stageWith(['a1', 'a2']);
    await s.start();
    s.living.delete('a2');
    const touch = (round) => ({ metadata: { annotations: { round: `${round}` } } });
    for (let round = 0; round < 5; round++) {
      await s.client.patch(Leases, { namespace: 'kube-node-lease', name: 'a2' }, touch(round));
      await s.pass(10);
    }
    expect(await s.unknown()).toEqual([]);
    const stalled = s.proxy.inject({ verb: 'patch', subresource: 'status' }, { type: 'stall' });
    await s.pass(10, { waits: false });
    await eventually(() => stalled.hits === 1);
    await s.client.patch(Nodes, { name: 'a2' }, touch('last'));
    stalled();
    await is(s.unknown, ['a2']);
    expect(stalled.hits).toBe(1);
  });

  it('are awaited for the start-up grace period from a node that has never reported', async () => {
    const s = await stageWith(['a1'], { startupGracePeriodMs: 90_000 });
    await s.client.create(Nodes, { metadata: { name: 'new' } });
    await s.start();
    await s.pass(90);
    expect(await s.unknown()).toEqual([]);
    await s.pass(10);
    await is(s.unknown, ['new']);
  });
});

describe("our own deafness is not a node's death", () => {
  it('a stalled watch of Leases costs no living node, and hides no dead one', async () => {
    const s = await stageWith(['a1', 'a2', 'a3']);
    await s.start();
    s.proxy.inject(LEASE_WATCH, { type: 'hold' });
    s.living.delete('a3');
    await s.pass(150);
    await is(s.unknown, ['a3']);
  });

  it('a stalled watch of nodes does not cost one that reports only by status', async () => {
    const s = await stageWith(['a1', 'a2']);
    await s.start({ catchUpMs: 200 });
    s.proxy.inject(NODE_WATCH, { type: 'hold' });
    s.living.delete('a2');
    for (let round = 0; round < 5; round++) {
      await s.pass(20);
      await s.report('a2', 'True');
    }
    expect(s.proxy.matching({ ...WRITES, name: 'a2', subresource: 'status' }).at(-1).code).toBe(
      422,
    );
    expect(await s.taintsOf('a2')).toEqual([]);
  });

  it.each([
    ['a new leader', async (s) => (await s.stop(), s.start())],
    [
      'a process that was frozen',
      async (s) => (s.clock.stall(600_000), await s.clock.advance(0), s.idle()),
    ],
  ])('%s gives a whole grace period', async (_name, interrupt) => {
    const s = await stageWith(['a1', 'a2']);
    await s.start();
    s.living.delete('a2');
    await s.pass(40);
    await interrupt(s);
    await s.pass(50);
    expect(await s.unknown()).toEqual([]);
    await s.pass(10);
    await is(s.unknown, ['a2']);
  });

  it.each([
    ['hangs', { type: 'stall' }],
    ['is refused', { type: 'refuse', code: 500 }],
  ])(
    'while the live read %s no node is marked, and afterwards each has its grace',
    async (_name, fault) => {
      const s = await stageWith(['a1', 'a2']);
      await s.start();
      const outage = s.proxy.inject(LEASE_LISTS, fault);
      s.living.clear();
      await s.pass(30, { waits: false });
      await eventually(() => outage.hits > 0);
      await s.pass(120, { waits: false });
      expect(s.logs()).toContain('Cannot hear the nodes');
      outage();
      await eventually(async () => {
        await s.idle();
        if (!s.logs().includes('Hearing the nodes again')) await s.pass(10);
        return s.logs().includes('Hearing the nodes again');
      });
      s.living.add('a1');
      await s.pass(40);
      expect(await s.unknown()).toEqual([]);
      await s.pass(30);
      await is(s.unknown, ['a2']);
    },
  );

  it('nodes that are cut off together are not emptied, not even the first to be missed', async () => {
    const s = await stageWith(['a1', 'a2', 'b1', 'control']);
    const labels = { 'node.kubernetes.io/exclude-disruption': '' };
    await s.client.patch(Nodes, { name: 'control' }, { metadata: { labels } });
    await s.start();
    for (const name of ['a1', 'a2', 'b1']) {
      s.living.delete(name);
      await s.pass(10);
    }
    for (let round = 0; round < 8; round++) {
      await s.pass(10);
      expect(await s.tainted()).toEqual([]);
    }
    expect(await s.unknown()).toEqual(['a1', 'a2', 'b1']);
    await eventually(() => s.notes('a1').includes('no zone has a ready node'));
  });
});

describe('NoExecute taints', () => {
  const zone = (letter, size) => Array.from({ length: size }, (_, i) => `${letter}${i + 1}`);
  const countsIn = async (s, ...letters) => {
    const tainted = await s.tainted();
    return letters.map((letter) => tainted.filter((name) => name[0] === letter).length);
  };

  it("come at each zone's own rate", async () => {
    const nodes = [zone('n', 6), zone('s', 4), zone('l', 5), zone('f', 3)].flat();
    const rates = { evictionRate: 0.05, secondaryEvictionRate: 0.025, largeZoneSize: 4 };
    const s = await stageWith(nodes, { ...rates, monitorGracePeriodMs: 3_600_000 });
    s.living.clear();
    await s.start();
    // A normal zone, a small and a large one in partial disruption, and one in full disruption.
    await s.fail(...['n', 's', 'l', 'f'].flatMap((letter) => zone(letter, 3)));
    const counts = [];
    for (let round = 0; round < 5; round++) {
      await s.pass(10);
      counts.push((await countsIn(s, 'n', 's', 'l', 'f')).join(''));
    }
    expect(counts).toEqual(['1011', '1011', '2012', '2012', '3023']);
    expect(s.notes('s1')).toContain("3 of its zone's 4 nodes are not ready (PartialDisruption)");
    const metrics = await s.registry.metrics();
    expect(metrics).toContain('node_collector_evictions_total{zone=":\0:l"} 2');
    expect(metrics).toContain('node_collector_zone_health{zone=":\0:s"} 25');
  });

  it('are taken back when the last ready node fails, and return with it', async () => {
    const s = await stageWith(['a1', 'b1']);
    await s.start();
    await s.fail('a1');
    await s.pass(10);
    expect(await s.tainted()).toEqual(['a1']);
    await s.fail('b1');
    await s.pass(10);
    await is(s.tainted, []);
    await s.report('b1', 'True');
    await is(() => s.taintsOf('b1'), []);
    await s.pass(10);
    await is(s.tainted, ['a1']);
  });

  it('do not wait behind a node that cannot be written', async () => {
    const s = await stageWith(['a1', 'a2', 'b1']);
    await s.start();
    await s.fail('a1');
    const refusal = s.proxy.inject({ verb: 'patch', name: 'a1' }, { type: 'refuse', code: 403 });
    await s.pass(10);
    await s.fail('a2');
    await s.pass(10);
    await s.pass(10);
    expect(await s.tainted()).toEqual(['a2']);
    await warned(s, 'a1');
    refusal();
    await s.pass(20);
    await is(s.tainted, ['a1', 'a2']);
  });

  it('are not given to a node that has recovered behind a lagging cache', async () => {
    const s = await stageWith(['a1', 'b1']);
    await s.start({ catchUpMs: 200 });
    await s.fail('a1');
    s.proxy.inject(NODE_WATCH, { type: 'hold' });
    await s.report('a1', 'True');
    await s.pass(10);
    await is(() => s.taintsOf('a1'), []);
    expect(await s.registry.metrics()).toContain('node_collector_evictions_total{zone=":\0:a"} 0');
  });
});

it.each([
  ['the first taint', [], true, ['node.kubernetes.io/unschedulable:NoSchedule']],
  ['a removal', [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }], false, []],
])(
  "another's taint survives %s that was decided without it",
  async (_name, ours, unschedulable, left) => {
    const s = await stageWith(['a1']);
    const patch = (spec) => s.client.patch(Nodes, { name: 'a1' }, { spec });
    await patch({ unschedulable: !unschedulable, taints: ours });
    await s.start();
    const stalled = s.proxy.inject({ verb: 'patch', resource: 'nodes' }, { type: 'stall' });
    await patch({ unschedulable });
    await eventually(() => stalled.hits === 1);
    await patch({ taints: [{ key: 'a-theirs', effect: 'NoSchedule' }, ...ours] });
    stalled();
    await eventually(async () => {
      await s.clock.advance(100);
      expect(await s.taintsOf('a1')).toEqual(['a-theirs:NoSchedule', ...left]);
    });
  },
);

describe('pods', () => {
  it('stay ready on a node that reports NotReady, until it turns Unknown', async () => {
    const s = await stageWith(['a1', 'a2']);
    const readiness = await s.pod('web', 'a2');
    await s.start();
    await s.fail('a2');
    await s.pass(10);
    expect(await readiness()).toBe('True');
    s.living.delete('a2');
    await s.pass(70);
    await is(readiness, 'False');
  });

  it('that the last manager left ready on an Unknown node are marked, around one that is refused', async () => {
    const s = await stageWith(['a1', 'a2']);
    const [refused, other] = [await s.pod('refused', 'a2'), await s.pod('other', 'a2')];
    s.living.delete('a2');
    await s.report('a2', 'Unknown');
    const refusal = s.proxy.inject(
      { verb: 'patch', name: 'refused' },
      { type: 'refuse', code: 403 },
    );
    await s.start();
    await is(other, 'False');
    await warned(s, 'refused');
    refusal();
    await s.pass(10);
    await is(refused, 'False');
  });

  it.each([
    ['renews its Lease again', async (s) => (await s.pass(10), s.living.add('a2'), s.pass(30))],
    [
      'is ready behind a lagging cache',
      (s) => (s.proxy.inject(NODE_WATCH, { type: 'hold' }), s.report('a2', 'True')),
    ],
  ])('are left to a kubelet that %s', async (name, comeBack) => {
    const s = await stageWith(['a1', 'a2']);
    s.living.delete('a2');
    await s.report('a2', 'Unknown');
    await s.start();
    await comeBack(s);
    const readiness = await s.pod('web', 'a2');
    await consistently(async () => (await readiness()) === 'True');
    if (name.startsWith('renews'))
      await eventually(() => s.notes('a2').includes('its kubelet says which pods are ready'));
  });
});

it('a dry run reports taints and labels, and takes no node for dead', async () => {
  const s = await stageWith(['a1', 'a2']);
  await s.report('a2', 'False');
  await s.client.patch(
    Nodes,
    { name: 'a1' },
    { metadata: { labels: { 'kubernetes.io/os': 'linux' } } },
  );
  const planned = [];
  await s.start({ dryRun: (write) => planned.push(write) });
  const text = JSON.stringify(planned.map(({ body }) => body));
  expect(text.match(/NoSchedule|NoExecute|Unknown|beta/g).sort()).toEqual([
    'NoExecute',
    'NoSchedule',
    'beta',
  ]);
  expect(await s.taintsOf('a2')).toEqual([]);
});
