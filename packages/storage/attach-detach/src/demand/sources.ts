import { keyOf, type Model, type ObjectName } from '@kcm/core';
import {
  csiVolumeName,
  directVolumeName,
  migrate,
  type InTreeSources,
  type Origin,
} from '@kcm/volume-sources';
import type { PersistentVolume } from '../views.js';
import type { Volume } from './volume.js';

/** Kinds that may need attaching, and for which there is no CSI translation. */
const UNSUPPORTED = ['flexVolume', 'rbd', 'photonPersistentDisk'] as const;

type Sources = InTreeSources &
  Pick<Model<'V1Volume'>, 'fc' | 'iscsi'> &
  Partial<Record<(typeof UNSUPPORTED)[number], object>>;

/** Whether these access modes allow several nodes. */
export function allowsSharing(accessModes: readonly string[] = []): boolean {
  return accessModes.includes('ReadWriteMany') || accessModes.includes('ReadOnlyMany');
}

/** The disk behind a PersistentVolume, or `undefined` if it is of a kind that is never attached. */
export function persistentVolumeOf({ metadata, spec = {} }: PersistentVolume): Volume | undefined {
  const { name: label } = metadata;
  const { accessModes = [] } = spec;
  // A GCE disk is shared only if nobody may write to it, whatever else its modes claim.
  const isShared = spec.gcePersistentDisk
    ? accessModes.every((mode) => mode === 'ReadOnlyMany')
    : allowsSharing(accessModes);
  const source = { persistentVolumeName: label };
  if (spec.csi) return { name: csiVolumeName(spec.csi), label, isShared, source };
  const migration = migrate(spec, { ...metadata, namespace: spec.claimRef?.namespace });
  if (!migration) return directVolumeOf(spec, label, isShared) ?? unsupported(spec, label, label);
  if ('problem' in migration) return unnamed(label, label, migration.problem);
  return {
    name: csiVolumeName(migration.csi),
    label,
    isShared,
    source,
    isInTreePortworx: !!spec.portworxVolume,
  };
}

/** The disk that a pod names directly, or `undefined` if it is of a kind that is never attached. */
export function inlineVolumeOf(
  pod: ObjectName,
  sources: Sources & Pick<Origin, 'name'>,
): Volume | undefined {
  const { name } = sources;
  const id = `${keyOf(pod)}/${name}`;
  const migration = migrate(sources, { name, namespace: pod.namespace });
  // An inline LUN has no access modes, so it is taken on trust.
  if (!migration) return directVolumeOf(sources, name, true) ?? unsupported(sources, id, name);
  if ('problem' in migration) return unnamed(id, name, migration.problem);
  const { csi, inlineLabel, inlineMode = 'ReadWriteOnce' } = migration;
  return {
    name: csiVolumeName(csi),
    label: inlineLabel,
    isShared: allowsSharing([inlineMode]),
    source: { inlineVolumeSpec: { csi, accessModes: [inlineMode], volumeMode: 'Filesystem' } },
    isInTreePortworx: !!sources.portworxVolume,
  };
}

function directVolumeOf(sources: Sources, label: string, isShared: boolean): Volume | undefined {
  const name = directVolumeName(sources);
  return name ? { name, label, isShared } : undefined;
}

function unsupported(sources: Sources, id: string, label: string): Volume | undefined {
  const kind = UNSUPPORTED.find((one) => sources[one]);
  return kind && refused(id, label, `this controller does not attach ${kind} volumes`);
}

function unnamed(id: string, label: string, problem: string): Volume {
  return { ...refused(id, label, problem), isUnnamed: true };
}

/** It gets a key of its own, which is never written anywhere, so that its pods hear why. */
function refused(id: string, label: string, problem: string): Volume {
  return { name: `unsupported/${id}`, label, isShared: true, problem };
}
