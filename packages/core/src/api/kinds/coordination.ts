import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type Lease = Whole<Model<'V1Lease'>>;
export const Leases: Resource<Lease> = /* @__PURE__ */ builtIn<Model<'V1Lease'>>(
  'coordination.k8s.io/v1',
  'Lease',
  'namespaced',
);

export type LeaseCandidate = Whole<Model<'V1beta1LeaseCandidate'>>;
export const LeaseCandidates: Resource<LeaseCandidate> = /* @__PURE__ */ builtIn<
  Model<'V1beta1LeaseCandidate'>
>('coordination.k8s.io/v1beta1', 'LeaseCandidate', 'namespaced');
