import {
  inParallel,
  isAddressable,
  isTerminating,
  type Controller,
  type Inspector,
  type KubeObject,
  type ObjectName,
  type Opinion,
  type View,
} from '@kcm/core';
import type { Consulted, Context } from './examiner.js';
import { findingOf, idOf, type Diagnosis, type Finding } from './finding.js';
import { examineDeletion } from './kinds/deletions.js';
import { examinerFor, isListedWhole } from './kinds/index.js';
import { Reads, UNREAD } from './reads.js';

/** Owners can be chained without end. */
const LONGEST_CHAIN = 12;

export interface InvestigationOptions {
  readonly inspector: Inspector;
  readonly controllers: ReadonlyMap<Consulted, Controller>;
  readonly isEverywhere: boolean;
  /** The `dueWork` of an earlier look. */
  readonly dueBefore?: ReadonlySet<string>;
}

/** One look at the cluster, which follows objects to the causes of their waiting. */
export class Investigation {
  readonly reads: Reads;
  /** What controllers would do at once. If it is still due at a later look, nothing is doing it. */
  readonly dueWork = new Set<string>();
  readonly #opinions = new Map<string, Promise<Opinion>>();
  readonly #now = Date.now();

  constructor(private readonly options: InvestigationOptions) {
    this.reads = new Reads(options.inspector.reader, options.isEverywhere);
  }

  /**
   * Resolves to nothing if there is no such object.
   * @param chain The objects that wait for this one.
   * @param listed The object, if it has been read in its examiner's view.
   */
  async examine(
    resource: View,
    at: ObjectName,
    chain: readonly string[] = [],
    listed?: KubeObject,
  ): Promise<Finding | undefined> {
    if (!isAddressable(at.name)) return undefined;
    const { view, examine } = examinerFor(resource);
    const isOneOfMany = chain.length > 0 && isListedWhole(resource);
    const object =
      listed ?? (await (isOneOfMany ? this.reads.find(view, at) : this.reads.get(view, at)));
    if (!object) return undefined;
    const diagnose = async (): Promise<Diagnosis> => {
      if (object === UNREAD) return { state: 'unknown', says: ['It cannot be read.'] };
      const context = this.#contextFor(resource, object, [...chain, idOf(resource, at)]);
      return isTerminating(object) ? examineDeletion(object, context) : examine(object, context);
    };
    return findingOf(resource, at, await diagnose());
  }

  #contextFor(resource: View, { metadata }: KubeObject, chain: readonly string[]): Context {
    const now = this.#now;
    return {
      resource,
      now,
      reads: this.reads,
      sinceMs: (time) => now - (time ? Date.parse(time) : 0),
      ask: (controller, about = { resource, at: metadata }) =>
        this.#ask(controller, about.resource, about.at),
      follow: async (objects) => {
        const distinct = new Map(objects.map((one) => [idOf(one.resource, one.at), one]));
        for (const id of chain) distinct.delete(id);
        const next = chain.length < LONGEST_CHAIN ? [...distinct.values()] : [];
        const found = await inParallel(next, (one) => this.examine(one.resource, one.at, chain));
        return found.filter((one) => one !== undefined);
      },
      wasDueBefore: (work) => {
        const key = `${metadata.uid} ${metadata.resourceVersion} ${work}`;
        this.dueWork.add(key);
        return this.options.dueBefore?.has(key) ?? false;
      },
    };
  }

  /** Once for each object, since a controller remembers what it has pretended to do. */
  async #ask(name: Consulted, resource: View, at: ObjectName): Promise<Opinion> {
    const { inspector, controllers, isEverywhere } = this.options;
    const controller = controllers.get(name);
    if (!controller) throw new Error(`there is no ${name} controller`);
    const key = `${name} ${idOf(resource, at)}`;
    const asked =
      this.#opinions.get(key) ??
      inspector.ask(controller, resource, at, isEverywhere ? undefined : at.namespace);
    this.#opinions.set(key, asked);
    const opinion = await asked;
    for (const unread of opinion.unread) this.reads.note(unread);
    return opinion;
  }
}
