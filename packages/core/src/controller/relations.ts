import { keyOf, parseKey } from '../api/keys.js';
import type { KubeObject, ObjectName } from '../api/model.js';
import { controllerOf } from '../api/owners.js';
import { groupOf, type View } from '../api/resource.js';
import { matchesSelector, type Labels, type LabelSelector } from '../api/selector.js';
import { indexed, type Index, type IndexedView, type Lookup } from '../cache/cache.js';
import {
  byController,
  byLabel,
  byLabelAnywhere,
  onSelectorPaths,
  selectorPaths,
  orphansByLabel,
  SelectorIndex,
  withLabels,
  type Labelled,
} from './indexes.js';

/** How objects of another kind belong to a parent. One declaration gives the lookup and the trigger. */
export interface Relation<Parent, T extends KubeObject> {
  readonly view: IndexedView<T>;
  readonly parentIndexes: readonly Index<Parent>[];
  readonly of: (parent: Parent, related: Lookup<T>) => T[];
  /** The parents to wake when `object` changes. Naming too many is harmless. */
  parentsOf<P extends Parent & KubeObject>(
    object: T,
    parents: Lookup<P>,
    parentView: View,
  ): ObjectName[];
  /** @internal Asked when `of` finds nothing: why it never could. */
  readonly mistakeIn?: (parent: Parent) => string | undefined;
}

/** An object with a `spec.selector`, such as a ReplicaSet. */
export interface Selecting extends KubeObject {
  readonly spec?: { readonly selector?: LabelSelector };
}

/** The objects that the parent controls. */
export function owned<T extends KubeObject>(view: IndexedView<T>): Relation<KubeObject, T> {
  return {
    view: indexed(view, byController),
    parentIndexes: [],
    of: ({ metadata: { uid, namespace } }, related) =>
      // A reference cannot reach into another namespace, whatever uid it gives.
      related
        .by(byController, uid)
        .filter(({ metadata }) => !namespace || metadata.namespace === namespace),
    parentsOf(object, parents, { group, kind, namespaced }) {
      const owner = controllerOf(object);
      if (!owner) return [];
      const at = {
        namespace: namespaced ? object.metadata.namespace : undefined,
        name: owner.name,
      };
      // The uid decides, as it does in `of`: a reference may spell its owner's kind in an older way.
      const isOfKind = owner.kind === kind && groupOf(owner.apiVersion) === group;
      return isOfKind || parents.get(at)?.metadata.uid === owner.uid ? [at] : [];
    },
  };
}

/**
 * The objects that the parent controls, and the orphans that its selector matches. Pass them to `claim`.
 * @param selectorOf Default: `spec.selector`.
 */
export function adoptable<T extends Labelled, Parent extends KubeObject = Selecting>(
  view: IndexedView<T>,
  selectorOf: (parent: Parent) => LabelSelector | undefined = ({ spec }: Selecting) =>
    spec?.selector,
): Relation<NoInfer<Parent>, T> {
  const controlled = owned(view);
  const adopters = new SelectorIndex<Parent>((parent) => {
    const selector = selectorOf(parent);
    return selector && (selector.matchLabels ?? {});
  });
  const selects = (parent: Parent, { metadata }: T): boolean =>
    matchesSelector(selectorOf(parent), metadata.labels);
  return {
    view: indexed(controlled.view, orphansByLabel),
    parentIndexes: [adopters.index],
    of(parent, related) {
      const required = selectorOf(parent)?.matchLabels;
      const orphans = withLabels(related, parent.metadata.namespace, required, orphansByLabel);
      return controlled
        .of(parent, related)
        .concat(orphans.filter((orphan) => selects(parent, orphan)));
    },
    parentsOf(object, parents, parentView) {
      if (controllerOf(object)) return controlled.parentsOf(object, parents, parentView);
      return namesOf(
        adopters
          .selecting(parents, object)
          .filter((parent) => mayMatch(selectorOf(parent), object)),
      );
    },
  };
}

/** The objects in the parent's namespace that have all the labels it asks for. With `undefined`, none. */
export function selected<Parent extends KubeObject, T extends Labelled>(
  view: IndexedView<T>,
  labelsOf: (parent: Parent) => Labels | undefined,
): Relation<Parent, T> {
  const selectors = new SelectorIndex(labelsOf);
  return {
    view: indexed(view, byLabel),
    parentIndexes: [selectors.index],
    of(parent, related) {
      const labels = labelsOf(parent);
      return labels ? withLabels(related, parent.metadata.namespace, labels) : [];
    },
    parentsOf: (object, parents) => namesOf(selectors.selecting(parents, object)),
  };
}

/**
 * The objects that any of the parent's label selectors matches. They are sought in the parent's
 * namespace, unless their kind has none or `acrossNamespaces` is set.
 */
