import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type Ingress = Whole<Model<'V1Ingress'>>;
export const Ingresses: Resource<Ingress> = /* @__PURE__ */ builtIn<Model<'V1Ingress'>>(
  'networking.k8s.io/v1',
  'Ingress',
  'namespaced',
  'ingresses',
);

export type IngressClass = Whole<Model<'V1IngressClass'>>;
export const IngressClasses: Resource<IngressClass> = /* @__PURE__ */ builtIn<
  Model<'V1IngressClass'>
>('networking.k8s.io/v1', 'IngressClass', 'cluster', 'ingressclasses');

export type IPAddress = Whole<Model<'V1IPAddress'>>;
export const IPAddresses: Resource<IPAddress> = /* @__PURE__ */ builtIn<Model<'V1IPAddress'>>(
  'networking.k8s.io/v1',
  'IPAddress',
  'cluster',
  'ipaddresses',
);

export type NetworkPolicy = Whole<Model<'V1NetworkPolicy'>>;
export const NetworkPolicies: Resource<NetworkPolicy> = /* @__PURE__ */ builtIn<
  Model<'V1NetworkPolicy'>
>('networking.k8s.io/v1', 'NetworkPolicy', 'namespaced', 'networkpolicies');

export type ServiceCIDR = Whole<Model<'V1ServiceCIDR'>>;
export const ServiceCIDRs: Resource<ServiceCIDR> = /* @__PURE__ */ builtIn<Model<'V1ServiceCIDR'>>(
  'networking.k8s.io/v1',
  'ServiceCIDR',
  'cluster',
);
