import type { Draft, ObjectName, WholeObject } from '../api/model.js';
import { generatedName } from '../api/names.js';
import type { View } from '../api/resource.js';
import { isOutcomeUnknown, refusedFor } from '../client/errors.js';
import { memo } from './memo.js';

const MOST_NAME_CLASHES = 8;
/** Far longer than an apiserver works on a request. */
const DOUBT_MS = 300_000;
const MOST_DOUBTED_OWNERS = 10_000;

interface Doubt {
  readonly name: string;
  readonly expiresAt: number;
}

export interface CreateSteps<T> {
  /** One POST under this name. */
  send(name: string): Promise<T>;
  /** A live read. */
  look(at: ObjectName): Promise<T | undefined>;
  /** Called when an earlier reconcile's create turns out to have made the object. */
  onFoundLate(): void;
}

/**
 * Creates objects with generated names, at most once each. The name is chosen here, and one whose
 * create may yet take effect is used for the next create of its sort, where it can only collide.
 */
export class Creator {
  readonly #doubts = memo<Doubt[]>(MOST_DOUBTED_OWNERS);

  async create<T>(
    resource: View,
    metadata: Draft<WholeObject>['metadata'],
    steps: CreateSteps<T>,
  ): Promise<T> {
    const { namespace, generateName = '', ownerReferences = [] } = metadata;
    const sort = [
      resource.id,
      namespace,
      generateName,
      ...ownerReferences.map(({ uid }) => uid),
    ].join(' ');
    const inherited = this.#take(sort);
    const outcome = inherited ? { doubt: inherited } : await firstTry(generateName, steps);
    if ('created' in outcome) return outcome.created;
    let { doubt } = outcome;
    try {
      return await steps.send(doubt.name);
    } catch (error) {
      if (isOutcomeUnknown(error)) doubt = doubted(doubt.name);
      // No refusal speaks for the earlier try: admission runs first, and may be refusing for the
      // very quota which that try used.
      const found = await steps.look({ namespace, name: doubt.name }).catch(() => undefined);
      if (found && inherited) steps.onFoundLate();
      if (found) return found;
      if (!refusedFor(error, 'AlreadyExists')) {
        this.#doubts.set(sort, [...(this.#doubts.get(sort) ?? []), doubt]);
      }
      throw error;
    }
  }

  #take(sort: string): Doubt | undefined {
    const now = performance.now();
    const [first, ...rest] =
      this.#doubts.get(sort)?.filter(({ expiresAt }) => expiresAt > now) ?? [];
    if (rest.length > 0) this.#doubts.set(sort, rest);
    else this.#doubts.delete(sort);
    return first;
  }
}

async function firstTry<T>(
  prefix: string,
  steps: CreateSteps<T>,
): Promise<{ created: T } | { doubt: Doubt }> {
  for (let clashes = 0; ; clashes++) {
    const name = generatedName(prefix);
    try {
      return { created: await steps.send(name) };
    } catch (error) {
      if (isOutcomeUnknown(error)) return { doubt: doubted(name) };
      if (!refusedFor(error, 'AlreadyExists') || clashes >= MOST_NAME_CLASHES) throw error;
    }
  }
}

function doubted(name: string): Doubt {
  return { name, expiresAt: performance.now() + DOUBT_MS };
}
