import { defineController, Nodes, type Controller } from '@kcm/core';
import type { Cluster } from '@kcm/envtest';

export const SILENT_ANNOTATION = 'envtest.kcm.io/silent';

/** Lets kubectl cut a simulated node off, by an annotation, and bring it back. */
export function outages({ nodes }: Cluster): Controller {
  return defineController({
    name: 'sandbox-outages',
    eventSource: false,
    for: Nodes.select(`metadata.annotations[${SILENT_ANNOTATION}]`),
    memory: () => ({ isSilent: false }),
    async reconcile({ metadata: { name, annotations } }, { memory }) {
      const isSilent = annotations?.[SILENT_ANNOTATION] === 'true';
      if (isSilent === memory.isSilent || !nodes.names.includes(name)) return;
      await (isSilent ? nodes.silence(name) : nodes.resume(name));
      memory.isSilent = isSilent;
    },
  });
}
