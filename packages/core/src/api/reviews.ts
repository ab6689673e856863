import { builtIn } from './kinds/define.js';
import type { Model, Whole } from './model.js';
import type { Resource } from './resource.js';

const AUTHORIZATION = 'authorization.k8s.io';
const AUTHENTICATION = 'authentication.k8s.io';

export type SubjectAccessReview = Whole<Model<'V1SubjectAccessReview'>>;
export const SubjectAccessReviews: Resource<SubjectAccessReview> = /* @__PURE__ */ builtIn<
  Model<'V1SubjectAccessReview'>
>('authorization.k8s.io/v1', 'SubjectAccessReview', 'cluster');

export type SelfSubjectAccessReview = Whole<Model<'V1SelfSubjectAccessReview'>>;
export const SelfSubjectAccessReviews: Resource<SelfSubjectAccessReview> = /* @__PURE__ */ builtIn<
  Model<'V1SelfSubjectAccessReview'>
>('authorization.k8s.io/v1', 'SelfSubjectAccessReview', 'cluster');

export type LocalSubjectAccessReview = Whole<Model<'V1LocalSubjectAccessReview'>>;
export const LocalSubjectAccessReviews: Resource<LocalSubjectAccessReview> =
  /* @__PURE__ */ builtIn<Model<'V1LocalSubjectAccessReview'>>(
    'authorization.k8s.io/v1',
    'LocalSubjectAccessReview',
    'namespaced',
  );

export type SelfSubjectRulesReview = Whole<Model<'V1SelfSubjectRulesReview'>>;
export const SelfSubjectRulesReviews: Resource<SelfSubjectRulesReview> = /* @__PURE__ */ builtIn<
  Model<'V1SelfSubjectRulesReview'>
>('authorization.k8s.io/v1', 'SelfSubjectRulesReview', 'cluster');

export type SelfSubjectReview = Whole<Model<'V1SelfSubjectReview'>>;
export const SelfSubjectReviews: Resource<SelfSubjectReview> = /* @__PURE__ */ builtIn<
  Model<'V1SelfSubjectReview'>
>('authentication.k8s.io/v1', 'SelfSubjectReview', 'cluster');

export type TokenReview = Whole<Model<'V1TokenReview'>>;
export const TokenReviews: Resource<TokenReview> = /* @__PURE__ */ builtIn<Model<'V1TokenReview'>>(
  'authentication.k8s.io/v1',
  'TokenReview',
  'cluster',
);

/** Whether a POST of this kind is a question, and stores nothing. */
export function isReview({ group }: { readonly group: string }): boolean {
  return group === AUTHORIZATION || group === AUTHENTICATION;
}
