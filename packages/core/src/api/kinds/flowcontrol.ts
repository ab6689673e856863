import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type FlowSchema = Whole<Model<'V1FlowSchema'>>;
export const FlowSchemas: Resource<FlowSchema> = /* @__PURE__ */ builtIn<Model<'V1FlowSchema'>>(
  'flowcontrol.apiserver.k8s.io/v1',
  'FlowSchema',
  'cluster',
);

export type PriorityLevelConfiguration = Whole<Model<'V1PriorityLevelConfiguration'>>;
export const PriorityLevelConfigurations: Resource<PriorityLevelConfiguration> =
  /* @__PURE__ */ builtIn<Model<'V1PriorityLevelConfiguration'>>(
    'flowcontrol.apiserver.k8s.io/v1',
    'PriorityLevelConfiguration',
    'cluster',
  );
