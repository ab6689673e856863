import { keyOf, type Job, type Model } from '@kcm/core';
import type { JobPod } from '../pods/views.js';

type Rule = Model<'V1PodFailurePolicyRule'>;

/** A rule with an action from a later Kubernetes is skipped, as the API asks. */
const ACTIONS = new Set(['FailJob', 'FailIndex', 'Ignore', 'Count']);

export interface Ruling {
  readonly action: string;
  readonly message: string;
}

/** What the first matching rule of the Job's pod failure policy says about a failed pod. */
export function rulingOn(pod: JobPod, job: Job): Ruling | undefined {
  for (const [position, rule] of (job.spec?.podFailurePolicy?.rules ?? []).entries()) {
    const { action } = rule;
    const evidence =
      ACTIONS.has(action) && (exitMatching(rule, pod) ?? conditionMatching(rule, pod));
    if (evidence)
      return { action, message: `${evidence} matching ${action} rule at index ${position}` };
  }
  return undefined;
}

export function isIgnored(pod: JobPod, job: Job): boolean {
  return rulingOn(pod, job)?.action === 'Ignore';
}

function exitMatching({ onExitCodes }: Rule, { metadata, failure }: JobPod): string | undefined {
  if (!onExitCodes) return undefined;
  const { containerName, operator, values } = onExitCodes;
  const statuses = [
    ...(failure?.containerStatuses ?? []),
    ...(failure?.initContainerStatuses ?? []),
  ];
  for (const { name, state } of statuses) {
    const code = state?.terminated?.exitCode;
    if (!code || (containerName ?? name) !== name) continue;
    if (operator === (values.includes(code) ? 'In' : 'NotIn')) {
      return `Container ${name} for pod ${keyOf(metadata)} failed with exit code ${code}`;
    }
  }
  return undefined;
}

function conditionMatching(
  { onPodConditions }: Rule,
  { metadata, failure }: JobPod,
): string | undefined {
  const found = failure?.conditions?.find(({ type, status }) =>
    onPodConditions?.some((pattern) => pattern.type === type && pattern.status === status),
  );
  return found && `Pod ${keyOf(metadata)} has condition ${found.type}`;
}
