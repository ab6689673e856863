import type { Job } from '@kcm/core';

export function isIndexed({ spec }: Job): boolean {
  return spec?.completionMode === 'Indexed';
}

/** Whether a pod that is being deleted holds its place until it has ended. */
export function awaitsTermination({ spec }: Job): boolean {
  return spec?.podReplacementPolicy === 'Failed' || spec?.podFailurePolicy !== undefined;
}

export function hasLimitPerIndex({ spec }: Job): boolean {
  return spec?.backoffLimitPerIndex !== undefined;
}

/** The other controller that the Job is left to, if any. */
export function externalManagerOf(
  { spec }: Job,
  options: { readonly managedBy: boolean },
): string | undefined {
  const isOurs = !options.managedBy || spec?.managedBy === 'kubernetes.io/job-controller';
  return isOurs ? undefined : spec?.managedBy;
}
