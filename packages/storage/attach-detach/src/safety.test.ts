import { expect, it } from '@jest/globals';
import { ApiError } from '@kcm/core';
import fc from 'fast-check';
import { Kind, SteppedTerm, WAIT_MS } from './model.fixture.js';
import { MANAGED_ANNOTATION } from './nodes/node-state.js';

const RUNS = 300;
const NODES = ['a', 'b', 'c'];
const DISKS = {
  CSI: {
    volume: 'kubernetes.io/csi/d.io^disk',
    source: { csi: { driver: 'd.io', volumeHandle: 'disk' } },
  },
  'Fibre Channel': { volume: 'kubernetes.io/fc/[disk]', source: { fc: { wwids: ['disk'] } } },
};

/** Three nodes that compete for one single-writer disk, and what is really mounted where. */
class Model {
  kinds = Object.fromEntries(
    ['pods', 'nodes', 'attachments', 'claims', 'persistentVolumes', 'drivers', 'csiNodes'].map(
      (name) => [name, new Kind()],
    ),
  );
  nowMs = 0;
  mounted = new Set();
  /** Whether each node was healthy when the controller last read it. */
  seenHealthy = new Map();
  late = [];
  violations = [];

  constructor({ volume, source }, tally) {
    Object.assign(this, { volume, isCsi: 'csi' in source, tally });
    const claim = this.kinds.claims.put('data', {
      spec: { volumeName: 'pv' },
      status: { phase: 'Bound' },
    });
    const spec = { ...source, accessModes: ['ReadWriteOnce'], claimRef: claim.metadata };
    this.kinds.persistentVolumes.put('pv', { spec });
    for (const name of NODES) this.setHealth(name, 'healthy');
    this.term = new SteppedTerm(this);
  }

  node = (name) => this.kinds.nodes.stored.get(name);
  hasPod = (name) => this.kinds.pods.stored.has(name);
  isListed = (name) => !!this.node(name)?.status.volumesAttached?.length;
  isHealthy = (name) =>
    this.node(name)?.status.conditions[0].status === 'True' && !this.node(name).spec.taints;
  attachments = () => [...this.kinds.attachments.stored.values()];

  setStatus(name, status) {
    const node = this.node(name);
    return this.kinds.nodes.put(name, { ...node, status: { ...node.status, ...status } });
  }

  setHealth(name, health) {
    if (health === 'deleted') {
      // The only record of a LUN goes with its node, so there the machine has to be off.
      if (!this.isCsi) this.mounted.delete(name);
      if (this.node(name)) this.kinds.nodes.put(name, undefined);
      return;
    }
    const { status = { volumesInUse: this.mounted.has(name) ? [this.volume] : [] } } =
      this.node(name) ?? {};
    this.kinds.nodes.put(name, {
      metadata: { annotations: { [MANAGED_ANNOTATION]: 'true' } },
      spec: health === 'tainted' ? { taints: [{ key: 'node.kubernetes.io/out-of-service' }] } : {},
      status: {
        ...status,
        conditions: [{ type: 'Ready', status: health === 'down' ? 'Unknown' : 'True' }],
      },
    });
  }

