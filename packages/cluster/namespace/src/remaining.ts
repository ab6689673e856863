import { loggable, type Discovery, type KubeObject, type Pass, type Term } from '@kcm/core';
import { ContentDeleter } from './content-deleter.js';
import type { KindContent } from './kind-content.js';
import { kindsAfterPods, POD_KIND, type Kind } from './kinds.js';

const DISCOVERY_AGE_MS = 2000;
/** One pass in this many waits longer, so that a slow kind is emptied too. */
const PATIENT_EVERY = 10;
/** A kind that was found empty longer ago than this is listed again before the namespace goes. */
const EVIDENCE_AGE_MS = 10_000;

/** What stands between a namespace and its end. */
export interface Remaining {
  /** The kinds that hold something, or may. */
  readonly contents: readonly KindContent[];
  /** Whether other kinds were left alone because pods remain. */
  readonly waitsForPods: boolean;
  /** Group versions whose kinds are unknown. */
  readonly undiscovered: Discovery['failed'];
  /** Why there was no discovery at all. */
  readonly discoveryError?: string;
}

/** What is known of one deletion. Times are monotonic. */
export interface Progress {
  readyAt?: number;
  polls: number;
  /** When each kind was last found empty. */
  readonly emptyAt: Map<string, number>;
}

interface Context extends Pass, Pick<Term, 'clock' | 'discovery'> {
  readonly memory: Progress;
  readonly options: { readonly syncPeriod: number; readonly skipApiGroups: readonly string[] };
}

export function isNothingLeft({ contents, undiscovered, discoveryError }: Remaining): boolean {
  return contents.length === 0 && undiscovered.length === 0 && discoveryError === undefined;
}

/**
 * Deletes whatever can be reached, in the kinds that have not been found empty within `trustMs`.
 * Pods go first, so that the policies that confine them outlive them.
 */
export async function deleteContent(
  namespace: KubeObject,
  context: Context,
  trustMs = context.options.syncPeriod || Infinity,
): Promise<Remaining> {
  const { api, clock, memory, options } = context;
  const { emptyAt, polls, readyAt = 0 } = memory;
  const deleter = new ContentDeleter(namespace, api, (polls + 1) % PATIENT_EVERY === 0);
  const startedAt = clock.monotonic();
  const blocks = ({ group }: { group: string }): boolean => !options.skipApiGroups.includes(group);
  const empty = async (kinds: readonly Kind[]): Promise<KindContent[]> => {
    const due = kinds.filter(({ id }) => startedAt - (emptyAt.get(id) ?? -Infinity) >= trustMs);
    const begunAt = clock.monotonic();
    for (const { id } of due) emptyAt.delete(id);
    const found = await deleter.empty(due);
    for (const { kind, isEmpty } of found) if (isEmpty) emptyAt.set(kind.id, begunAt);
    return found.filter((one) => one.objects.count > 0 || (!one.isEmpty && blocks(one.kind)));
  };

  const pods = await empty([POD_KIND]);
  const waitsForPods = pods.length > 0;
  let known: Discovery;
  try {
    // Never from before the wait ended, or it could lack a kind that was made just in time.
    known = await context.discovery.get(Math.min(DISCOVERY_AGE_MS, clock.monotonic() - readyAt));
  } catch (error) {
    return { contents: pods, waitsForPods, undiscovered: [], discoveryError: loggable(error) };
  }
  const contents = waitsForPods ? pods : await empty(kindsAfterPods(known));
  const remaining = { contents, waitsForPods, undiscovered: known.failed.filter(blocks) };
  // That nothing is left must rest on recent lists alone.
  const isDated = [...emptyAt.values()].some((at) => startedAt - at >= EVIDENCE_AGE_MS);
  const mustRecheck = isNothingLeft(remaining) && isDated && trustMs > EVIDENCE_AGE_MS;
  return mustRecheck ? deleteContent(namespace, context, EVIDENCE_AGE_MS) : remaining;
}
