import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type PriorityClass = Whole<Model<'V1PriorityClass'>>;
export const PriorityClasses: Resource<PriorityClass> = /* @__PURE__ */ builtIn<
  Model<'V1PriorityClass'>
>('scheduling.k8s.io/v1', 'PriorityClass', 'cluster', 'priorityclasses');
