import { loggable, type Discovery } from '@kcm/core';
import type { KindContent } from './kind-content.js';
import { kindsAfterPods, POD_KIND, type Kind } from './kinds.js';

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

export interface DeletionSteps {
  readonly discover: () => Promise<Discovery>;
  readonly empty: (kinds: readonly Kind[]) => Promise<KindContent[]>;
  readonly isKnownEmpty: (kind: Kind) => boolean;
  /** API groups whose silence blocks nothing. */
  readonly skippable: readonly string[];
}

export function isNothingLeft({ contents, undiscovered, discoveryError }: Remaining): boolean {
  return contents.length === 0 && undiscovered.length === 0 && discoveryError === undefined;
}

/** Deletes whatever can be reached. Pods go first, so that the policies that confine them outlive them. */
export async function deleteContent({
  discover,
  empty,
  isKnownEmpty,
  skippable,
}: DeletionSteps): Promise<Remaining> {
  const blocks = ({ isEmpty, objects, kind }: KindContent): boolean =>
    objects.count > 0 || (!isEmpty && !skippable.includes(kind.group));
  const emptyAll = async (kinds: readonly Kind[]): Promise<KindContent[]> => {
    const due = kinds.filter((kind) => !isKnownEmpty(kind));
    return (await empty(due)).filter(blocks);
  };

  const pods = await emptyAll([POD_KIND]);
  const waitsForPods = pods.length > 0;
  let discovery: Discovery;
  try {
    discovery = await discover();
  } catch (error) {
    return { contents: pods, waitsForPods, undiscovered: [], discoveryError: loggable(error) };
  }
  return {
    contents: waitsForPods ? pods : await emptyAll(kindsAfterPods(discovery)),
    waitsForPods,
    undiscovered: discovery.failed.filter(({ group }) => !skippable.includes(group)),
  };
}
