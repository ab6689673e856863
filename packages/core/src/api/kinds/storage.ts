import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type CSIDriver = Whole<Model<'V1CSIDriver'>>;
export const CSIDrivers: Resource<CSIDriver> = /* @__PURE__ */ builtIn<Model<'V1CSIDriver'>>(
  'storage.k8s.io/v1',
  'CSIDriver',
  'cluster',
);

export type CSINode = Whole<Model<'V1CSINode'>>;
export const CSINodes: Resource<CSINode> = /* @__PURE__ */ builtIn<Model<'V1CSINode'>>(
  'storage.k8s.io/v1',
  'CSINode',
  'cluster',
);

export type CSIStorageCapacity = Whole<Model<'V1CSIStorageCapacity'>>;
export const CSIStorageCapacities: Resource<CSIStorageCapacity> = /* @__PURE__ */ builtIn<
  Model<'V1CSIStorageCapacity'>
>('storage.k8s.io/v1', 'CSIStorageCapacity', 'namespaced', 'csistoragecapacities');

export type StorageClass = Whole<Model<'V1StorageClass'>>;
export const StorageClasses: Resource<StorageClass> = /* @__PURE__ */ builtIn<
  Model<'V1StorageClass'>
>('storage.k8s.io/v1', 'StorageClass', 'cluster', 'storageclasses');

export type VolumeAttachment = Whole<Model<'V1VolumeAttachment'>>;
export const VolumeAttachments: Resource<VolumeAttachment> = /* @__PURE__ */ builtIn<
  Model<'V1VolumeAttachment'>
>('storage.k8s.io/v1', 'VolumeAttachment', 'cluster');

export type VolumeAttributesClass = Whole<Model<'V1VolumeAttributesClass'>>;
export const VolumeAttributesClasses: Resource<VolumeAttributesClass> = /* @__PURE__ */ builtIn<
  Model<'V1VolumeAttributesClass'>
>('storage.k8s.io/v1', 'VolumeAttributesClass', 'cluster', 'volumeattributesclasses');
