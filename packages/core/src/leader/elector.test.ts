import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { ApiError } from '../client/errors.js';
import { createLogger } from '../telemetry/logger.js';
import { pause } from '../time/signals.js';
import { VirtualClock } from '../time/virtual-clock.js';
import { NetworkError } from '../transport/errors.js';
import { Elector } from './elector.js';
import { held, released, versionsLeftOn } from './lease-record.js';

const TIMING = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2000 };

/** A compare-and-swap register on virtual time. The real Lease is in the manager's tests. */
function world() {
  const clock = new VirtualClock();
  const shared = { lease: undefined, version: 0 };
  const store = (lease) =>
    (shared.lease = {
      ...lease,
      metadata: { ...lease.metadata, uid: 'u', resourceVersion: String(++shared.version) },
    });

  function candidate(identity, candidacy?) {
    const me = {
      terms: [],
      failure: undefined,
      stop: new AbortController(),
      link: { thereMs: 0, backMs: 0, lost: false },
    };
    const call = async (act) => {
      const { thereMs, backMs, lost, refusal } = me.link;
      await pause(clock, thereMs);
      if (refusal) throw refusal;
      const result = act();
      await pause(clock, backMs);
      if (lost) throw new Error('no answer');
      return result;
    };
    const lock = {
      get: () => call(() => shared.lease),
      put: (lease) =>
        call(() => {
          if (lease.metadata.resourceVersion !== shared.lease?.metadata.resourceVersion)
            throw new ApiError(409, { reason: 'Conflict' });
          return store(lease);
        }),
      watch: () => Promise.reject(new Error('forbidden')),
    };
    const elector = new Elector({
      lock,
      identity,
      ...TIMING,
      clock,
      logger: createLogger({ level: 'silent' }),
    });
    const stand = async () => {
      for (let term; (term = await elector.acquire(me.stop.signal, candidacy));) {
        me.terms.push(term);
        if (!term.signal.aborted)
          await new Promise((resolve) => term.signal.addEventListener('abort', resolve));
      }
    };
    stand().catch((error) => (me.failure = error));
    const mayWrite = () =>
      me.terms.some((term) => {
        try {
          term.fence();
          return true;
        } catch {
          return false;
        }
      });
    return Object.assign(me, { mayWrite });
  }
  const foreign = (renewTime, leaseDurationSeconds = 15) =>
    store({ metadata: {}, spec: { holderIdentity: 'go', leaseDurationSeconds, renewTime } });
  return { clock, shared, candidate, foreign };
}

it("waits out the holder's own duration from when it first saw the record, whatever time that bears", async () => {
  const { clock, candidate, foreign, shared } = world();
  foreign('1999-01-01T00:00:00.000000Z', 60);
  const me = candidate('me');
  await clock.advance(59_999);
  expect(me.mayWrite()).toBe(false);
  await clock.advance(1);
  expect(me.mayWrite()).toBe(true);
  expect(shared.lease.spec).toMatchObject({
    holderIdentity: 'me',
    leaseTransitions: 1,
    renewTime: expect.stringMatching(/\.\d{6}Z$/),
  });
});

it('refuses a write after a stall, before any timer has run', async () => {
  const { clock, candidate } = world();
  const me = candidate('me');
  await clock.advance(0);
  clock.stall(9999);
  expect(me.mayWrite()).toBe(true);
  clock.stall(1);
  expect(me.mayWrite()).toBe(false);
});

it('counts the deadline from when a renewal was sent, not answered', async () => {
  const { clock, candidate } = world();
  const me = candidate('me');
  await clock.advance(0);
  me.link = { backMs: 5000, thereMs: 0 };
  await clock.advance(6000);
  me.link = { thereMs: 1e9 };
  await clock.advance(5999);
  expect(me.mayWrite()).toBe(true);
  await clock.advance(1);
  expect(me.mayWrite()).toBe(false);
});

it.each([
  ['a refused connection', new NetworkError('cannot reach', { sent: false }), false],
  ["a load balancer's 503", new ApiError(503, {}), false],
  ['a 429', new ApiError(429, {}), true],
])(
  'keeps its term after %s, but writes nothing after an outage until it has renewed',
  async (_, refusal, writes) => {
    const { clock, candidate } = world();
    const me = candidate('me');
    await clock.advance(0);
    me.link = { thereMs: 0, backMs: 0, refusal };
    await clock.advance(2500);
    me.link = { thereMs: 0, backMs: 0 };
    await clock.advance(1499);
    expect(me.mayWrite()).toBe(writes);
    await clock.advance(1);
    expect([me.terms.length, me.mayWrite()]).toEqual([1, true]);
  },
);

