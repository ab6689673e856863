import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type RuntimeClass = Whole<Model<'V1RuntimeClass'>>;
export const RuntimeClasses: Resource<RuntimeClass> = /* @__PURE__ */ builtIn<
  Model<'V1RuntimeClass'>
>('node.k8s.io/v1', 'RuntimeClass', 'cluster', 'runtimeclasses');
