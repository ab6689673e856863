import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type CustomResourceDefinition = Whole<Model<'V1CustomResourceDefinition'>>;
export const CustomResourceDefinitions: Resource<CustomResourceDefinition> =
  /* @__PURE__ */ builtIn<Model<'V1CustomResourceDefinition'>>(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'cluster',
  );
