import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type StorageVersion = Whole<Model<'V1alpha1StorageVersion'>>;
export const StorageVersions: Resource<StorageVersion> = /* @__PURE__ */ builtIn<
  Model<'V1alpha1StorageVersion'>
>('internal.apiserver.k8s.io/v1alpha1', 'StorageVersion', 'cluster');
