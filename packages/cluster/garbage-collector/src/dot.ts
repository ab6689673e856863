import { forEachSliced, isTerminating, keyOf, type OwnerReference } from '@kcm/core';
import { isOrphaning, isWaiting, referencesOf } from './decision.js';
import type { Graph, Vertex } from './graph.js';

/**
 * The ownership graph in Graphviz's language, with an edge from each dependent to its owner.
 *
 * @param uids Draws only these, and their owners and dependents at any depth. Empty draws everything.
 */
export async function drawGraph(graph: Graph, uids: readonly string[]): Promise<string> {
  const vertices = new Map<string, Vertex>();
  await forEachSliced(graph.all(), (vertex) => vertices.set(vertex.object.metadata.uid, vertex));
  const shown = uids.length > 0 ? await relativesOf(uids, graph, vertices) : vertices;
  const lines = new Set<string>();
  await forEachSliced(shown.keys(), (uid) => {
    const vertex = vertices.get(uid);
    if (!vertex) return;
    lines.add(`${quoted(uid)} [label=${quoted(...labelOf(vertex))}];`);
    for (const reference of referencesOf(vertex.object)) {
      if (uids.length > 0 && !shown.has(reference.uid)) continue;
      if (!vertices.has(reference.uid)) lines.add(uncachedOwner(reference));
      const style = reference.blockOwnerDeletion ? ' [style=bold]' : '';
      lines.add(`${quoted(uid)} -> ${quoted(reference.uid)}${style};`);
    }
  });
  return ['strict digraph full {', ...lines].join('\n  ').concat('\n}\n');
}

async function relativesOf(
  uids: readonly string[],
  graph: Graph,
  vertices: ReadonlyMap<string, Vertex>,
): Promise<Set<string>> {
  // Each set grows while it is walked, so a long chain needs no stack.
  const above = new Set(uids);
  await forEachSliced(above, (uid) => {
    const object = vertices.get(uid)?.object;
    for (const reference of object ? referencesOf(object) : []) above.add(reference.uid);
  });
  const below = new Set(uids);
  await forEachSliced(below, (uid) => {
    for (const { object } of graph.dependentsOf(uid)) below.add(object.metadata.uid);
  });
  return new Set([...above, ...below]);
}

function labelOf({ view, object }: Vertex): string[] {
  const label = [`${view.apiVersion} ${view.kind}`, keyOf(object.metadata)];
  if (isWaiting(object)) return [...label, '(deleting its dependents)'];
  if (isOrphaning(object)) return [...label, '(orphaning its dependents)'];
  return isTerminating(object) ? [...label, '(being deleted)'] : label;
}

function uncachedOwner({ apiVersion, kind, name, uid }: OwnerReference): string {
  const label = quoted(`${apiVersion} ${kind}`, name, '(not seen)');
  return `${quoted(uid)} [label=${label}, style=dashed];`;
}

/** Anyone can put any text in a reference, and it must stay inside its quotes. */
function quoted(...lines: string[]): string {
  const escaped = lines.map((line) => line.replace(/["\\]/g, '\\$&').replace(/\p{Cc}/gu, '\uFFFD'));
  return `"${escaped.join('\\n')}"`;
}
