import type { Model } from '@kcm/core';
import { groundFor, isManaged, stateOf } from './node-state.js';
import type { Node } from './views.js';

export type Entry = Model<'V1AttachedVolume'>;

/**
 * What a volume asks of a node's `volumesAttached`. A release removes the entry only if the very
 * version of the node that is being changed allows the detach. Check and removal are thus one step,
 * and no crash can leave a mounted volume unlisted on a healthy node.
 */
export type Request = 'list' | 'unlist' | 'release' | 'release-overdue';

/** The node's entries with the requests met. Entries that nobody asked about stay as they are. */
export function withRequests(node: Node, requests: ReadonlyMap<string, Request>): Entry[] {
  const entries = node.status?.volumesAttached ?? [];
  if (!isManaged(node)) return [...entries];
  const listed = new Set(entries.map(({ name }) => name));
  const stays = ({ name }: Entry): boolean => {
    const request = requests.get(name) ?? 'list';
    if (request === 'list' || request === 'unlist') return request === 'list';
    return !groundFor(stateOf(node, name), request === 'release-overdue');
  };
  const added = [...requests]
    .filter(([name, request]) => request === 'list' && !listed.has(name))
    .map(([name]) => ({ name, devicePath: '' }));
  return [...entries.filter(stays), ...added];
}

/** The names that are in one list and not in the other. */
export function differences(a: readonly string[] = [], b: readonly string[] = []): string[] {
  if (a === b) return [];
  const [inA, inB] = [new Set(a), new Set(b)];
  return [...a.filter((name) => !inB.has(name)), ...b.filter((name) => !inA.has(name))];
}
