import { conditionOf, isReady, Nodes, type ObjectOf } from '@kcm/core';
import type { Context } from '../examiner.js';
import { findingOf, type Diagnosis, type Finding } from '../finding.js';
import { UNREAD } from '../reads.js';
import { quoting, roughly } from '../wording.js';

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute';

export const ExaminedNodes = Nodes.select('spec.unschedulable', 'status.conditions');

/** The node, if it is known to be gone or not ready. */
export async function troubledNode(name: string, context: Context): Promise<Finding | undefined> {
  const node = await context.reads.get(ExaminedNodes, { name });
  if (node === UNREAD) return undefined;
  const trouble = node ? illnessOf(node, context) : GONE;
  return trouble && findingOf(Nodes, { name }, trouble);
}

const GONE: Diagnosis = { state: 'stuck', says: ['It no longer exists.'] };

export function illnessOf(
  node: ObjectOf<typeof ExaminedNodes>,
  { sinceMs }: Context,
): Diagnosis | undefined {
  if (isReady(node)) return undefined;
  const { name } = node.metadata;
  const { status, message, lastTransitionTime } = conditionOf(node, 'Ready') ?? {};
  if (!status) return { state: 'waiting', says: ['Its kubelet has never reported.'] };
  const duration = roughly(sinceMs(lastTransitionTime));
  if (status === 'False') {
    const says = [quoting(`It has not been ready for ${duration}`, message)];
    const next = { advice: "Read the kubelet's log on that machine" };
    return { state: 'stuck', says, next, trouble: message };
  }
  return {
    state: 'stuck',
    says: [`It has stopped reporting, and was marked unreachable ${duration} ago.`],
    trouble: 'silent',
    next: {
      advice: 'Bring it back. Only if the machine is off, have its pods and volumes moved',
      kubectl: ['taint', `node/${name}`, OUT_OF_SERVICE],
    },
  };
}
