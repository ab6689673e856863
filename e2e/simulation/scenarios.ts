import { controllers } from '@kcm/controllers';
import * as core from '@kcm/core';
import type { Controller, Resource } from '@kcm/core';
import { CONTROLLER_FLAGS } from '../chaos/settings.js';
import type { Area } from '../chaos/workload.js';

/** A part of the chaos run's workload, with no more around it than it needs. That keeps a seed cheap. */
export interface Scenario {
  readonly area: Area;
  /** Their names, less `-controller`. */
  readonly controllers: readonly string[];
  /** What discovery shows, and so what the collector, quota and namespace deletion attend to. */
  readonly kinds?: readonly Resource[];
  readonly needsNoNodes?: true;
}

const COLLECTOR = 'garbage-collector';
const APPS = ['deployment', 'replicaset'];
const SERVED_APPS = [...APPS, 'endpointslice'];
const APP_KINDS = [
  core.Deployments,
  core.ReplicaSets,
  core.Pods,
  core.Services,
  core.EndpointSlices,
];
const BINDING = [
  'persistentvolume-binder',
  'persistentvolume-protection',
  'persistentvolumeclaim-protection',
];
export const ATTACHING = 'persistentvolume-attach-detach';
export const NODE_LIFECYCLE = 'node-lifecycle';
export const NODE_IPAM = 'node-ipam';

export const SCENARIOS = {
  deployments: { area: 'deployments', controllers: [...SERVED_APPS, COLLECTOR], kinds: APP_KINDS },
  attachment: {
    area: 'attachment',
    // Its rollouts prune ReplicaSets, whose late pods only the collector removes.
    controllers: [...SERVED_APPS, ...BINDING, ATTACHING, COLLECTOR],
    kinds: APP_KINDS,
  },
  families: {
    area: 'families',
    controllers: [COLLECTOR],
    kinds: [core.Secrets, core.ConfigMaps],
    needsNoNodes: true,
  },
  tenants: { area: 'tenants', controllers: [...SERVED_APPS, 'namespace'], kinds: APP_KINDS },
  statefulsets: {
    area: 'statefulsets',
    controllers: ['statefulset', ...BINDING, ATTACHING, COLLECTOR],
    kinds: [core.StatefulSets, core.ControllerRevisions, core.Pods, core.PersistentVolumeClaims],
  },
  daemonsets: { area: 'daemonsets', controllers: ['daemonset'] },
  jobs: {
    area: 'jobs',
    controllers: ['job', 'ttl-after-finished', COLLECTOR],
    kinds: [core.Jobs, core.Pods],
  },
  cronjobs: {
    area: 'cronjobs',
    controllers: ['cronjob', 'job', COLLECTOR],
    kinds: [core.CronJobs, core.Jobs, core.Pods],
  },
  budget: { area: 'budget', controllers: [...APPS, 'disruption'], kinds: APP_KINDS },
  quota: {
    area: 'quota',
    controllers: [...APPS, 'resourcequota'],
    kinds: [core.ConfigMaps, core.Pods],
  },
  ranges: { area: 'ranges', controllers: [NODE_IPAM] },
  volumes: { area: 'volumes', controllers: BINDING, needsNoNodes: true },
  nodes: {
    area: 'budget',
    controllers: [...APPS, 'disruption', NODE_LIFECYCLE, 'taint-eviction'],
    kinds: APP_KINDS,
  },
} satisfies Record<string, Scenario>;
export type ScenarioName = keyof typeof SCENARIOS;

/** Seeds take the scenarios in turn. */
export function scenarioFor(seed: number): ScenarioName {
  const names = Object.keys(SCENARIOS) as ScenarioName[];
  return names[seed % names.length]!;
}

/** A scenario's controllers, with the flags of the chaos run. */
export function controllersOf(scenario: Scenario): Controller[] {
  const flags = new Map(
    CONTROLLER_FLAGS.map((flag) => flag.slice(2).split('=') as [string, string?]),
  );
  return scenario.controllers.map((name) => {
    const controller = controllers.find((one) => one.name === `${name}-controller`)!;
    const values = Object.entries(controller.options)
      .filter(([, { flag }]) => flags.has(flag))
      .map(([key, option]) => [key, option.parse(flags.get(option.flag) ?? 'true')]);
    // No promise is about events, and they would be a good part of all writes.
    return { ...controller.with(Object.fromEntries(values)), eventSource: false };
  });
}
