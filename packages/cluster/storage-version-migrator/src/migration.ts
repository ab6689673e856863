import {
  conditionOf,
  timestamp,
  type Index,
  type StorageVersionMigration as Migration,
} from '@kcm/core';

const REASONS = {
  Running: 'StorageVersionMigrationInProgress',
  Succeeded: 'StorageVersionMigrationSucceeded',
  Failed: 'StorageVersionMigrationFailed',
};
export type Stage = keyof typeof REASONS;

export function isAt(migration: Migration, stage: Stage): boolean {
  return conditionOf(migration, stage)?.status === 'True';
}

export function hasEnded(migration: Migration): boolean {
  return isAt(migration, 'Succeeded') || isAt(migration, 'Failed');
}

/** Such as `deployments.apps`. */
export function resourceIdOf({ spec }: Migration): string {
  return [spec?.resource.resource, spec?.resource.group].filter(Boolean).join('.');
}

export const byPendingResource: Index<Migration> = (migration) =>
  hasEnded(migration) ? [] : [resourceIdOf(migration)];

/** The migration at a new stage. The server lets no other be true beside it. */
export function movedTo(
  migration: Migration,
  stage: Stage,
  now: number,
  message?: string,
): Migration {
  const others = (migration.status?.conditions ?? [])
    .filter(({ type }) => type !== stage)
    .map((one) => (one.type === 'Running' ? { ...one, status: 'False' } : one));
  const reason = REASONS[stage];
  const condition = {
    type: stage,
    status: 'True',
    reason,
    message,
    lastUpdateTime: timestamp(now),
  };
  return { ...migration, status: { ...migration.status, conditions: [...others, condition] } };
}
