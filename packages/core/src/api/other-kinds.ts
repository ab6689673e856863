// The kinds that Kubernetes serves without storing them as such, apart from reviews.
import { builtIn } from './kinds/define.js';
import type { Model, Whole } from './model.js';
import type { Resource } from './resource.js';

export type Binding = Whole<Model<'V1Binding'>>;
export const Bindings: Resource<Binding> = /* @__PURE__ */ builtIn<Model<'V1Binding'>>(
  'v1',
  'Binding',
  'namespaced',
);

export type ComponentStatus = Whole<Model<'V1ComponentStatus'>>;
export const ComponentStatuses: Resource<ComponentStatus> = /* @__PURE__ */ builtIn<
  Model<'V1ComponentStatus'>
>('v1', 'ComponentStatus', 'cluster', 'componentstatuses');

export type EventV1 = Whole<Model<'EventsV1Event'>>;
/** The same objects as `Events`, as the group events.k8s.io shows them. */
export const EventsV1: Resource<EventV1> = /* @__PURE__ */ builtIn<Model<'EventsV1Event'>>(
  'events.k8s.io/v1',
  'Event',
  'namespaced',
);
