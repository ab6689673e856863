import type { Subject } from './request.js';

/** The object identifier of each attribute, in the order that they have in a certificate. */
export const SUBJECT_ATTRIBUTES: readonly (readonly [keyof Subject, string])[] = [
  ['country', '2.5.4.6'],
  ['province', '2.5.4.8'],
  ['locality', '2.5.4.7'],
  ['street', '2.5.4.9'],
  ['postalCode', '2.5.4.17'],
  ['organization', '2.5.4.10'],
  ['unit', '2.5.4.11'],
  ['commonName', '2.5.4.3'],
  ['serialNumber', '2.5.4.5'],
];
