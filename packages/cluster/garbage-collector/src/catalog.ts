import {
  groupOf,
  preferredResources,
  type DiscoveredResource,
  type Discovery,
  type OwnerReference,
} from '@kcm/core';

/** They are many, short-lived, and expire by themselves. */
const IGNORED = new Set(['events', 'events.events.k8s.io']);
const NEEDED_VERBS = ['list', 'watch', 'delete'];

type GroupVersion = Discovery['served'][number];

/** What discovery says about kinds. A group that stops answering keeps what it last had. */
export class Catalog {
  /** The resources whose objects can be dependents, each at its preferred version. */
  readonly collectable: readonly DiscoveredResource[];
  /** The API versions that have never answered, and so could hold anything. */
  readonly unexplored: readonly string[];
  readonly #resources: readonly DiscoveredResource[];
  readonly #explored: ReadonlySet<string>;
  readonly #failedGroups: ReadonlySet<string>;
  readonly #byKind = new Map<string, DiscoveredResource[]>();
  /** By API version, then kind. Every reference in the cluster is looked up, so this builds no key. */
  readonly #exact = new Map<string, Map<string, DiscoveredResource>>();

  constructor(discovery: Discovery = { resources: [], served: [], failed: [] }, last?: Catalog) {
    const failed = discovery.failed.map(apiVersionOf);
    const remembered = failed.filter((apiVersion) => last && last.#explored.has(apiVersion));
    const kept = last ? last.#resources.filter((one) => remembered.includes(one.apiVersion)) : [];
    this.#resources = [...kept, ...discovery.resources];
    this.#explored = new Set([...discovery.served.map(apiVersionOf), ...remembered]);
    this.#failedGroups = new Set(discovery.failed.map(({ group }) => group));
    this.unexplored = failed.filter((apiVersion) => !this.#explored.has(apiVersion));
    this.collectable = preferredResources({
      ...discovery,
      resources: this.#resources.filter(isCollectable),
    });
    for (const resource of this.#resources.filter(({ verbs }) => verbs.includes('get'))) {
      // Go also accepts a kind in lower case.
      for (const kind of new Set([resource.kind, resource.kind.toLowerCase()])) {
        const key = `${resource.group}/${kind}`;
        this.#byKind.set(key, [...(this.#byKind.get(key) ?? []), resource]);
      }
    }
    for (const { apiVersion, kind } of this.#resources) {
      const kinds = this.#exact.get(apiVersion) ?? new Map<string, DiscoveredResource>();
      this.#exact.set(apiVersion, kinds);
      const resource = this.#resolve(apiVersion, kind);
      if (resource) kinds.set(kind, resource);
    }
  }

  /** Where an owner is read: at the version named if that is served, or else at the preferred one. */
  resourceOf({ apiVersion, kind }: OwnerReference): DiscoveredResource | undefined {
    return this.#exact.get(apiVersion)?.get(kind) ?? this.#resolve(apiVersion, kind);
  }

  #resolve(apiVersion: string, kind: string): DiscoveredResource | undefined {
    const versions = this.#byKind.get(`${groupOf(apiVersion)}/${kind}`) ?? [];
    const [preferred] = versions;
    // If two resources share a kind, absence from one of them proves nothing.
    if (versions.some(({ id }) => id !== preferred?.id)) return undefined;
    return versions.find((resource) => resource.apiVersion === apiVersion) ?? preferred;
  }

  hasFailed(group: string): boolean {
    return this.#failedGroups.has(group);
  }

  /** Whether both would look for every owner in the same place. */
  agreesWith(other: Catalog): boolean {
    return this.#summary() === other.#summary();
  }

  #summary(): string {
    return [...this.#resources.map(signatureOf), ...this.#failedGroups].sort().join();
  }
}

/** Differs whenever a resource has to be watched anew. */
export function signatureOf({ id, version, kind, namespaced }: DiscoveredResource): string {
  return `${id} ${version} ${kind} ${String(namespaced)}`;
}

function isCollectable({ id, verbs }: DiscoveredResource): boolean {
  return !IGNORED.has(id) && NEEDED_VERBS.every((verb) => verbs.includes(verb));
}

function apiVersionOf({ group, version }: GroupVersion): string {
  return group === '' ? version : `${group}/${version}`;
}
