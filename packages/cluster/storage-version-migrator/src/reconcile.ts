import {
  StorageVersionMigrations as Migrations,
  type DiscoveredResource,
  type ReconcileContext,
  type StorageVersionMigration as Migration,
  type WatchedKind,
  type WatchedKinds,
} from '@kcm/core';
import { hasEnded, isAt, movedTo, resourceIdOf, type Stage } from './migration.js';
import { Rewriter } from './rewriter.js';

export interface Memory {
  rewriter?: Rewriter;
}

type Context = ReconcileContext<{ for: typeof Migrations; state: WatchedKinds; memory: Memory }>;

const VERBS = ['list', 'watch', 'patch'];
const RECHECK_MS = 5000;

export async function reconcile(migration: Migration, context: Context): Promise<void> {
  const { api, state: kinds, memory, explain, requeueAfter } = context;
  if (hasEnded(migration)) {
    memory.rewriter = undefined;
    return;
  }
  const obstacle = await whyImpossible(migration, kinds);
  if (obstacle) {
    await move(migration, 'Failed', context, obstacle);
    return;
  }
  const watch = kinds.ensure(resourceIdOf(migration));
  if (watch.state !== 'synced') {
    explain(`It waits, because ${watch.reason}.`);
    requeueAfter(RECHECK_MS);
    return;
  }

  const { view, cache } = watch.kind;
  const running = await begin(migration, watch.kind, context);
  const since = running.status?.resourceVersion ?? '';
  if (!memory.rewriter) {
    // Otherwise an object that the cache has yet to show would be left in its old form.
    await cache.reach(since);
    if (watch.kind.signal.aborted) throw new Error(`the watch of ${view.id} has been replaced`);
    memory.rewriter = new Rewriter(cache.list(), since);
  }
  const { rewriter } = memory;
  try {
    await rewriter.advance(api, view);
  } finally {
    explain(`Objects that are left to rewrite: ${String(rewriter.remaining)}.`);
  }
  if (rewriter.remaining > 0) requeueAfter(0);
  else await move(running, rewriter.failure ? 'Failed' : 'Succeeded', context, rewriter.failure);
}

/** Failure is final, so a resource counts as missing only after a fresh discovery in which its group answered. */
async function whyImpossible(
  migration: Migration,
  kinds: WatchedKinds,
): Promise<string | undefined> {
  const id = resourceIdOf(migration);
  const { group = '', version = '' } = migration.spec?.resource ?? {};
  const find = (): DiscoveredResource | undefined =>
    kinds.catalog.resources.find((one) => one.id === id && one.version === version);
  if (!find()) await kinds.rediscover();
  const resource = find();
  if (resource) {
    const verb = VERBS.find((one) => !resource.verbs.includes(one));
    return verb && `${id} does not support ${verb}`;
  }
  if (kinds.catalog.hasFailed(group) || kinds.ensure(id).state === 'unexplored') {
    throw new Error(`cannot tell whether the server has ${id}, since discovery has failed`);
  }
  return `The server does not serve ${id} at ${version}`;
}

/** Records the version after which every write is in the new form. A later leader carries on from it. */
async function begin(
  migration: Migration,
  kind: WatchedKind,
  context: Context,
): Promise<Migration> {
  const recorded = migration.status?.resourceVersion;
  if (recorded && isAt(migration, 'Running')) return migration;
  const resourceVersion =
    recorded ?? (await context.api.list(kind.view, { limit: 1 })).resourceVersion;
  const dated = { ...migration, status: { ...migration.status, resourceVersion } };
  return move(dated, 'Running', context);
}

function move(
  migration: Migration,
  stage: Stage,
  { api, clock }: Context,
  message?: string,
): Promise<Migration> {
  const moved = movedTo(migration, stage, clock.now(), message);
  return api.update(Migrations, moved, { subresource: 'status' });
}
