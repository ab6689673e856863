import { Nodes, type Model, type ObjectOf } from '@kcm/core';

export const NodeViews = Nodes.select(
  'metadata.labels[topology.kubernetes.io/zone]',
  'metadata.labels[node-role.kubernetes.io/control-plane]',
  'metadata.labels[node-role.kubernetes.io/master]',
  'status.allocatable[cpu]',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
);

export type NodeView = ObjectOf<typeof NodeViews>;
export type Endpoint = Model<'V1Endpoint'>;
