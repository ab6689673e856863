import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type MutatingAdmissionPolicy = Whole<Model<'V1beta1MutatingAdmissionPolicy'>>;
export const MutatingAdmissionPolicies: Resource<MutatingAdmissionPolicy> = /* @__PURE__ */ builtIn<
  Model<'V1beta1MutatingAdmissionPolicy'>
>(
  'admissionregistration.k8s.io/v1beta1',
  'MutatingAdmissionPolicy',
  'cluster',
  'mutatingadmissionpolicies',
);

export type MutatingAdmissionPolicyBinding = Whole<Model<'V1beta1MutatingAdmissionPolicyBinding'>>;
export const MutatingAdmissionPolicyBindings: Resource<MutatingAdmissionPolicyBinding> =
  /* @__PURE__ */ builtIn<Model<'V1beta1MutatingAdmissionPolicyBinding'>>(
    'admissionregistration.k8s.io/v1beta1',
    'MutatingAdmissionPolicyBinding',
    'cluster',
  );

export type MutatingWebhookConfiguration = Whole<Model<'V1MutatingWebhookConfiguration'>>;
export const MutatingWebhookConfigurations: Resource<MutatingWebhookConfiguration> =
  /* @__PURE__ */ builtIn<Model<'V1MutatingWebhookConfiguration'>>(
    'admissionregistration.k8s.io/v1',
    'MutatingWebhookConfiguration',
    'cluster',
  );

export type ValidatingAdmissionPolicy = Whole<Model<'V1ValidatingAdmissionPolicy'>>;
export const ValidatingAdmissionPolicies: Resource<ValidatingAdmissionPolicy> =
  /* @__PURE__ */ builtIn<Model<'V1ValidatingAdmissionPolicy'>>(
    'admissionregistration.k8s.io/v1',
    'ValidatingAdmissionPolicy',
    'cluster',
    'validatingadmissionpolicies',
  );

export type ValidatingAdmissionPolicyBinding = Whole<Model<'V1ValidatingAdmissionPolicyBinding'>>;
export const ValidatingAdmissionPolicyBindings: Resource<ValidatingAdmissionPolicyBinding> =
  /* @__PURE__ */ builtIn<Model<'V1ValidatingAdmissionPolicyBinding'>>(
    'admissionregistration.k8s.io/v1',
    'ValidatingAdmissionPolicyBinding',
    'cluster',
  );

export type ValidatingWebhookConfiguration = Whole<Model<'V1ValidatingWebhookConfiguration'>>;
export const ValidatingWebhookConfigurations: Resource<ValidatingWebhookConfiguration> =
  /* @__PURE__ */ builtIn<Model<'V1ValidatingWebhookConfiguration'>>(
    'admissionregistration.k8s.io/v1',
    'ValidatingWebhookConfiguration',
    'cluster',
  );
