import { byNode, indexed, type CachesOf, type Index } from '@kcm/core';
import { csiVolumeName } from '@kcm/volume-sources';
import { disksOf, mayHaveDisks } from './demand/pod-volumes.js';
import { persistentVolumeOf } from './demand/sources.js';
import {
  AttachmentView,
  ClaimView,
  CsiNodeView,
  DriverView,
  NodeView,
  PersistentVolumeView,
  PodView,
  type Attachment,
  type Node,
  type PersistentVolume,
  type Pod,
} from './views.js';

const NOWHERE: readonly string[] = [];

function ifItHasDisks(index: Index<Pod>): Index<Pod> {
  return (pod) => (mayHaveDisks(pod) ? index(pod) : NOWHERE);
}

export const podsByNode = ifItHasDisks(byNode);

export const podsByClaim = ifItHasDisks((pod) => [...disksOf(pod).claims.keys()]);

export const podsByInlineVolume = ifItHasDisks((pod) => [...disksOf(pod).inline.keys()]);

export const persistentVolumesByVolume: Index<PersistentVolume> = (persistentVolume) => {
  const name = persistentVolumeOf(persistentVolume)?.name;
  return name ? [name] : [];
};

/** By the name of the PersistentVolume or of the inline volume. Only the latter has a slash. */
export const attachmentsBySource: Index<Attachment> = ({ spec: { source } }) => {
  const csi = source.inlineVolumeSpec?.csi;
  return [csi ? csiVolumeName(csi) : (source.persistentVolumeName ?? '')];
};

export const nodesByListedVolume: Index<Node> = ({ status }) =>
  (status?.volumesAttached ?? []).map(({ name }) => name);

export const watches = {
  pods: indexed(PodView, podsByNode, podsByClaim, podsByInlineVolume),
  nodes: indexed(NodeView, nodesByListedVolume),
  claims: ClaimView,
  persistentVolumes: indexed(PersistentVolumeView, persistentVolumesByVolume),
  attachments: indexed(AttachmentView, byNode, attachmentsBySource),
  drivers: DriverView,
  csiNodes: CsiNodeView,
};

export type Caches = CachesOf<typeof watches>;
