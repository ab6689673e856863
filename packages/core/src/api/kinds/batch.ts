import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type CronJob = Whole<Model<'V1CronJob'>>;
export const CronJobs: Resource<CronJob> = /* @__PURE__ */ builtIn<Model<'V1CronJob'>>(
  'batch/v1',
  'CronJob',
  'namespaced',
);

export type Job = Whole<Model<'V1Job'>>;
export const Jobs: Resource<Job> = /* @__PURE__ */ builtIn<Model<'V1Job'>>(
  'batch/v1',
  'Job',
  'namespaced',
);
