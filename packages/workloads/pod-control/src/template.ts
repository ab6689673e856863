import {
  controllerReference,
  type Draft,
  type KubeObject,
  type Model,
  type Pod,
  type View,
} from '@kcm/core';

/** A pod that `owner` controls. Of the template's metadata it gets only labels, annotations and finalizers. */
export function podFromTemplate(
  ownerResource: View,
  owner: KubeObject,
  { metadata, spec }: Model<'V1PodTemplateSpec'> = {},
): Draft<Pod> {
  return {
    metadata: {
      namespace: owner.metadata.namespace,
      generateName: `${owner.metadata.name}-`,
      labels: metadata?.labels,
      annotations: metadata?.annotations,
      finalizers: metadata?.finalizers,
      ownerReferences: [controllerReference(ownerResource, owner)],
    },
    spec,
  };
}
