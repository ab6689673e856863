import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type PodDisruptionBudget = Whole<Model<'V1PodDisruptionBudget'>>;
export const PodDisruptionBudgets: Resource<PodDisruptionBudget> = /* @__PURE__ */ builtIn<
  Model<'V1PodDisruptionBudget'>
>('policy/v1', 'PodDisruptionBudget', 'namespaced');
