import { defineController, keyOf, option, referenced, type Index } from '@kcm/core';
import { claimKeyOf, claimsOf } from '@kcm/volume-sources';
import { describe, reversed, VolumeUsers } from './conflicts.js';
import { mountsOf } from './mounts.js';
import { ClaimView, DriverView, PodView, VolumeView, type Pod } from './views.js';

/** For one pod and volume. A thousand pods with a label each would otherwise make a million. */
const MOST_CONFLICTS = 20;

const CONFLICT = {
  name: 'selinux_warning_controller_selinux_volume_conflict',
  help: 'Two pods that use one volume and cannot both mount it on one node.',
  labelNames: [
    'property',
    'pod1_namespace',
    'pod1_name',
    'pod1_value',
    'pod2_namespace',
    'pod2_name',
    'pod2_value',
  ],
} as const;

const byClaim: Index<Pod> = (pod) => claimsOf(pod).map(keyOf);

/** Warns of pods that share a volume and want it mounted with different SELinux contexts. */
export const seLinuxWarningController = defineController({
  name: 'selinux-warning-controller',
  eventSource: 'selinux_warning',
  queueName: 'selinux_warning',
  isOffByDefault: true,
  options: {
    changePolicy: option.gate(
      'SELinuxChangePolicy',
      true,
      'The SELinux warning controller may run.',
    ),
  },
  enabled: ({ changePolicy }) => changePolicy,
  for: PodView,
  related: { claims: referenced(ClaimView, byClaim) },
  watches: { volumes: VolumeView, drivers: DriverView },

  setup({ metrics, signal }) {
    const users = new VolumeUsers();
    metrics.sampled(CONFLICT, signal, (gauge) => {
      for (const { property, pod, value, otherPod, otherValue } of users.all(MOST_CONFLICTS)) {
        const labels = {
          property,
          pod1_namespace: pod.metadata.namespace,
          pod1_name: pod.metadata.name,
          pod1_value: value,
          pod2_namespace: otherPod.metadata.namespace,
          pod2_name: otherPod.metadata.name,
          pod2_value: otherValue,
        };
        gauge.set(labels, 1);
      }
    });
    return users;
  },

  triggers: ({ caches }) => ({
    volumes: {
      keys: (volume) =>
        caches.primary.by(byClaim, claimKeyOf(volume) ?? '').map(({ metadata }) => keyOf(metadata)),
    },
    drivers: {
      when: (current, previous) => !current?.spec.seLinuxMount !== !previous?.spec.seLinuxMount,
    },
  }),

  reconcile(pod, { caches, state: users, events, explain }) {
    const { byVolume, ambiguous } = mountsOf(pod, caches);
    for (const name of ambiguous) {
      const message = `Volume "${name}" is mounted twice with different SELinux labels inside this pod`;
      explain(message);
      events.warning(PodView, pod, 'MultipleSELinuxLabels', message);
    }
    const changed = new Set(users.set(pod, byVolume));
    for (const volume of byVolume.keys()) {
      for (const conflict of users.conflictsOf(pod, volume, MOST_CONFLICTS)) {
        explain(describe(conflict));
        for (const side of changed.has(volume) ? [conflict, reversed(conflict)] : [])
          events.normal(PodView, side.pod, `${side.property}Conflict`, describe(side));
      }
    }
  },

  onGone(pod, { state: users }) {
    users.set(pod, new Map());
  },
});
