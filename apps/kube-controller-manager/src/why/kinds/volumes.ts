import {
  inParallel,
  PersistentVolumeClaims,
  PersistentVolumes,
  type KubeObject,
  type Opinion,
} from '@kcm/core';
import { anyWrites, dueWork } from '../due-work.js';
import { examiner, type Context } from '../examiner.js';
import { findingOf, type Diagnosis, type Finding } from '../finding.js';
import { quoting, sentence } from '../wording.js';
import { troubledNode } from './node-health.js';

/** Go's binder finds a new volume for a waiting claim only at its next round, every 15 s. */
const BINDER_ROUND_MS = 20_000;
const PROVISIONING_MS = 120_000;
/** The reasons of the binder's events for a claim that needs only a pod. */
const AWAITS_POD = ['WaitForFirstConsumer', 'WaitForPodScheduled'];
const FOR_ADMINISTRATORS = / If volume creation is delayed, .*/;

const ExaminedClaims = PersistentVolumeClaims.select(
  'metadata.creationTimestamp',
  'spec.volumeName',
  'status.phase',
);

export const claims = examiner(ExaminedClaims, async (claim, context) => {
  if (claim.status?.phase === 'Bound')
    return {
      state: 'settled',
      says: [`It is bound to the volume ${claim.spec?.volumeName ?? ''}.`],
    };
  const [opinion, stored] = await Promise.all([
    context.ask('persistentvolume-binder'),
    context.reads.events(claim),
  ]);
  const due = dueWork(claim, anyWrites(opinion), context, BINDER_ROUND_MS);
  if (due) return { ...due, says: ['It has no volume.', ...due.says] };

  // If the binder cannot be asked, the cluster's own has said the same in an event.
  const verdict = opinion.events[0] ?? stored[0];
  const notes = opinion.notes.length > 0 ? opinion.notes : [verdict?.message ?? 'It has no volume'];
  const says = notes.map((note) => sentence(note.replace(FOR_ADMINISTRATORS, '')));
  const reason = verdict?.reason ?? '';
  if (AWAITS_POD.includes(reason)) return { state: 'waiting', says };
  const isYoung = context.sinceMs(claim.metadata.creationTimestamp) < PROVISIONING_MS;
  if (!['ExternalProvisioning', 'Provisioning'].includes(reason)) {
    const isAboutClass = /storage ?class/.test(verdict?.message ?? '');
    const advice = 'Use a class that exists, or create a volume that fits';
    const next = isAboutClass ? { advice, kubectl: ['get', 'storageclasses'] } : undefined;
    return { state: verdict || !isYoung ? 'stuck' : 'waiting', says, next };
  }
  const failure = stored.find((one) => one.reason === 'ProvisioningFailed');
  if (failure) return { state: 'stuck', says: [quoting('Its provisioner fails', failure.message)] };
  const next = { advice: 'If this lasts, check that the provisioner runs' };
  return { state: isYoung ? 'waiting' : 'stuck', says, next };
});

export const volumes = examiner(
  PersistentVolumes.select('spec.persistentVolumeReclaimPolicy', 'status.phase', 'status.message'),
  ({ spec, status: { phase = 'Pending', message } = {} }) => {
    if (phase === 'Failed')
      return { state: 'stuck', says: [quoting('It cannot be reclaimed', message)] };
    if (phase !== 'Released')
      return { state: phase === 'Pending' ? 'waiting' : 'settled', says: [`It is ${phase}.`] };
    return spec?.persistentVolumeReclaimPolicy === 'Retain'
      ? { state: 'settled', says: ['Its claim has gone, and its policy is to retain it.'] }
      : { state: 'waiting', says: ['Its claim has gone, and it waits to be reclaimed.'] };
  },
);

/** Those of a scheduled pod's claims that are not bound, or whose volumes are not where they are needed. */
export async function unattachedClaims(
  pod: KubeObject,
  pointers: Opinion['awaited'],
  context: Context,
): Promise<Finding[]> {
  const unbound = (await context.follow(pointers)).filter(({ state }) => state !== 'settled');
  if (unbound.length > 0) return unbound;
  const found = await inParallel(pointers, async ({ resource, at }) => {
    const opinion = await context.ask('persistentvolume-attach-detach', { resource, at });
    if (!opinion.isWaiting) return [];
    return findingOf(resource, at, await attachmentTrouble(opinion, pod, context));
  });
  return found.flat();
}

async function attachmentTrouble(
  opinion: Opinion,
  pod: KubeObject,
  context: Context,
): Promise<Diagnosis> {
  const says = opinion.notes.map(sentence);
  const names = new Set(opinion.awaited.map(({ at }) => at.name));
  const nodes = await inParallel(names, (name) => troubledNode(name, context));
  const causes = nodes.filter((node) => node !== undefined);
  const due = dueWork(pod, anyWrites(opinion), context);
  if (due) return { ...due, says: [...says, ...due.says], causes };
  const hasFailed = opinion.events.some(({ type }) => type === 'warning');
  return { state: hasFailed ? 'stuck' : 'waiting', says, causes };
}
