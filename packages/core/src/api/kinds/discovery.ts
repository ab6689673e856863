import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type EndpointSlice = Whole<Model<'V1EndpointSlice'>>;
export const EndpointSlices: Resource<EndpointSlice> = /* @__PURE__ */ builtIn<
  Model<'V1EndpointSlice'>
>('discovery.k8s.io/v1', 'EndpointSlice', 'namespaced');
