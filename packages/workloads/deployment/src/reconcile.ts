import {
  claim,
  controllerOf,
  Deployments,
  inParallel,
  isTerminating,
  messageOf,
  hasReason,
  ReplicaSets,
  type Deployment,
  type ReplicaSet,
} from '@kcm/core';
import { hasChosen, POD_REPLACEMENT, reportUnknownChoices } from '@kcm/pod-control';
import { numberIn, ROLLBACK_TO } from './annotations.js';
import type { Context } from './context.js';
import { currentSetName } from './current-set.js';
import { FamilyWriter } from './family-writer.js';
import type { Family } from './family.js';
import { expiredSets, rollBack } from './history.js';
import { isComplete, progressing } from './progress.js';
import { report } from './report.js';
import { explainTerminating, livePodsOf, reportWaits } from './waits.js';
import { rolloutStep, type Step } from './rollout.js';
import { hasBeenScaled, scalingStep } from './scaling.js';

/** Takes the steps that need no pod to change. The ReplicaSets' statuses wake it for the next. */
export async function reconcile(deployment: Deployment, context: Context): Promise<void> {
  const { api, explain, related } = context;
  const claimed = await claim(api, {
    owner: deployment,
    ownerResource: Deployments,
    resource: ReplicaSets,
    candidates: related.replicaSets,
  });
  const writer = await FamilyWriter.open(deployment, claimed, context);
  if (isTerminating(deployment)) {
    explain('It is being deleted, so its ReplicaSets are left as they are.');
    return report(deployment, writer.family, { isRollingOut: false }, context);
  }
  reportUnknownChoices(deployment, context, (reason, message) => {
    context.events.warning(Deployments, deployment, reason, message);
  });
  await writer.updateCurrent();
  await writer.updateOld();
  const countsTerminating = hasChosen(deployment, POD_REPLACEMENT);
  if (countsTerminating) explainTerminating(writer.family, context);

  const isPaused = deployment.spec?.paused ?? false;
  const rollbackTo = numberIn(deployment, ROLLBACK_TO);
  if (rollbackTo !== undefined && !isPaused) {
    return answerRollback(deployment, writer.family, rollbackTo, context);
  }

  const isRollingOut = !isPaused && !hasBeenScaled(deployment, writer.family);
  const decide = (): Step => {
    const step = isRollingOut
      ? rolloutStep(deployment, writer.family, (set) => livePodsOf(set, context)[0]?.metadata.name)
      : scalingStep(deployment, writer.family);
    explain(step.why);
    return step;
  };
  reportWaits(deployment, writer.family, context);
  let step = decide();
  if (step.create !== undefined) {
    if (!(await beginRollout(deployment, writer, step.create, context))) return;
    step = decide();
  }
  try {
    await writer.resize(step);
    // Old pods that go make room for new ones, and their ReplicaSet can then make all in one batch.
    if (isRollingOut && step.resizes) await writer.resize(decide());
  } finally {
    // The deadline also runs while ReplicaSets cannot be written.
    await report(deployment, writer.family, { isRollingOut }, context);
  }

  if (isPaused ? rollbackTo === undefined : isComplete(deployment, deployment.status)) {
    // Terminating pods are counted by their ReplicaSet, so it must outlast them.
    const expired = expiredSets(deployment, writer.family).filter(
      (set) => !countsTerminating || livePodsOf(set, context).length === 0,
    );
    await inParallel(expired, (set) => api.delete(ReplicaSets, set, { ifUnchanged: true }));
  }
}

/** Resolves to whether the ReplicaSet was made. */
async function beginRollout(
  deployment: Deployment,
  writer: FamilyWriter,
  replicas: number,
  context: Context,
): Promise<boolean> {
  const { caches, events, explain } = context;
  const name = currentSetName(deployment);
  const rival = caches.replicaSets.get({ namespace: deployment.metadata.namespace, name });
  if (rival) {
    await avoidCollision(deployment, rival, context);
    return false;
  }
  try {
    await writer.createCurrent(replicas);
    return true;
  } catch (error) {
    if (hasReason(error, 'NamespaceTerminating')) {
      explain('The namespace is being deleted, and takes no new ReplicaSet.');
      return false;
    }
    // Once the cache shows what has the name, it is either ours or a collision.
    if (hasReason(error, 'AlreadyExists')) throw error;
    const message = `Failed to create new replica set "${name}": ${messageOf(error)}`;
    events.warning(Deployments, deployment, 'ReplicaSetCreateError', message);
    const beginning = progressing('ReplicaSetCreateError', message);
    await report(deployment, writer.family, { isRollingOut: false, beginning }, context);
    throw error;
  }
}

/** Counts the collision, which changes the hash and so the name. */
async function avoidCollision(
  deployment: Deployment,
  rival: ReplicaSet,
  { api, explain }: Context,
): Promise<void> {
  const { name, uid } = rival.metadata;
  // It may have just been orphaned by a Deployment of the same name, and be ours to adopt.
  const live = await api.get(ReplicaSets, rival.metadata);
  if (live?.metadata.uid !== uid || controllerOf(live)?.uid !== controllerOf(rival)?.uid) {
    throw new Error(`ReplicaSet ${name} has changed, and the cache has yet to show it`);
  }
  explain(`Another ReplicaSet is named ${name}, so a different hash is needed.`);
  const collisionCount = (deployment.status?.collisionCount ?? 0) + 1;
  const status = { ...deployment.status, collisionCount };
  await api.updateStatus(Deployments, { ...deployment, status });
}

async function answerRollback(
  deployment: Deployment,
  family: Family,
  revision: bigint,
  { api, events, explain }: Context,
): Promise<void> {
  const { deployment: answered, type, reason, message } = rollBack(deployment, family, revision);
  explain(message);
  await api.update(Deployments, answered);
  events[type](Deployments, deployment, reason, message);
}
