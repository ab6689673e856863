import { inParallel, messageOf, type Reader, type View } from '@kcm/core';
import { referencesOf } from './fate.js';
import type { Vertex } from './graph.js';
import { cannotDiscover, cannotList, type Kinds } from './kinds.js';

const LISTS_AT_ONCE = 10;

export interface Census {
  readonly dependents: readonly Vertex[];
  /** Why there may be more. Empty if every kind was read. */
  readonly gaps: readonly string[];
}

/**
 * Finds the dependents of some owners by listing every kind live. A watch cannot show that it has
 * caught up: on a quiet kind, one that lags looks like one that has nothing to say.
 *
 * @param namespace That of the owners. Cluster-scoped ones, with '', can have dependents anywhere.
 */
export async function takeCensus(
  kinds: Kinds,
  reader: Reader,
  namespace: string,
  owners: ReadonlySet<string>,
): Promise<Census> {
  const isInScope = ({ namespaced }: View): boolean => namespaced || namespace === '';
  const knownGaps = (): string[] => [
    ...kinds.catalog.unexplored.map(cannotDiscover),
    ...kinds.failing().flatMap(({ view, problem }) => (isInScope(view) ? [problem] : [])),
  ];
  if (knownGaps().length === 0) await kinds.rediscover();
  const gaps = knownGaps();
  const dependents: Vertex[] = [];
  const list = async (view: View): Promise<void> => {
    if (gaps.length > 0) return;
    try {
      await reader.scan(view, { namespace: namespace || undefined }, (object) => {
        if (referencesOf(object).some(({ uid }) => owners.has(uid)))
          dependents.push({ view, object });
      });
    } catch (error) {
      gaps.push(cannotList(view, messageOf(error)));
    }
  };
  const views = [...kinds.watched.values()].map(({ view }) => view);
  await inParallel(views.filter(isInScope), list, LISTS_AT_ONCE);
  return { dependents, gaps };
}
