import {
  APIServices,
  counted,
  CustomResourceDefinitions,
  defineResource,
  inParallel,
  isFinished,
  isRecord,
  Namespaces,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  type KubeObject,
  type Namespace,
  type Opinion,
} from '@kcm/core';
import { anyWrites, dueWork } from '../due-work.js';
import { pointersTo, type Consulted, type Context } from '../examiner.js';
import { worstOf, type Diagnosis, type Finding } from '../finding.js';
import { UNREAD } from '../reads.js';
import { argumentsFor, roughly, sentence } from '../wording.js';
import { troubledNode } from './node-health.js';
import type { ExaminedPod } from './pods.js';

/** A finalizer that stays longer is taken to be stuck. So is a pod that outstays its grace period by this much. */
const PATIENCE_MS = 15_000;

const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';
const MOST_INSTANCES = 20;

/** The finalizers that a built-in controller removes. */
const REMOVERS = new Map<string, Consulted>([
  ['foregroundDeletion', 'garbage-collector'],
  ['orphan', 'garbage-collector'],
  ['kubernetes.io/pvc-protection', 'persistentvolumeclaim-protection'],
  ['kubernetes.io/pv-protection', 'persistentvolume-protection'],
]);

/** Finds what keeps an object that has been deleted: a node, its content, or its finalizers. */
export async function examineDeletion(object: KubeObject, context: Context): Promise<Diagnosis> {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  const { id } = context.resource;
  const stopping = id === Pods.id && (await podShutdown(object, context));
  if (stopping) return stopping;
  const holds = [
    ...(id === Namespaces.id ? await namespaceContent(object as Namespace, context) : []),
    ...(await inParallel(finalizers, (one) => heldBy(one, object, context))),
  ];
  const lead = `It was deleted ${roughly(context.sinceMs(deletionTimestamp))} ago.`;
  const says = holds.flatMap((hold) => hold.says);
  // Other finalizers may wait for the same cause, as a provisioner's does for the claim, and must not be skipped.
  const explained = holds.filter(({ causes }) => causes?.length);
  return {
    state: worstOf(['waiting', ...holds.map(({ state }) => state)]),
    says: [lead, ...says],
    trouble: says.join(),
    next: (explained.length > 0 ? explained : holds).find(({ next }) => next)?.next,
    causes: holds.flatMap(({ causes = [] }) => causes),
  };
}

/** A pod's `deletionTimestamp` is the end of its grace period. The kubelet ends that once it has stopped the pod. */
async function podShutdown(pod: ExaminedPod, context: Context): Promise<Diagnosis | undefined> {
  const nodeName = pod.spec?.nodeName;
  if (!nodeName || isFinished(pod) || !pod.metadata.deletionGracePeriodSeconds) return undefined;
  const node = await troubledNode(nodeName, context);
  const lead = 'It has been deleted';
  if (node) {
    const says = [`${lead}, and only its node can confirm that it has stopped.`];
    return { state: 'stuck', says, causes: [node] };
  }
  const overdueMs = context.sinceMs(pod.metadata.deletionTimestamp);
  if (overdueMs < PATIENCE_MS) {
    const says = [`${lead}, and has up to ${roughly(-overdueMs)} more to stop.`];
    return { state: 'waiting', says, trouble: 'stopping' };
  }
  return {
    state: 'stuck',
    says: [`${lead}, and its node ${nodeName} should have stopped it ${roughly(overdueMs)} ago.`],
    trouble: `not stopped by ${nodeName}`,
    next: { advice: "Check that node, and its kubelet's log" },
  };
}

async function heldBy(finalizer: string, object: KubeObject, context: Context): Promise<Diagnosis> {
  const instances = finalizer === CRD_CLEANUP && (await customObjects(object, context));
  if (instances) return instances;
  const remover = REMOVERS.get(finalizer);
  if (!remover) return foreignFinalizer(finalizer, object, context);
  const opinion = await context.ask(remover);
  const awaited = [...opinion.awaited, ...(await claimOf(object, context))];
  const causes = (await context.follow(awaited)).map((one) => stillThere(one, remover));
  // With a kind unread, there may be a dependent that the controller did not see.
  const isBlind = opinion.unread.length > 0 && causes.length === 0;
  const due = isBlind ? undefined : dueWork(object, anyWrites(opinion), context);
  const lead = `The finalizer ${finalizer} holds it`;
  if (due) return { ...due, says: [`${lead}.`, ...due.says], causes };
  if (isBlind) return { state: 'waiting', says: [`${lead}, for something that cannot be read.`] };
  const says =
    remover === 'garbage-collector' && causes.length > 0
      ? ['It waits for its dependents to go first.']
      : opinion.notes.map(sentence);
  return { state: 'waiting', says, causes };
}