export function matching<Parent extends KubeObject, T extends Labelled>(
  view: IndexedView<T>,
  selectorsOf: (parent: Parent) => readonly LabelSelector[],
  { acrossNamespaces = false } = {},
): Relation<Parent, T> {
  const isAnywhere = acrossNamespaces || !view.namespaced;
  const byLabels = isAnywhere ? byLabelAnywhere : byLabel;
  const namespaceOf = ({ metadata }: KubeObject) => (isAnywhere ? undefined : metadata.namespace);
  const bySelector: Index<Parent> = (parent) =>
    selectorsOf(parent).flatMap(({ matchLabels }) =>
      selectorPaths(namespaceOf(parent), matchLabels),
    );
  return {
    view: indexed(view, byLabels),
    parentIndexes: [bySelector],
    of(parent, related) {
      const found = selectorsOf(parent).flatMap((selector) =>
        withLabels(related, namespaceOf(parent), selector.matchLabels, byLabels).filter(
          ({ metadata }) => matchesSelector(selector, metadata.labels),
        ),
      );
      return [...new Set(found)];
    },
    parentsOf: (object, parents) =>
      namesOf(
        onSelectorPaths(parents, bySelector, namespaceOf(object), object.metadata.labels).filter(
          (parent) => selectorsOf(parent).some((selector) => mayMatch(selector, object)),
        ),
      ),
  };
}

/** A selector that cannot be read fails its own parent's reconcile, and not the waking of others. */
function mayMatch(selector: LabelSelector | undefined, { metadata }: Labelled): boolean {
  try {
    return matchesSelector(selector, metadata.labels);
  } catch {
    return true;
  }
}

/** The objects that name the parent: `parentsOf` gives the keys (`keyOf`) of an object's parents. */
export function referring<T extends KubeObject>(
  view: IndexedView<T>,
  parentsOf: Index<T>,
): Relation<KubeObject, T> {
  return {
    view: indexed(view, parentsOf),
    parentIndexes: [],
    of: (parent, related) => related.by(parentsOf, keyOf(parent.metadata)),
    parentsOf: (object) => parentsOf(object).map(parseKey),
  };
}

/** The objects that a parent names: one, several or none. A name without a namespace is in the parent's. */
export type Names = string | ObjectName | undefined | readonly (string | ObjectName | undefined)[];

/** The objects that the parent names, and that exist: `referenced(Websites, Secrets, (site) => site.spec.secretName)`. */
export function referenced<Parent extends KubeObject, T extends KubeObject>(
  parent: View<Parent>,
  view: IndexedView<T>,
  namesIn: (parent: Parent) => Names,
): Relation<Parent, T>;
/** The same by whole keys (`keyOf`), for a parent whose type you state. A bare name finds only an object without a namespace. */
export function referenced<Parent, T extends KubeObject>(
  view: IndexedView<T>,
  keysOf: Index<Parent>,
): Relation<Parent, T>;
export function referenced<Parent extends KubeObject, T extends KubeObject>(
  ...args: [IndexedView<T>, Index<Parent>] | [View, IndexedView<T>, (parent: Parent) => Names]
): Relation<Parent, T> {
  const [view, keysOf] = args.length === 2 ? args : [args[1], keysByName(args[1], args[2])];
  return {
    view,
    parentIndexes: [keysOf],
    of: (parent, related) => keysOf(parent).flatMap((key) => related.get(parseKey(key)) ?? []),
    parentsOf: (object, parents) => namesOf(parents.by(keysOf, keyOf(object.metadata))),
    mistakeIn: (parent) =>
      view.namespaced && keysOf(parent).some((key) => key && !key.includes('/'))
        ? `a bare name never matches a ${view.kind}: give referenced() the parent's kind first`
        : undefined,
  };
}

/** The keys of the objects that a parent names. */
export function keysByName<Parent extends KubeObject>(
  { kind, namespaced }: View,
  namesIn: (parent: Parent) => Names,
): Index<Parent> {
  return (parent) => {
    const keys = [namesIn(parent)].flat().flatMap((one) => {
      const at = typeof one === 'string' ? { name: one } : one;
      // No object has such a name, and as a key it could reach into another namespace.
      if (!at?.name || at.name.includes('/')) return [];
      if (!namespaced) return at.name;
      // An empty namespace is an absent one, as everywhere in the API.
      const namespace = [at.namespace, parent.metadata.namespace].find(Boolean);
      if (namespace) return keyOf({ namespace, name: at.name });
      throw new TypeError(`${parent.metadata.name} has no namespace, so name that of its ${kind}`);
    });
    return [...new Set(keys)];
  };
}

function namesOf(objects: readonly KubeObject[]): ObjectName[] {
  return objects.map(({ metadata }) => metadata);
}

/** The cached object that controls `dependent`, and not a later one of the same name. */
export function controllerIn<T extends KubeObject>(
  owners: Lookup<T>,
  dependent: KubeObject,
): T | undefined {
  const reference = controllerOf(dependent);
  if (!reference) return undefined;
  const owner = owners.get({ namespace: dependent.metadata.namespace, name: reference.name });
  return owner?.metadata.uid === reference.uid ? owner : undefined;
}
