import { Pods, type ObjectOf } from '@kcm/core';

export const SecretUsers = Pods.select(
  'spec.imagePullSecrets',
  'spec.volumes',
  'spec.containers.env.valueFrom.secretKeyRef.name',
  'spec.containers.envFrom.secretRef.name',
  'spec.initContainers.env.valueFrom.secretKeyRef.name',
  'spec.initContainers.envFrom.secretRef.name',
  'spec.ephemeralContainers.env.valueFrom.secretKeyRef.name',
  'spec.ephemeralContainers.envFrom.secretRef.name',
);

/** Whether a pod names the Secret in any of the places where it can. */
export function usesSecret({ spec }: ObjectOf<typeof SecretUsers>, name: string): boolean {
  const { containers = [], initContainers = [], ephemeralContainers = [] } = spec ?? {};
  const { imagePullSecrets = [], volumes = [] } = spec ?? {};
  const references = [
    ...imagePullSecrets,
    ...[...containers, ...initContainers, ...ephemeralContainers].flatMap(
      ({ env = [], envFrom = [] }) => [
        ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef),
        ...envFrom.map(({ secretRef }) => secretRef),
      ],
    ),
    ...volumes.flatMap((volume) => [
      { name: volume.secret?.secretName },
      { name: volume.azureFile?.secretName },
      ...(volume.projected?.sources ?? []).map(({ secret }) => secret),
      volume.csi?.nodePublishSecretRef,
      ...(['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'] as const).map(
        (type) => volume[type]?.secretRef,
      ),
    ]),
  ];
  return references.some((reference) => reference?.name === name);
}
