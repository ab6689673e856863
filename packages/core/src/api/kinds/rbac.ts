import type { Model, Whole } from '../model.js';
import type { Resource } from '../resource.js';
import { builtIn } from './define.js';

export type ClusterRole = Whole<Model<'V1ClusterRole'>>;
export const ClusterRoles: Resource<ClusterRole> = /* @__PURE__ */ builtIn<Model<'V1ClusterRole'>>(
  'rbac.authorization.k8s.io/v1',
  'ClusterRole',
  'cluster',
);

export type ClusterRoleBinding = Whole<Model<'V1ClusterRoleBinding'>>;
export const ClusterRoleBindings: Resource<ClusterRoleBinding> = /* @__PURE__ */ builtIn<
  Model<'V1ClusterRoleBinding'>
>('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'cluster');

export type Role = Whole<Model<'V1Role'>>;
export const Roles: Resource<Role> = /* @__PURE__ */ builtIn<Model<'V1Role'>>(
  'rbac.authorization.k8s.io/v1',
  'Role',
  'namespaced',
);

export type RoleBinding = Whole<Model<'V1RoleBinding'>>;
export const RoleBindings: Resource<RoleBinding> = /* @__PURE__ */ builtIn<Model<'V1RoleBinding'>>(
  'rbac.authorization.k8s.io/v1',
  'RoleBinding',
  'namespaced',
);
