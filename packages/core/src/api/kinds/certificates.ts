import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type CertificateSigningRequest = Whole<Model<'V1CertificateSigningRequest'>>;
export const CertificateSigningRequests: Resource<CertificateSigningRequest> =
  /* @__PURE__ */ builtIn<Model<'V1CertificateSigningRequest'>>(
    'certificates.k8s.io/v1',
    'CertificateSigningRequest',
    'cluster',
  );

export type ClusterTrustBundle = Whole<Model<'V1beta1ClusterTrustBundle'>>;
export const ClusterTrustBundles: Resource<ClusterTrustBundle> = /* @__PURE__ */ builtIn<
  Model<'V1beta1ClusterTrustBundle'>
>('certificates.k8s.io/v1beta1', 'ClusterTrustBundle', 'cluster');

export type PodCertificateRequest = Whole<Model<'V1alpha1PodCertificateRequest'>>;
export const PodCertificateRequests: Resource<PodCertificateRequest> = /* @__PURE__ */ builtIn<
  Model<'V1alpha1PodCertificateRequest'>
>('certificates.k8s.io/v1alpha1', 'PodCertificateRequest', 'namespaced');