/** The apiserver keeps a CustomResourceDefinition until the objects of its kind have gone. */
async function customObjects(
  { metadata }: KubeObject,
  context: Context,
): Promise<Diagnosis | undefined> {
  const definition = await context.reads.get(CustomResourceDefinitions, metadata);
  if (!definition || definition === UNREAD) return undefined;
  const { group, names, scope, versions } = definition.spec;
  const version = versions.find(({ served }) => served)?.name ?? '';
  const resource = defineResource({ ...names, group, version, namespaced: scope === 'Namespaced' });
  const all = await context.reads.list(resource.select());
  if (all === UNREAD || all.length === 0) return undefined;
  const found = await context.follow(pointersTo(resource, all.slice(0, MOST_INSTANCES)));
  const says = [`It waits for ${counted(all.length, 'object')} of its kind to go.`];
  return { state: 'waiting', says, causes: found.map((one) => stillThere(one)) };
}

/** A deleted volume waits for its claim. */
async function claimOf(object: KubeObject, context: Context): Promise<Opinion['awaited']> {
  if (context.resource.id !== PersistentVolumes.id) return [];
  const volume = await context.reads.get(PersistentVolumes, object.metadata);
  const { namespace, name } = (volume !== UNREAD && volume?.spec?.claimRef) || {};
  return name ? [{ resource: PersistentVolumeClaims, at: { namespace, name } }] : [];
}

/** What a deletion waits for is a cause even if all is well with it. */
function stillThere(finding: Finding, remover?: Consulted): Finding {
  if (finding.state !== 'settled') return finding;
  if (!remover?.endsWith('protection'))
    return { ...finding, state: 'waiting', says: ['It has not been deleted yet.'] };
  const kubectl = ['delete', ...argumentsFor(finding.resource, finding.objects[0])];
  const next = {
    advice: 'If it is no longer needed, delete it or the workload that makes it',
    kubectl,
  };
  return { ...finding, state: 'stuck', next };
}

async function foreignFinalizer(
  finalizer: string,
  { metadata }: KubeObject,
  context: Context,
): Promise<Diagnosis> {
  const isLate = context.sinceMs(metadata.deletionTimestamp) > PATIENCE_MS;
  const setter = await setterOf(finalizer, { metadata }, context);
  const path = `/metadata/finalizers/${metadata.finalizers?.indexOf(finalizer) ?? 0}`;
  const patch = [
    { op: 'test', path, value: finalizer },
    { op: 'remove', path },
  ];
  const target = argumentsFor(context.resource, metadata);
  return {
    state: isLate ? 'stuck' : 'waiting',
    says: [`The finalizer ${finalizer} holds it${setter ? `, and was set by ${setter}` : ''}.`],
    next: {
      advice:
        'Check the controller that should remove it. If that is gone for good, skip its clean-up',
      kubectl: ['patch', ...target, '--type=json', '-p', JSON.stringify(patch)],
    },
  };
}

/** Who `managedFields` say added a finalizer, which is usually the controller that removes it. */
async function setterOf(
  finalizer: string,
  { metadata }: KubeObject,
  { resource, reads }: Context,
): Promise<string | undefined> {
  const view = defineResource(resource).select('metadata.managedFields' as 'metadata.name');
  const live = await reads.get(view, metadata);
  const { managedFields = [] } = (live === UNREAD ? {} : (live?.metadata ?? {})) as {
    managedFields?: { manager?: string; fieldsV1?: Record<string, Record<string, unknown>> }[];
  };
  return managedFields.find(({ fieldsV1 }) => {
    const finalizers = fieldsV1?.['f:metadata']?.['f:finalizers'];
    return isRecord(finalizers) && Object.hasOwn(finalizers, `v:${JSON.stringify(finalizer)}`);
  })?.manager;
}

async function namespaceContent(namespace: Namespace, context: Context): Promise<Diagnosis[]> {
  if (!namespace.spec?.finalizers?.length) return [];
  const opinion = await context.ask('namespace');
  const causes = (await context.follow(opinion.awaited)).map((one) => stillThere(one));
  const reported = namespace.status?.conditions?.filter(({ status }) => status === 'True') ?? [];
  const asReported = reported.map(({ message = '' }) => sentence(message));
  // The cluster's own controller can tell of a refused delete, and of kinds that we may not list.
  const isRefused = reported.some(({ type }) => type === 'NamespaceDeletionContentFailure');
  if (isRefused) return [{ state: 'stuck', says: asReported, causes }];
  const isBlind = opinion.unread.length > 0;
  const due = isBlind ? undefined : dueWork(namespace, anyWrites(opinion), context, PATIENCE_MS);
  if (due) return [{ ...due, causes }];
  if (causes.length === 0)
    return [{ state: 'waiting', says: isBlind ? asReported : opinion.notes.map(sentence) }];
  const isApi = ({ resource }: Finding): boolean => resource.id === APIServices.id;
  const says = [
    ...(causes.every(isApi) ? [] : ['It waits for what is left in it.']),
    ...(causes.some(isApi) ? ['It cannot be known to be empty while an API does not answer.'] : []),
  ];
  return [{ state: 'waiting', says, causes }];
}
