import {
  hasReason,
  type Api,
  type HorizontalPodAutoscaler,
  type KubeObject,
  type Model,
  type Reader,
  type Term,
  type View,
} from '@kcm/core';
import { resourceFor, UnusableKindError } from './kinds.js';

const MOST_TRIES = 5;

type Scale = KubeObject & Pick<Model<'V1Scale'>, 'spec' | 'status'>;

/** What an autoscaler scales, as just read. */
export interface Target {
  readonly resource: View;
  readonly scale: Scale;
  readonly replicas: number;
}

export async function readTarget(
  reader: Reader,
  discovery: Term['discovery'],
  { metadata: { namespace }, spec }: HorizontalPodAutoscaler,
): Promise<Target> {
  const reference = spec?.scaleTargetRef ?? { kind: '', name: '' };
  const resource = await resourceFor(discovery, reference);
  // Otherwise the author of an autoscaler could reach outside their namespace.
  if (!resource.namespaced) throw new UnusableKindError(`${resource.id} are not in a namespace`);
  return read(reader, resource, { namespace, name: reference.name });
}

/**
 * Sets the size. A conflict is usually the workload's own status changing, and is tried again, but
 * not over a size that someone else has just chosen.
 */
export async function resize(api: Api, target: Target, replicas: number): Promise<void> {
  const { resource } = target;
  for (let tries = 1, { scale } = target; ; tries++) {
    try {
      await api.putSubresource(resource, 'scale', { ...scale, spec: { ...scale.spec, replicas } });
      return;
    } catch (error) {
      if (tries === MOST_TRIES || !hasReason(error, 'Conflict')) throw error;
      const latest = await read(api, resource, scale.metadata);
      const isSame = latest.scale.metadata.uid === scale.metadata.uid;
      if (!isSame || latest.replicas !== target.replicas) throw error;
      scale = latest.scale;
    }
  }
}

async function read(
  reader: Reader,
  resource: View,
  at: { readonly namespace?: string; readonly name: string },
): Promise<Target> {
  const scale = (await reader.getSubresource(resource, at, 'scale')) as Scale;
  return { resource, scale, replicas: scale.spec?.replicas ?? 0 };
}
