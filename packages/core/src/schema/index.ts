export { z } from 'zod';
export type { Column } from './columns.js';
export {
  defineCustomResource,
  type CustomBody,
  type CustomResource,
  type CustomResourceSpec,
} from './custom-resource.js';
export {
  conditions,
  intOrString,
  listMap,
  preserved,
  withRules,
  type ValidationRule,
} from './fields.js';
