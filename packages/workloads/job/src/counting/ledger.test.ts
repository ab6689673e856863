import { expect, it } from '@jest/globals';
import { endOfJob } from '@kcm/core';
import fc from 'fast-check';
import { indexedJob, job, NOW, pod } from '../objects.fixture.js';
import { podFor } from '../pods/draft.js';
import { planFor } from '../pods/plan.js';
import { ledgerOf } from './ledger.js';
import { statusOf } from './status.js';
import { tallyOf } from './tally.js';
import { verdictOn } from './verdict.js';

/** A Job and its open pods, under a manager that remembers nothing and may die after any write. */
class World {
  pods = new Set();
  ended = { Succeeded: 0, Failed: 0 };
  #made = 0;

  constructor(subject) {
    this.job = subject;
  }

  end(phase, count) {
    for (const one of [...this.pods]
      .filter(({ status }) => status.phase === 'Running')
      .slice(0, count)) {
      one.status = { phase };
      this.ended[phase]++;
    }
  }

  reconcile(writesLeft = Infinity) {
    const tally = tallyOf(this.job, [...this.pods]);
    const verdict = verdictOn(this.job, tally, NOW);
    const ledger = ledgerOf(this.job, tally, verdict);
    const plan = verdict
      ? {}
      : planFor(this.job, tally, { streak: { retryAt: 0 }, now: NOW + 1e7 });
    expect(plan.delete).toBeUndefined();
    const created = (plan.create ?? []).map((index) => {
      const draft = podFor(this.job, index, tally.lastAttempts.get(index));
      const { annotations, ownerReferences } = draft.metadata;
      return pod(`pod-${this.#made++}`, 'Running', { annotations, metadata: { ownerReferences } });
    });
    const status = statusOf(this.job, { tally, ledger, verdict, created, now: NOW });
    const writes = [
      ...created.map((one) => () => this.pods.add(one)),
      () => (this.job = { ...this.job, status }),
      ...ledger.releasable.map((one) => () => this.pods.delete(one)),
    ];
    for (const write of writes.slice(0, writesLeft)) write();
  }

  finish(phase) {
    for (let rounds = 0; !endOfJob(this.job); rounds++) {
      expect(rounds).toBeLessThan(1000);
      this.end(phase, Infinity);
      this.reconcile();
    }
    return this.job.status;
  }
}

const steps = fc.array(fc.tuple(fc.constantFrom('Succeeded', 'Failed'), fc.nat(2), fc.nat(6)), {
  maxLength: 30,
  size: 'max',
});

function play(subject, script) {
  const world = new World(subject);
  for (const [phase, count, writes] of script) {
    world.end(phase, count);
    if (!endOfJob(world.job)) world.reconcile(writes);
  }
  return world;
}

it.each(['NonIndexed', 'Indexed'])(
  'counts each pod of a %s Job once, wherever the manager dies',
  (completionMode) => {
    fc.assert(
      fc.property(steps, (script) => {
        const world = play(
          job({ completionMode, completions: 7, parallelism: 3, backoffLimit: 1000 }),
          script,
        );
        const { succeeded, failed = 0 } = world.finish('Succeeded');
        expect([succeeded, world.ended.Succeeded, failed, world.pods.size]).toEqual([
          7,
          7,
          world.ended.Failed,
          0,
        ]);
      }),
      { seed: 15 },
    );
  },
);

it('gives each index exactly its tries, wherever the manager dies', () => {
  fc.assert(
    fc.property(steps, (script) => {
      const subject = indexedJob(4, {
        parallelism: 2,
        backoffLimitPerIndex: 2,
        backoffLimit: 1000,
      });
      const world = play(
        subject,
        script.map(([, ...rest]) => ['Failed', ...rest]),
      );
      expect(world.finish('Failed')).toMatchObject({ failed: 12, failedIndexes: '0-3' });
    }),
    { seed: 15 },
  );
});

it('does not fail the index of a pod that the failing Job has stopped', () => {
  const status = { failedIndexes: '0', uncountedTerminatedPods: { failed: ['stopped'] } };
  const subject = indexedJob(2, { backoffLimitPerIndex: 0 }, status);
  const { failedIndexes } = tallyOf(subject, [pod('stopped', 'Failed', { index: 1 })]);
  expect(failedIndexes.toString()).toBe('0');
});

it('records at most 500 pods at a time', () => {
  const subject = job({ completions: 600 });
  const pods = Array.from({ length: 600 }, (_, i) => pod(`${i}`, 'Succeeded'));
  const { counts, releasable } = ledgerOf(subject, tallyOf(subject, pods), undefined);
  expect([counts.uncountedTerminatedPods.succeeded.length, releasable.length]).toEqual([500, 500]);
});

it('takes 100,000 indexes with a status that stays small', () => {
  const world = new World(indexedJob(100_000, { parallelism: 400 }));
  expect(world.finish('Succeeded')).toMatchObject({
    succeeded: 100_000,
    completedIndexes: '0-99999',
  });
});
