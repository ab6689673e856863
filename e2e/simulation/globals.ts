// Importing this takes over the process's time and chance, so it must come before every other import.
// The code under test then needs no injected clock, and cannot forget to use one.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers';
import promisedTimers from 'node:timers/promises';
import { uniformFloat32 } from 'pure-rand/distribution/uniformFloat32';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { Scheduler, type Task } from './scheduler.js';

const EPOCH_MS = Date.UTC(2030, 0, 1);

let scheduler = new Scheduler();
let generator = xoroshiro128plus(0);

/** Starts time and chance afresh. From here on they depend on nothing but the seed. */
export function reset(seed: number): Scheduler {
  generator = xoroshiro128plus(seed);
  // Neighbouring seeds begin alike.
  generator.jump();
  return (scheduler = new Scheduler());
}

class Timer {
  #task: Task;

  constructor(callback: () => void, delayMs: number, repeats = false) {
    const run = () => {
      if (repeats) this.#task = scheduler.after(delayMs, run);
      callback();
    };
    this.#task = scheduler.after(delayMs, run);
  }

  cancel(): void {
    this.#task.run = undefined;
  }

  unref(): this {
    return this;
  }
}

type Callback = (...values: unknown[]) => void;
const timeout =
  (repeats: boolean) =>
  (callback: Callback, delayMs = 1, ...values: unknown[]) =>
    new Timer(() => callback(...values), Math.max(1, delayMs), repeats);
const clear = (timer?: Timer) => timer?.cancel();
const virtualTimers = {
  setTimeout: timeout(false),
  setInterval: timeout(true),
  setImmediate: (callback: Callback, ...values: unknown[]) =>
    new Timer(() => callback(...values), 0),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

function sleep(delayMs: number, value?: unknown, { signal }: { signal?: AbortSignal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    scheduler.after(delayMs, () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
  });
}

const now = () => EPOCH_MS + Math.floor(scheduler.nowMs) + (scheduler.current.skewMs ?? 0);
const random = () => uniformFloat32(generator);
const randomInt = (first: number, second?: number) =>
  second === undefined
    ? Math.floor(random() * first)
    : first + Math.floor(random() * (second - first));
const randomBytes = (length: number) => Buffer.from(Array.from({ length }, () => randomInt(256)));
const randomUUID = () =>
  randomBytes(16)
    .toString('hex')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

class VirtualDate extends Date {
  static override now = now;

  constructor(...values: unknown[]) {
    super(...((values.length > 0 ? values : [now()]) as [number]));
  }
}

/** When the collector runs is chance too. */
class StrongRef {
  constructor(private readonly target: object) {}

  deref(): object {
    return this.target;
  }
}

Object.assign(globalThis, virtualTimers, { Date: VirtualDate, WeakRef: StrongRef });
Object.assign(timers, virtualTimers);
Object.assign(promisedTimers, {
  setTimeout: sleep,
  setImmediate: (value?: unknown) => sleep(0, value),
});
Object.assign(performance, { now: () => scheduler.nowMs });
Object.assign(Math, { random });
Object.assign(crypto, { randomInt, randomBytes, randomUUID });
syncBuiltinESMExports();
