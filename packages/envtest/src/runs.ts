import {
  describeExplanation,
  messageOf,
  parseKey,
  printable,
  type KeyedExplanation,
  type ManagerOptions,
} from '@kcm/core';
import type { Running } from './run.js';

const MOST_DECISIONS = 8;
/** What simulated nodes, storage and metrics sign their requests with. */
const SIMULATORS_AGENT = 'envtest';

/** What a failed wait was about. */
export interface Subject {
  readonly namespace?: string;
  /** The object and its owners. */
  readonly objects?: readonly { readonly kind: string; readonly name: string }[];
}

/** The managers that run against one cluster, and what they have to say when a wait fails. */
export class Runs {
  /** Asks the process that shares the cluster about its own. */
  elsewhere?: (subject: Subject) => Promise<string[]>;
  readonly #all = new Map<Running, { readonly isBackground: boolean }>();

  add(running: Running, { userAgent }: ManagerOptions): void {
    for (const old of this.#all.keys()) if (isStopped(old)) this.#all.delete(old);
    this.#all.set(running, { isBackground: userAgent === SIMULATORS_AGENT });
  }

  /** Its controllers are not what is being tested, so most of their decisions are left out. */
  markAsBackground(running: Running): void {
    this.#all.set(running, { isBackground: true });
  }

  async describe(subject: Subject): Promise<string> {
    const others = await this.elsewhere?.(subject).catch((error: unknown) => [
      `Cannot ask the process that shares the cluster: ${messageOf(error)}`,
    ]);
    return [...this.lines(subject), ...(others ?? [])].map(printable).join('\n');
  }

  lines(subject: Subject): string[] {
    const now = Date.now();
    const decisions = [...this.#all]
      .flatMap(([{ manager }, { isBackground }]) =>
        relevant(manager.explainAll(), subject, isBackground),
      )
      .sort((a, b) => rank(b, subject) - rank(a, subject));
    const problems = [...this.#all.keys()]
      .filter((running) => !isStopped(running))
      .flatMap(({ manager }) => manager.status().problems);
    const more = decisions.length - MOST_DECISIONS;
    return [
      ...decisions
        .slice(0, MOST_DECISIONS)
        .flatMap((one) => [`${one.kind ?? 'Key'} ${one.key}`, ...describeExplanation(one, now)]),
      ...(more > 0 ? [`There are ${more} more decisions.`] : []),
      ...problems.map(({ source, message }) => `There is a problem with ${source}: ${message}`),
    ];
  }
}

function isStopped({ manager }: Running): boolean {
  return manager.status().role === 'stopped';
}

/**
 * What concerns the object, what fails near it, and each controller's latest. A test often waits
 * for a child that does not exist, and then nothing names the object whose reconcile should make it.
 */
function relevant(
  all: readonly KeyedExplanation[],
  subject: Subject,
  isBackground: boolean,
): KeyedExplanation[] {
  const near = all
    .filter(({ key }) => {
      const { namespace } = parseKey(key);
      return !namespace || !subject.namespace || namespace === subject.namespace;
    })
    // A first reconcile that is still under way has no time, and is the latest.
    .sort((a, b) => (b.decidedAt ?? Number.MAX_VALUE) - (a.decidedAt ?? Number.MAX_VALUE));
  const isLatest = (one: KeyedExplanation): boolean =>
    near.find(({ controller }) => controller === one.controller) === one;
  return near.filter((one) => rank(one, subject) > 0 || (!isBackground && isLatest(one)));
}

function rank({ kind, key, error }: KeyedExplanation, { objects = [] }: Subject): number {
  const { name } = parseKey(key);
  if (objects.some((one) => one.kind === kind && one.name === name)) return 2;
  return error === undefined ? 0 : 1;
}
