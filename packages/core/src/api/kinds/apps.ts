import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type ControllerRevision = Whole<Model<'V1ControllerRevision'>>;
export const ControllerRevisions: Resource<ControllerRevision> = /* @__PURE__ */ builtIn<
  Model<'V1ControllerRevision'>
>('apps/v1', 'ControllerRevision', 'namespaced');

export type DaemonSet = Whole<Model<'V1DaemonSet'>>;
export const DaemonSets: Resource<DaemonSet> = /* @__PURE__ */ builtIn<Model<'V1DaemonSet'>>(
  'apps/v1',
  'DaemonSet',
  'namespaced',
);

export type Deployment = Whole<Model<'V1Deployment'>>;
export const Deployments: Resource<Deployment> = /* @__PURE__ */ builtIn<Model<'V1Deployment'>>(
  'apps/v1',
  'Deployment',
  'namespaced',
);

export type ReplicaSet = Whole<Model<'V1ReplicaSet'>>;
export const ReplicaSets: Resource<ReplicaSet> = /* @__PURE__ */ builtIn<Model<'V1ReplicaSet'>>(
  'apps/v1',
  'ReplicaSet',
  'namespaced',
);

export type StatefulSet = Whole<Model<'V1StatefulSet'>>;
export const StatefulSets: Resource<StatefulSet> = /* @__PURE__ */ builtIn<Model<'V1StatefulSet'>>(
  'apps/v1',
  'StatefulSet',
  'namespaced',
);
