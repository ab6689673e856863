import type { Draft, KubeObject, WholeObject } from '../../api/model.js';
import type { Resource } from '../../api/resource.js';
import { answerOf, type AnswerOptions } from '../../client/client.js';
import { withGenerateName } from '../creator.js';
import { asIfCreated } from '../planned-write.js';
import type { Sender, Write } from './write.js';

/** How `Api.create` creates, and what it resolves to. */
export interface CreateOptions<A extends KubeObject> extends AnswerOptions<A> {
  /**
   * What the object is for among its owner's, such as a node or an index. A generated name whose
   * create may yet take effect goes to the next create in that slot, which may then resolve to the
   * object of the earlier draft. Default: only an equal draft gets the name.
   */
  readonly slot?: string;
}

export function creation<T extends WholeObject, A extends KubeObject>(
  { client, tracker, creator, journal, readLive }: Sender,
  resource: Resource<T>,
  draft: Draft<T>,
  { slot, ...options }: CreateOptions<A>,
): Write<A> {
  const { namespace, name, generateName } = draft.metadata;
  const answer = name ? options.answer : withGenerateName(answerOf(resource, options));
  const post = (chosen: string) => (): Promise<A> =>
    client.create(
      resource,
      { ...draft, metadata: { ...draft.metadata, name: chosen } },
      { answer },
    );
  const send = (): Promise<A> => {
    if (name) return tracker.creatingNamed(resource, { namespace, name }, post(name));
    if (!generateName) throw new TypeError(`a new ${resource.kind} needs a name or generateName`);
    return creator.create(resource, draft, slot, {
      send: (chosen) => tracker.creating(resource, { namespace, name: chosen }, post(chosen)),
      preview: () => client.create(resource, draft, { answer, dryRun: true }),
      // A role that may get a kind need not list it as well, which matters for Secrets.
      look: (at) =>
        tracker.isWatched(resource, at)
          ? tracker.look(answerOf(resource, options), at)
          : readLive(answerOf(resource, options), at),
      onFoundLate: () => (journal.mustRepeat = true),
    });
  };
  return {
    plan: { verb: 'create', resource, namespace, name: name ?? generateName, body: draft },
    pretend: () => asIfCreated(resource, draft) as A,
    send,
  };
}
