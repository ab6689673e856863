import { conditionOf, deepEqual, Deployments, own, type Deployment } from '@kcm/core';
import { annotated, REVISION } from './annotations.js';
import type { Context } from './context.js';
import type { Family } from './family.js';
import { deadlineOf, type Status } from './progress.js';
import { isUrgent, statusOf, type Circumstances } from './status.js';

/** Stores the Deployment's status and revision, now or soon, and sets the alarm for its deadline. */
export async function report(
  deployment: Deployment,
  family: Family,
  circumstances: Pick<Circumstances, 'isRollingOut' | 'beginning'>,
  context: Context,
): Promise<void> {
  const { api, clock, defer, memory, options, state } = context;
  const now = clock.now();
  const status = statusOf(deployment, family, {
    now,
    beginning: memory.beginning,
    reportsTerminating: options.terminatingReplicas,
    ...circumstances,
  });
  explainConditions(status, context);
  const deadline = deadlineOf(deployment, conditionOf({ status }, 'Progressing'));
  if (circumstances.isRollingOut && deadline !== undefined) context.requeueAfter(deadline - now);

  const revision = own(family.current?.metadata.annotations, REVISION);
  const isRevised = !!revision && revision !== own(deployment.metadata.annotations, REVISION);
  if (isRevised || !deepEqual(status, deployment.status)) {
    const canWait = !isRevised && !isUrgent(deployment, family, status);
    if (canWait && defer(memory.pacer.holdMs(clock.monotonic(), state.turns))) return;
    // The status subresource takes annotations too, and does not raise the generation for them.
    const revised = isRevised ? annotated(deployment, { [REVISION]: revision }) : deployment;
    await api.updateStatus(Deployments, { ...revised, status });
  }
  memory.beginning = undefined;
  memory.pacer.caughtUp();
}

function explainConditions({ conditions = [] }: Status, { explain }: Context): void {
  for (const { type, reason, message = '' } of conditions) {
    if (type === 'ReplicaFailure') explain(`A ReplicaSet cannot scale: ${message}`);
    if (reason === 'ProgressDeadlineExceeded') {
      explain('Nothing advanced within progressDeadlineSeconds. It goes on as soon as it can.');
    }
  }
}
