import {
  defineCustomController,
  Events,
  isReady,
  Pods,
  printable,
  type Controller,
} from '@kcm/core';

/** Tells of events, and of pods that become ready or go, as it happens. */
export function commentary(print: (line: string) => void): Controller {
  const tell = (kind: string, name: string, what: string): void => {
    print(printable(`  ${`${kind.toLowerCase()}/${name}`.padEnd(36)} ${what}`));
  };
  return defineCustomController({
    name: 'sandbox-commentary',
    eventSource: false,
    watches: {
      events: Events.select('involvedObject', 'message'),
      pods: Pods.select('spec.nodeName', 'status.conditions.type', 'status.conditions.status'),
    },
    start({ caches: { events, pods } }) {
      events.onChange((event) => {
        if (!event?.message) return;
        const { kind = '', name = '' } = event.involvedObject;
        tell(kind, name, event.message);
      });
      pods.onChange((pod, before) => {
        if (!pod && before) tell('Pod', before.metadata.name, 'Gone');
        if (pod && isReady(pod) && !(before && isReady(before))) {
          tell('Pod', pod.metadata.name, `Ready on ${pod.spec?.nodeName ?? ''}`);
        }
      });
    },
  });
}
