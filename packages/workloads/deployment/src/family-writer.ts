import {
  deepEqual,
  Deployments,
  isOutcomeUnknown,
  isTerminating,
  ReplicaSets,
  type Deployment,
  type ReplicaSet,
} from '@kcm/core';
import { annotated, MADE_FROM, revisionOf, sizeAnnotations, withChoicesOf } from './annotations.js';
import { sizeOf } from './bounds.js';
import type { Context } from './context.js';
import { asCurrentSet, currentSetName, draftCurrentSet, freshlyMade } from './current-set.js';
import { familyOf, madeFromMark, replacing, standsFor, type Family } from './family.js';
import { progressing } from './progress.js';
import type { Step } from './rollout.js';
import { found } from './status.js';
import { differingFields, fingerprint, type Template } from './template.js';

const MOST_FIELDS_NAMED = 5;

/** Writes the ReplicaSets of one Deployment in one reconcile, and keeps `family` as they are stored. */
export class FamilyWriter {
  #family: Family = { old: [] };

  private constructor(
    private readonly deployment: Deployment,
    private readonly context: Context,
  ) {}

  /** Sorts the claimed ReplicaSets, after checking one whose write an earlier reconcile or leader lost track of. */
  static async open(
    deployment: Deployment,
    claimed: readonly ReplicaSet[],
    context: Context,
  ): Promise<FamilyWriter> {
    const writer = new FamilyWriter(deployment, context);
    const { memory } = context;
    writer.#family = familyOf(deployment, claimed);
    if (isTerminating(deployment)) return writer;
    const lost = claimed.find(({ metadata }) => metadata.name === memory.unchecked?.name);
    const doubted = lost ?? (writer.family.current ? undefined : freshlyMade(deployment, claimed));
    if (!doubted) return writer;
    const sent = (lost ? memory.unchecked : deployment.spec)?.template;
    const checked = await writer.#markIfEdited(doubted, sent);
    const sets = claimed.map((set) => (set === doubted ? checked : set));
    writer.#family = familyOf(deployment, sets);
    return writer;
  }

  get family(): Family {
    return this.#family;
  }

  /** Gives the current ReplicaSet, if there is one, the latest revision and the Deployment's annotations. */
  async updateCurrent(): Promise<void> {
    const { current, old } = this.#family;
    if (!current) return;
    const wanted = asCurrentSet(this.deployment, current, old);
    await this.#update(current, wanted);
    if (revisionOf(wanted) > revisionOf(current)) this.context.memory.beginning = found(current);
  }

  async updateOld(): Promise<void> {
    for (const set of this.#family.old)
      await this.#update(set, withChoicesOf(this.deployment, set));
  }

  async createCurrent(replicas: number): Promise<void> {
    const { api, memory } = this.context;
    const { old } = this.#family;
    const draft = draftCurrentSet(this.deployment, old, replicas);
    const name = currentSetName(this.deployment);
    const current = await this.#writeCurrent(name, () => api.create(ReplicaSets, draft));
    this.#family = { current, old };
    memory.beginning = progressing('NewReplicaSetCreated', `Created new replica set "${name}"`);
    this.#announce(name, 0, replicas);
  }

  async resize({ resizes = [] }: Step): Promise<void> {
    for (const { set, replicas } of resizes) {
      const spec = set.spec && { ...set.spec, replicas };
      await this.#update(set, annotated({ ...set, spec }, sizeAnnotations(this.deployment)));
      this.#announce(set.metadata.name, sizeOf(set), replicas);
    }
  }

  async #update(set: ReplicaSet, wanted: ReplicaSet): Promise<void> {
    if (deepEqual(set, wanted)) return;
    const send = async (): Promise<ReplicaSet> => {
      const stored = await this.context.api.update(ReplicaSets, wanted);
      // The same object again keeps the fingerprint of its template.
      return deepEqual(stored.spec, wanted.spec) ? { ...stored, spec: wanted.spec } : stored;
    };
    const isCurrent = set === this.#family.current;
    const stored = await (isCurrent ? this.#writeCurrent(set.metadata.name, send) : send());
    this.#family = replacing(this.#family, stored);
  }

  async #writeCurrent(name: string, send: () => Promise<ReplicaSet>): Promise<ReplicaSet> {
    const { memory } = this.context;
    const { template } = this.deployment.spec ?? {};
    const earlier = memory.unchecked;
    memory.unchecked = { name, template };
    const stored = await send().catch((error: unknown) => {
      if (!isOutcomeUnknown(error)) memory.unchecked = earlier;
      throw error;
    });
    return this.#markIfEdited(stored, template);
  }

  /** If admission edited the template, the ReplicaSet would pass for an old one and be replaced without end. */
  async #markIfEdited(set: ReplicaSet, sent: Template | undefined): Promise<ReplicaSet> {
    const { api, events, memory } = this.context;
    const print = fingerprint(sent);
    let checked = set;
    if (!standsFor(set, print)) {
      const fields = differingFields(sent, set.spec?.template).slice(0, MOST_FIELDS_NAMED);
      const message = `Admission changed ${fields.join(', ')} of replica set ${set.metadata.name}, which is used as it is. Make the same change to the Deployment, or change its pods instead.`;
      events.warning(Deployments, this.deployment, 'ReplicaSetTemplateMutated', message);
      const annotations = { [MADE_FROM]: madeFromMark(set, print) };
      checked = await api.patch(ReplicaSets, set, { metadata: { annotations } });
    }
    memory.unchecked = undefined;
    return checked;
  }

  #announce(name: string, from: number, to: number): void {
    if (from === to) return;
    const message = `Scaled ${to > from ? 'up' : 'down'} replica set ${name} from ${from} to ${to}`;
    this.context.events.normal(Deployments, this.deployment, 'ScalingReplicaSet', message);
  }
}
