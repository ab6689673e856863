import { Jobs, type Draft, type Job, type Labels, type Model, type Pod } from '@kcm/core';
import { podFromTemplate } from '@kcm/pod-control';
import { isIgnored } from '../counting/failure-policy.js';
import { hasLimitPerIndex } from '../spec.js';
import {
  FAILURE_COUNT,
  IGNORED_FAILURE_COUNT,
  INDEX,
  numberIn,
  TRACKING,
  type JobPod,
} from './views.js';

/** Of a longer `generateName`, the end would be cut off. */
const LONGEST_PREFIX = 58;
const INDEX_VARIABLE = {
  name: 'JOB_COMPLETION_INDEX',
  valueFrom: { fieldRef: { fieldPath: `metadata.labels['${INDEX}']` } },
};

/** One more pod, for this index if the Job has them. */
export function podFor(job: Job, index?: number, lastAttempt?: JobPod): Draft<Pod> {
  const pod = podFromTemplate(Jobs, job, job.spec?.template);
  const finalizers = [...new Set([...(pod.metadata.finalizers ?? []), TRACKING])];
  const metadata = { ...pod.metadata, finalizers };
  if (index === undefined || !pod.spec) return { ...pod, metadata };

  const { name } = job.metadata;
  const suffix = `-${index}-`;
  return {
    metadata: {
      ...metadata,
      generateName: name.slice(0, LONGEST_PREFIX - suffix.length).replace(/\.$/, '') + suffix,
      labels: { ...metadata.labels, [INDEX]: `${index}` },
      annotations: {
        ...metadata.annotations,
        [INDEX]: `${index}`,
        ...failureCounts(job, lastAttempt),
      },
    },
    spec: {
      ...pod.spec,
      hostname: `${name}-${index}`,
      initContainers: pod.spec.initContainers?.map(withIndexVariable),
      containers: pod.spec.containers.map(withIndexVariable),
    },
  };
}

function withIndexVariable(container: Model<'V1Container'>): Model<'V1Container'> {
  const { env = [] } = container;
  if (env.some(({ name }) => name === INDEX_VARIABLE.name)) return container;
  return { ...container, env: [...env, INDEX_VARIABLE] };
}

function failureCounts(job: Job, lastAttempt: JobPod | undefined): Labels {
  if (!hasLimitPerIndex(job)) return {};
  if (!lastAttempt) return { [FAILURE_COUNT]: '0' };
  const wasIgnored = isIgnored(lastAttempt, job);
  const counted = (numberIn(lastAttempt, FAILURE_COUNT) ?? 0) + (wasIgnored ? 0 : 1);
  const ignored = (numberIn(lastAttempt, IGNORED_FAILURE_COUNT) ?? 0) + (wasIgnored ? 1 : 0);
  return {
    [FAILURE_COUNT]: `${counted}`,
    ...(ignored > 0 && { [IGNORED_FAILURE_COUNT]: `${ignored}` }),
  };
}
