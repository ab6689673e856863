import { defineCustomController } from '@kcm/core';

/** Not implemented yet: it only reserves the names. */
export const rootCaCertificatePublisher = defineCustomController({
  name: 'root-ca-certificate-publisher-controller',
  aliases: ['root-ca-cert-publisher'],
  start: () => undefined,
});
