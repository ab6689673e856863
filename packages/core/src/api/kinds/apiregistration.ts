import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type APIService = Whole<Model<'V1APIService'>>;
export const APIServices: Resource<APIService> = /* @__PURE__ */ builtIn<Model<'V1APIService'>>(
  'apiregistration.k8s.io/v1',
  'APIService',
  'cluster',
);
