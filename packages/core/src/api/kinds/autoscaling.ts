import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type HorizontalPodAutoscaler = Whole<Model<'V2HorizontalPodAutoscaler'>>;
export const HorizontalPodAutoscalers: Resource<HorizontalPodAutoscaler> = /* @__PURE__ */ builtIn<
  Model<'V2HorizontalPodAutoscaler'>
>('autoscaling/v2', 'HorizontalPodAutoscaler', 'namespaced');