it('makes a deleted Lease again, which a standby does not take for free', async () => {
  const { clock, candidate, shared } = world();
  const first = candidate('first');
  await clock.advance(500);
  const second = candidate('second');
  await clock.advance(1600);
  shared.lease = undefined;
  await clock.advance(30_000);
  expect([first.terms.length, first.mayWrite(), second.terms.length]).toEqual([1, true, 0]);
});

it('reports another program only once it is seen to renew', async () => {
  const { clock, candidate, foreign } = world();
  foreign('a');
  const me = candidate('me', {
    onForeignHolder: (holder) => {
      throw new Error(holder);
    },
  });
  await clock.advance(5000);
  expect(me.failure).toBeUndefined();
  foreign('b');
  await clock.advance(2000);
  expect(me.failure).toEqual(new Error('go'));
});

it('believes the versions on a Lease only if nobody has held it since they were noted', () => {
  const versions = new Map([['pods/v1', '7']]);
  const free = released(held(undefined, 'me', 15_000, 0), versions, 1000);
  const afterGo = { ...free, spec: { ...free.spec, renewTime: 'later' } };
  expect([free, afterGo, held(free, 'next', 15_000, 2000)].map(versionsLeftOn)).toEqual([
    versions,
    new Map(),
    new Map(),
  ]);
});

it.each([
  [{ leaseDurationMs: 10_000 }, 'longer than the renew deadline'],
  [{ retryPeriodMs: 9000 }, '1.2 times'],
  [{ retryPeriodMs: 0 }, 'above zero'],
])('refuses the timing %j', (timing, message) => {
  expect(() => new Elector({ ...TIMING, ...timing })).toThrow(message);
});

it('never lets two write at once under any delays, losses and stalls, and ends with one', async () => {
  const delay = fc.constantFrom(0, 0, 300, 4000, 12_000);
  const step = fc.record({
    who: fc.nat(2),
    link: fc.record({ thereMs: delay, backMs: delay, lost: fc.boolean() }),
    stallMs: fc.constantFrom(0, 0, 0, 20_000),
    release: fc.constantFrom(false, false, true),
    seconds: fc.nat(20),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
      const { clock, candidate } = world();
      const all = ['a', 'b', 'c'].map((identity) => candidate(identity));
      const writers = () => all.filter((one) => one.mayWrite() && !one.terms.at(-1).leaving).length;
      for (const { who, link, stallMs, release, seconds } of steps) {
        const term = all[who].terms.at(-1);
        all[who].link = link;
        if (release && term) void Object.assign(term, { leaving: true }).release(new Map());
        clock.stall(stallMs);
        for (let i = 0; i < seconds * 2; i++) {
          await clock.advance(500);
          expect(writers()).toBeLessThanOrEqual(1);
        }
      }
      for (const one of all) one.link = { thereMs: 0, backMs: 0 };
      await clock.advance(90_000);
      expect(writers()).toBe(1);
    }),
    { seed: 1, numRuns: 100 },
  );
});

it('ends each write before another leads, while the Lease is lengthened and while it shrinks back', async () => {
  for (let cutAtMs = 1000; cutAtMs < 360_000; cutAtMs += 7300) {
    const { clock, candidate, shared } = world();
    const me = candidate('me');
    await clock.advance(0);
    const other = candidate('other');
    const [{ writeWindow }] = me.terms;
    expect(writeWindow.timeoutMs()).toBe(12_500);
    writeWindow.onTimedOut(20_000);
    let lastEnd = 0;
    while (!other.mayWrite()) {
      if (me.mayWrite()) lastEnd = Math.max(lastEnd, clock.monotonic() + writeWindow.timeoutMs());
      if (clock.monotonic() > cutAtMs && me.link.thereMs === 0) {
        if (cutAtMs > 10_000 && cutAtMs < 300_000)
          expect(writeWindow.timeoutMs()).toBeGreaterThanOrEqual(34_000);
        if (cutAtMs > 330_000) expect(shared.lease.spec.leaseDurationSeconds).toBe(15);
        me.link = { thereMs: 1e9 };
      }
      await clock.advance(500);
    }
    expect(clock.monotonic() - lastEnd).toBeGreaterThanOrEqual(2500);
  }
});

it('keeps the Lease on a clean stop until a write that got no answer can no longer land', async () => {
  const { clock, candidate, shared } = world();
  const me = candidate('me');
  await clock.advance(0);
  me.stop.abort();
  me.terms[0].writeWindow.onUnanswered(12_000);
  void me.terms[0].release(new Map());
  await clock.advance(11_999);
  expect(shared.lease.spec.holderIdentity).toBe('me');
  await clock.advance(1);
  expect(shared.lease.spec.holderIdentity).toBe('');
});
