import { deepEqual, type ConfigMap, type Draft } from '@kcm/core';

export const CONFIG_MAP = 'kube-root-ca.crt';
const DESCRIPTION_KEY = 'kubernetes.io/description';
/** Go's text, so that a ConfigMap is the same whichever program made it. */
const DESCRIPTION =
  'Contains a CA bundle that can be used to verify the kube-apiserver when using internal ' +
  'endpoints such as the internal service IP or kubernetes.default.svc. No other usage is ' +
  'guaranteed across distributions of Kubernetes clusters.';

export function newConfigMap(namespace: string, bundle = ''): Draft<ConfigMap> {
  return {
    metadata: { namespace, name: CONFIG_MAP, annotations: { [DESCRIPTION_KEY]: DESCRIPTION } },
    data: { 'ca.crt': bundle },
  };
}

/** The ConfigMap as it should be, or `undefined` if it is right or there is no bundle to judge it by. */
export function corrected(configMap: ConfigMap, bundle: string | undefined): ConfigMap | undefined {
  const { metadata } = configMap;
  const data = { 'ca.crt': bundle ?? '' };
  const isRight = deepEqual(configMap.data, data) && metadata.annotations?.[DESCRIPTION_KEY];
  if (isRight || !bundle) return undefined;
  const annotations = { ...metadata.annotations, [DESCRIPTION_KEY]: DESCRIPTION };
  return { ...configMap, metadata: { ...metadata, annotations }, data };
}
