import { Pods, type KubeObject, type PlannedWrite } from '@kcm/core';
import type { Context } from './examiner.js';
import type { Diagnosis, NextStep } from './finding.js';
import { quoting } from './wording.js';

/** Go tries again within 1,000 s, and may hold a repeated event back for five minutes more. */
const REFUSAL_LASTS_MS = 25 * 60_000;
const REFUSAL_REASONS = ['FailedCreate', 'FailedDelete', 'ReplicaSetCreateError'];
/** What controllers and the apiserver put before the reason. */
const PREAMBLE =
  /^(\(combined from similar events\): )?(Error \w+( job)?: |.*? failed error: |Failed to create new replica set "[^"]*": )?(\S+ "[^"]*" is forbidden: |Internal error occurred: )?/;

type Advice = (name: string, inNamespace: string[]) => NextStep;

const ADVICE: readonly [RegExp, Advice][] = [
  [
    /exceeded quota: ([^\s,]+)/,
    (name, inNamespace) => ({
      advice: 'Raise the quota, or free some of it',
      kubectl: ['describe', `resourcequota/${name}`, ...inNamespace],
    }),
  ],
  [
    /failed quota: \S+ must specify/,
    () => ({ advice: 'Give each container the requests and limits that the quota counts' }),
  ],
  [
    /failed calling webhook "([^"]+)"/,
    (name) => ({
      advice: `Repair the server behind the webhook ${name}, or remove its configuration`,
      kubectl: ['get', 'validatingwebhookconfigurations,mutatingwebhookconfigurations'],
    }),
  ],
  [
    /admission webhook "([^"]+)" denied|ValidatingAdmissionPolicy '([^']+)'/,
    (name) => ({ advice: `Change the template so that ${name} admits it` }),
  ],
  [
    /violates PodSecurity/,
    () => ({ advice: "Change the template's securityContext, or the namespace's enforced level" }),
  ],
  [
    /serviceaccount "([^"]+)" not found/,
    (name, inNamespace) => ({
      advice: 'Create the account, or name another',
      kubectl: ['create', 'serviceaccount', name, ...inNamespace],
    }),
  ],
];

interface Conditioned extends KubeObject {
  readonly status?: {
    readonly conditions?: readonly { type: string; status: string; message?: string }[];
  };
}

/**
 * Why the apiserver refuses what a controller would write. To try the write, even as a dry run, takes
 * the right to make it, so this is what the cluster's own manager reported when it tried.
 */
export async function refusalOf(
  object: Conditioned,
  writes: readonly PlannedWrite[] | undefined,
  { reads, now }: Context,
): Promise<Diagnosis | undefined> {
  if (writes?.every(({ subresource }) => subresource)) return undefined;
  const failure = object.status?.conditions?.find(({ type }) => type === 'ReplicaFailure');
  let message = failure?.status === 'True' ? failure.message : undefined;
  if (message === undefined) {
    const events = await reads.events(object);
    const refusal = events.find((one) => one.isWarning && REFUSAL_REASONS.includes(one.reason));
    const success = events.find(({ reason }) => reason === 'SuccessfulCreate');
    const since = Math.max(now - REFUSAL_LASTS_MS, success?.at ?? 0);
    message = refusal && refusal.at >= since ? refusal.message : undefined;
  }
  if (message === undefined) return undefined;
  const { verb = 'create', resource = Pods } = writes?.find((one) => !one.subresource) ?? {};
  const what = resource.id === Pods.id ? 'pods' : `a ${resource.kind}`;
  return describeRefusal(`It cannot ${verb} ${what}`, message, object.metadata.namespace);
}

export function describeRefusal(lead: string, message: string, namespace = 'default'): Diagnosis {
  const [next] = ADVICE.flatMap(([pattern, advice]) => {
    const match = pattern.exec(message);
    return match ? advice(match[1] ?? match[2] ?? '', ['-n', namespace]) : [];
  });
  const says = [quoting(lead, message.replace(PREAMBLE, ''))];
  return { state: 'stuck', says, next };
}