  setPod(name, exists) {
    if (exists === this.hasPod(name)) return;
    const volumes = [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }];
    this.kinds.pods.put(name, exists ? { spec: { nodeName: name, volumes } } : undefined);
  }

  /** Kubelet's next step. It trusts the node's entry alone. Returns whether there was one. */
  kubelet(name) {
    if (!this.isHealthy(name)) return false;
    const [isNeeded, isMounted] = [this.hasPod(name), this.mounted.has(name)];
    const isReported = this.node(name).status.volumesInUse.length > 0;
    if (isMounted) return !isNeeded && this.mounted.delete(name);
    if (isNeeded !== isReported)
      return this.setStatus(name, { volumesInUse: isNeeded ? [this.volume] : [] });
    return isNeeded && this.isListed(name) && this.mounted.add(name) && ++this.tally.mounts;
  }

  attacher(fails) {
    const next = this.attachments().find(
      (one) => one.metadata.deletionTimestamp ?? !one.status?.attached,
    );
    if (!next) return false;
    const { name, deletionTimestamp } = next.metadata;
    const error = { [deletionTimestamp ? 'detachError' : 'attachError']: { message: 'no' } };
    const done = deletionTimestamp ? undefined : { ...next, status: { attached: true } };
    this.kinds.attachments.put(
      name,
      fails ? { ...next, status: { ...next.status, ...error } } : done,
    );
    return true;
  }

  takeAway(name, isForced) {
    if (this.mounted.delete(name) && !isForced)
      this.violations.push(`detached from healthy ${name} while mounted`);
    this.tally.detaches++;
  }

  /** What the apiserver does for a request, whenever it gets to it. */
  prepare(verb, object, changes, options) {
    const { attachments } = this.kinds;
    const name = object.name ?? object.metadata.name;
    const stored = () => attachments.stored.get(name);
    // No protocol can stop a node from recovering between the last read and the delete.
    const isForced = this.seenHealthy.get(object.spec?.nodeName) === false;
    const list = (entries) => {
      if (!this.isCsi && this.isListed(name) && !entries)
        this.takeAway(name, !this.isHealthy(name));
      return this.setStatus(name, { volumesAttached: entries ?? undefined });
    };
    return {
      get: () => {
        if (!NODES.includes(name)) return stored();
        this.seenHealthy.set(name, this.isHealthy(name));
        return this.node(name);
      },
      create: () => {
        if (stored()) throw new ApiError(409, { reason: 'AlreadyExists' });
        return attachments.put(name, object);
      },
      delete: () => {
        if (stored()?.metadata.uid !== object.metadata.uid || stored().metadata.deletionTimestamp)
          return;
        this.takeAway(object.spec.nodeName, isForced);
        attachments.put(name, { ...stored(), metadata: { deletionTimestamp: 'now' } });
      },
      patch: () => {
        const version = this.node(name)?.metadata.resourceVersion;
        if (!version || (options.ifUnchanged && version !== object.metadata.resourceVersion))
          throw new ApiError(409, { reason: 'Conflict' });
        return list(changes.status.volumesAttached);
      },
      jsonPatch: () => {
        const text = (value) => JSON.stringify(value?.length === 0 ? undefined : value);
        const holds = ({ path, value }) => {
          const keys = Array.isArray(path) ? path : path.split('/').slice(1);
          return text(keys.reduce((part, key) => part?.[key], this.node(name))) === text(value);
        };
        const isSame = this.node(name)?.metadata.uid === object.metadata.uid;
        if (!isSame || !changes.slice(0, -1).every(holds))
          throw new ApiError(409, { reason: 'Conflict' });
        return list(changes.at(-1).value);
      },
    }[verb];
  }

  landLate(count = Infinity) {
    for (const carryOut of this.late.splice(0, count)) {
      try {
        carryOut();
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
      }
    }
  }

  /** One step of whatever can move, chosen by `choice`. Returns whether anything could. */
  async step(choice, outcome = 'answered') {
    const { term } = this;
    const moves = [
      ...term.runnable.map((key) => () => term.run(key)),
      ...term.requests.map(
        (_, i) => async () => this.late.push(...[(await term.serve(i, outcome)) ?? []].flat()),
      ),
      ...Object.values(this.kinds).flatMap((kind) =>
        kind.backlog.length > 0 ? [() => kind.deliver()] : [],
      ),
    ];
    await moves[choice % moves.length]?.();
    this.check();
    return moves.length > 0;
  }

  async settle() {
    for (
      let steps = 0;
      (await this.step(0)) || this.attacher() || NODES.some((name) => this.kubelet(name));
      steps++
    ) {
      if (steps > 500) throw new Error('it never settles');
    }
  }

  /** A request is not on its way for minutes. */
  wait(durationMs) {
    this.landLate();
    this.nowMs += durationMs;
  }

  /** Nor for as long as a hand-over takes. */
  restart(outcome) {
    const { requests } = this.term;
    for (const { verb, args } of outcome === 'lost' ? requests : [])
      this.late.push(this.prepare(verb, ...args));
    this.landLate();
    this.term = new SteppedTerm(this);
  }

  check() {
    const listed = NODES.filter(this.isListed);
    const holders = new Set([
      ...this.attachments().map(({ spec }) => spec.nodeName),
      ...listed,
      ...this.mounted,
    ]);
    if (holders.size > 1) this.violations.push(`on two nodes: ${[...holders]}`);
    const isConfirmed = this.attachments().some(
      ({ metadata, status }) => status?.attached && !metadata.deletionTimestamp,
    );
    if (this.isCsi && listed.length > 0 && !isConfirmed)
      this.violations.push('listed but not attached');
    if (this.violations.length > 0) throw new Error(this.violations.join('\n'));
  }
}

const node = fc.constantFrom(...NODES);
const outcome = fc.constantFrom(
  'answered',
  'answered',
  'answered',
  'answered',
  'refused',
  'lost',
  'late',
  'late',
);
const move = (weight, method, ...args) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(method), ...args),
});
const moves = fc.array(
  fc.oneof(
    move(50, 'step', fc.nat(11), outcome),
    move(6, 'setPod', node, fc.constantFrom(true, false, false)),
    move(3, 'setPod', fc.constant('a'), fc.boolean()),
    move(12, 'kubelet', fc.constantFrom('a', ...NODES)),
    move(6, 'attacher', fc.constantFrom(false, false, true)),
    move(
      2,
      'setHealth',
      node,
      fc.constantFrom('healthy', 'healthy', 'healthy', 'down', 'tainted', 'deleted'),
    ),
    move(1, 'landLate', fc.constant(1)),
    move(1, 'wait', fc.constantFrom(1000, WAIT_MS)),
    move(1, 'restart', fc.constantFrom('lost', 'refused')),
    move(1, 'settle'),
  ),
  { minLength: 300, maxLength: 400 },
);

it.each(Object.keys(DISKS))(
  'never has a single-writer %s disk on two nodes, never takes it from a healthy node that has it mounted, and ends with it where it is wanted',
  async (kind) => {
    const tally = { mounts: 0, detaches: 0, forced: 0 };
    const property = fc.asyncProperty(fc.noBias(moves), async (sequence) => {
      const model = new Model(DISKS[kind], tally);
      for (const [method, ...args] of sequence) {
        await model[method](...args);
        model.check();
      }
      for (const name of NODES) model.setHealth(name, 'healthy');
      await model.settle();
      // A write stays uncertain for longer if it lands at the last moment.
      for (const durationMs of [60_000, 60_000]) {
        model.wait(durationMs);
        await model.settle();
      }
      const wanted = NODES.filter(model.hasPod);
      expect(model.mounted.size).toBe(Math.min(1, wanted.length));
      expect(NODES.filter(model.isListed)).toEqual([...model.mounted]);
      expect(model.attachments()).toHaveLength(model.isCsi ? model.mounted.size : 0);
    });
    await fc.assert(property, { seed: 5, numRuns: RUNS, endOnFailure: true });
    // The runs must reach the states that matter.
    expect(tally.mounts).toBeGreaterThan(RUNS);
    expect(tally.detaches).toBeGreaterThan(RUNS);
    expect(tally.forced).toBeGreaterThan(RUNS / 50);
  },
);
