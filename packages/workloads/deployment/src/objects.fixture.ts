import { DESIRED_REPLICAS, MAX_REPLICAS, REVISION } from './annotations.js';

export const template = (image) => ({
  metadata: { labels: { app: 'web' } },
  spec: { containers: [{ name: 'app', image }] },
});

export function deployment({ surge = '25%', unavailable = '25%', metadata, status, ...spec } = {}) {
  return {
    metadata: { name: 'web', uid: 'web', generation: 2, ...metadata },
    spec: {
      replicas: 10,
      selector: { matchLabels: { app: 'web' } },
      template: template('new'),
      strategy: {
        type: 'RollingUpdate',
        rollingUpdate: { maxSurge: surge, maxUnavailable: unavailable },
      },
      progressDeadlineSeconds: 600,
      ...spec,
    },
    status,
  };
}

export const RECREATE = { strategy: { type: 'Recreate' } };

/** A ReplicaSet whose image is its name. Ages being equal, names give the order. */
export function set(
  name,
  replicas,
  available = replicas,
  { revision, sizedFor, metadata, status } = {},
) {
  const annotations = {
    ...(revision && { [REVISION]: String(revision) }),
    ...(sizedFor && {
      [DESIRED_REPLICAS]: String(sizedFor[0]),
      [MAX_REPLICAS]: String(sizedFor[1]),
    }),
    ...metadata?.annotations,
  };
  return {
    metadata: { name, uid: name, generation: 1, ...metadata, annotations },
    spec: { replicas, template: template(name) },
    status: {
      observedGeneration: 1,
      replicas,
      readyReplicas: available,
      availableReplicas: available,
      ...status,
    },
  };
}

/** The one named `new` is current. */
export const family = (...sets) => ({
  current: sets.find(({ metadata }) => metadata.name === 'new'),
  old: sets.filter(({ metadata }) => metadata.name !== 'new'),
});

/** A step as text, such as `a=3 new=5`. */
export function moves({ create, resizes = [] }) {
  if (create !== undefined) return `create=${create}`;
  return resizes.map((resize) => `${resize.set.metadata.name}=${resize.replicas}`).join(' ');
}
