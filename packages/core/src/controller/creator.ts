import type { Draft, KubeObject, ObjectMeta, ObjectName, WholeObject } from '../api/model.js';
import { generatedName } from '../api/names.js';
import type { View } from '../api/resource.js';
import { shapeOf, union, type Shape } from '../api/shape.js';
import { deepEqual } from '../api/values.js';
import { isOutcomeUnknown, hasReason } from '../client/errors.js';
import { memo } from './memo.js';
import type { MutatingWebhooks } from './mutating-webhooks.js';

const MOST_NAME_CLASHES = 8;
/** Far longer than an apiserver works on a request. */
const PENDING_MS = 300_000;
const MOST_REMEMBERED = 10_000;

/** A create whose outcome is unknown, and which may yet take effect. */
interface PendingCreate {
  readonly name: string;
  /** Absent in a slot, where any draft may have the name. */
  readonly draft?: object;
  readonly expiresAt: number;
}

interface Named {
  readonly metadata: Pick<ObjectMeta, 'name' | 'generateName'>;
}

export interface CreateSteps<T> {
  /** One POST under this name. */
  send(name: string): Promise<T>;
  /** A POST without a name, which admission sees and the server does not store. */
  preview(): Promise<Named>;
  /** A live read. */
  look(at: ObjectName): Promise<T | undefined>;
  /** Called when an earlier reconcile's create turns out to have made the object. */
  onFoundLate(): void;
}

/**
 * Creates objects with generated names, at most once each. The name is chosen before the request,
 * and one whose create may yet take effect is used for the next create in the same slot, or of an
 * equal draft, where it can only collide.
 *
 * A chosen name hides admission's change to `generateName`. If a webhook covers the kind, or an answer
 * has shown such a change, names come from a preview, except for siblings that are known to be left alone.
 */
export class Creator {
  readonly #pending = memo<PendingCreate[]>(MOST_REMEMBERED);
  readonly #renamedKinds = new Set<string>();
  readonly #siblings = memo<{ readonly areRenamed: boolean }>(MOST_REMEMBERED);

  constructor(private readonly webhooks: MutatingWebhooks) {}

  async create<T extends Named>(
    resource: View,
    draft: Draft<WholeObject>,
    slot: string | undefined,
    steps: CreateSteps<T>,
  ): Promise<T> {
    const { namespace, generateName = '', ownerReferences = [] } = draft.metadata;
    const owners = ownerReferences.map(({ uid }) => uid);
    const siblings = JSON.stringify([resource.id, namespace, generateName, owners]);
    const key = slot === undefined ? siblings : `${siblings} ${slot}`;
    const keptDraft = slot === undefined ? draft : undefined;
    const pendingAs = (name: string): PendingCreate => ({
      name,
      draft: keptDraft,
      expiresAt: performance.now() + PENDING_MS,
    });
    const learnFrom = <A extends Named>(answer: A, isPreview = false): A => {
      const areRenamed = answer.metadata.generateName !== generateName;
      if (areRenamed) this.#renamedKinds.add(resource.id);
      if (areRenamed || isPreview) this.#siblings.set(siblings, { areRenamed });
      return answer;
    };
    const chooseName = async (): Promise<string> => {
      const mayBeRenamed =
        this.#siblings.get(siblings)?.areRenamed ??
        (this.#renamedKinds.has(resource.id) || (await this.webhooks.coverCreatesOf(resource)));
      return mayBeRenamed
        ? learnFrom(await steps.preview(), true).metadata.name
        : generatedName(generateName);
    };

    const inherited = this.#take(key, keptDraft);
    let pending = inherited;
    for (let clashes = 0; !pending; clashes++) {
      const name = await chooseName();
      try {
        return learnFrom(await steps.send(name));
      } catch (error) {
        if (isOutcomeUnknown(error)) pending = pendingAs(name);
        else if (!hasReason(error, 'AlreadyExists') || clashes >= MOST_NAME_CLASHES) throw error;
      }
    }
    try {
      return learnFrom(await steps.send(pending.name));
    } catch (error) {
      if (isOutcomeUnknown(error)) pending = pendingAs(pending.name);
      // No refusal speaks for the earlier try: admission runs first, and may be refusing for the
      // very quota which that try used.
      const found = await steps.look({ namespace, name: pending.name }).catch(() => undefined);
      if (found && inherited) steps.onFoundLate();
      if (found) return found;
      if (!hasReason(error, 'AlreadyExists')) {
        this.#pending.set(key, [...(this.#pending.get(key) ?? []), pending]);
      }
      throw error;
    }
  }

  #take(key: string, draft: object | undefined): PendingCreate | undefined {
    const now = performance.now();
    const current = this.#pending.get(key)?.filter(({ expiresAt }) => expiresAt > now) ?? [];
    const taken = current.find((pending) => deepEqual(pending.draft, draft));
    const rest = current.filter((pending) => pending !== taken);
    if (rest.length > 0) this.#pending.set(key, rest);
    else this.#pending.delete(key);
    return taken;
  }
}

/** Codecs are kept by the identity of a shape, so each is widened only once. */
const widened = new WeakMap<Shape, Shape>();

/** A view of an answer that shows what admission made of `generateName`. */
export function withGenerateName<T extends KubeObject>(view: View<T>): View<T> {
  if (!view.shape.fields) return view;
  const shape = widened.get(view.shape) ?? union(view.shape, shapeOf(['metadata.generateName']));
  widened.set(view.shape, shape);
  return { ...view, shape };
}
