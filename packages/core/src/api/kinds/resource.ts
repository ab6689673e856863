import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type DeviceClass = Whole<Model<'V1DeviceClass'>>;
export const DeviceClasses: Resource<DeviceClass> = /* @__PURE__ */ builtIn<Model<'V1DeviceClass'>>(
  'resource.k8s.io/v1',
  'DeviceClass',
  'cluster',
  'deviceclasses',
);

export type DeviceTaintRule = Whole<Model<'V1alpha3DeviceTaintRule'>>;
export const DeviceTaintRules: Resource<DeviceTaintRule> = /* @__PURE__ */ builtIn<
  Model<'V1alpha3DeviceTaintRule'>
>('resource.k8s.io/v1alpha3', 'DeviceTaintRule', 'cluster');

export type ResourceClaim = Whole<Model<'ResourceV1ResourceClaim'>>;
export const ResourceClaims: Resource<ResourceClaim> = /* @__PURE__ */ builtIn<
  Model<'ResourceV1ResourceClaim'>
>('resource.k8s.io/v1', 'ResourceClaim', 'namespaced');

export type ResourceClaimTemplate = Whole<Model<'V1ResourceClaimTemplate'>>;
export const ResourceClaimTemplates: Resource<ResourceClaimTemplate> = /* @__PURE__ */ builtIn<
  Model<'V1ResourceClaimTemplate'>
>('resource.k8s.io/v1', 'ResourceClaimTemplate', 'namespaced');

export type ResourceSlice = Whole<Model<'V1ResourceSlice'>>;
export const ResourceSlices: Resource<ResourceSlice> = /* @__PURE__ */ builtIn<
  Model<'V1ResourceSlice'>
>('resource.k8s.io/v1', 'ResourceSlice', 'cluster');
