import {
  preferredResources,
  type DiscoveredResource,
  type Discovery,
  type GroupVersion,
} from '../client/discovery.js';
import { resolveKind, type KindReference } from '../client/resolve-kind.js';

const NOTHING: Discovery = { resources: [], served: [], failed: [] };

/** What discovery has shown so far. An API that stops answering keeps the kinds that it last had. */
export class Catalog {
  /** Every resource at every version. */
  readonly resources: readonly DiscoveredResource[];
  /** The resources that can be listed and watched, each once, at its preferred version. */
  readonly watchable: readonly DiscoveredResource[];
  /** The API versions that have never answered, and so could hold anything. */
  readonly unexplored: readonly string[];
  readonly #explored: ReadonlySet<string>;
  readonly #failedGroups: ReadonlySet<string>;

  constructor(discovery: Discovery = NOTHING, last?: Catalog) {
    const failed = discovery.failed.map(apiVersionOf);
    const remembered = failed.filter((apiVersion) => last && last.#explored.has(apiVersion));
    const kept = last?.resources.filter(({ apiVersion }) => remembered.includes(apiVersion)) ?? [];
    this.resources = [...kept, ...discovery.resources];
    this.#explored = new Set([...discovery.served.map(apiVersionOf), ...remembered]);
    this.#failedGroups = new Set(discovery.failed.map(({ group }) => group));
    this.unexplored = failed.filter((apiVersion) => !this.#explored.has(apiVersion));
    this.watchable = preferredResources({
      ...discovery,
      resources: this.resources.filter(
        ({ verbs }) => verbs.includes('list') && verbs.includes('watch'),
      ),
    });
  }

  /** See `resolveKind`. */
  resourceOf(reference: KindReference): DiscoveredResource | undefined {
    return resolveKind(this, reference);
  }

  /** Whether some version of this group failed to answer the last discovery. */
  hasFailed(group: string): boolean {
    return this.#failedGroups.has(group);
  }

  /** Whether both would look for every object in the same place. */
  agreesWith(other: Catalog): boolean {
    return this.#summary() === other.#summary();
  }

  #summary(): string {
    return [...this.resources.map(signatureOf), ...this.#failedGroups].sort().join();
  }
}

/** Differs whenever a resource has to be watched anew. */
export function signatureOf({ id, version, kind, namespaced }: DiscoveredResource): string {
  return `${id} ${version} ${kind} ${String(namespaced)}`;
}

function apiVersionOf({ group, version }: GroupVersion): string {
  return group === '' ? version : `${group}/${version}`;
}
