import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type StorageVersionMigration = Whole<Model<'V1alpha1StorageVersionMigration'>>;
export const StorageVersionMigrations: Resource<StorageVersionMigration> = /* @__PURE__ */ builtIn<
  Model<'V1alpha1StorageVersionMigration'>
>('storagemigration.k8s.io/v1alpha1', 'StorageVersionMigration', 'cluster');
