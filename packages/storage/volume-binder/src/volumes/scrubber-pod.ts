import {
  isRecord,
  messageOf,
  Quantity,
  readTextFile,
  type Draft,
  type ObjectName,
  type PersistentVolume,
  type Pod,
} from '@kcm/core';
import type { Settings } from '../options.js';

export const SCRUBBER_PREFIX = 'recycler-for-';
const GI = Quantity.parse('1Gi').nanos;
const LONGEST_DEADLINE_SECONDS = 2 ** 31 - 1;

export interface Templates {
  readonly nfs: Draft<Pod>;
  readonly hostPath: Draft<Pod>;
}

const SCRUB =
  'test -e /scrub && find /scrub -mindepth 1 -delete && test -z "$(ls -A /scrub)" || exit 1';

const DEFAULT_TEMPLATE: Draft<Pod> = {
  metadata: { namespace: 'default' },
  spec: {
    restartPolicy: 'Never',
    volumes: [{ name: 'vol' }],
    containers: [
      {
        name: 'pv-recycler',
        image: 'registry.k8s.io/build-image/debian-base:bookworm-v1.0.6',
        command: ['/bin/sh'],
        args: ['-c', SCRUB],
        volumeMounts: [{ name: 'vol', mountPath: '/scrub' }],
      },
    ],
  },
};

export async function readTemplates(settings: Settings): Promise<Templates> {
  return {
    nfs: await readTemplate(settings.nfsTemplateFile),
    hostPath: await readTemplate(settings.hostPathTemplateFile),
  };
}

async function readTemplate(file: string): Promise<Draft<Pod>> {
  if (!file) return DEFAULT_TEMPLATE;
  const text = await readTextFile(file, 'the recycler pod template');
  const { parse } = await import('yaml');
  try {
    const pod: unknown = parse(text, { schema: 'core', merge: true });
    const volumes = isRecord(pod) && isRecord(pod.spec) ? pod.spec.volumes : undefined;
    if (!Array.isArray(volumes) || !isRecord(volumes[0])) throw new Error('it has no spec.volumes');
    return { metadata: {}, ...(pod as Partial<Draft<Pod>>) };
  } catch (cause) {
    throw new Error(`the recycler pod template ${file} is unusable: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** Where the scrubber of a volume is, if the volume is of a kind that can have one. */
export function scrubberNameOf(
  { metadata, spec }: PersistentVolume,
  templates: Templates,
): ObjectName | undefined {
  const template = spec?.nfs ? templates.nfs : spec?.hostPath && templates.hostPath;
  const namespace = template?.metadata.namespace ?? 'default';
  return template && { namespace, name: SCRUBBER_PREFIX + metadata.name };
}

/** The pod that erases an NFS or hostPath volume. The volume takes the place of the template's first. */
export function scrubberFor(
  { metadata, spec: { nfs, hostPath, capacity } = {} }: PersistentVolume,
  templates: Templates,
  settings: Settings,
): Draft<Pod> & { readonly metadata: { readonly namespace: string; readonly name: string } } {
  const kind = nfs ? 'nfs' : 'hostPath';
  const source = nfs
    ? { nfs: { server: nfs.server, path: nfs.path } }
    : { hostPath: { path: hostPath?.path ?? '' } };
  const { metadata: given, spec } = templates[kind];
  const [first, ...others] = spec?.volumes ?? [];
  const sizeGi = Number(Quantity.parse(capacity?.storage ?? 0).nanos / GI);
  const seconds = Math.max(
    settings[`${kind}MinimumTimeoutSeconds`],
    settings[`${kind}SecondsPerGi`] * sizeGi,
  );
  return {
    metadata: {
      ...given,
      namespace: given.namespace ?? 'default',
      name: SCRUBBER_PREFIX + metadata.name,
      generateName: undefined,
    },
    spec: {
      containers: [],
      ...spec,
      activeDeadlineSeconds: Math.min(seconds, LONGEST_DEADLINE_SECONDS),
      volumes: [{ name: first?.name ?? 'vol', ...source }, ...others],
    },
  };
}
