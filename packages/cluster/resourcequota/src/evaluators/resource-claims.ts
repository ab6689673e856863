import { ResourceClaims, type Model, type ObjectOf } from '@kcm/core';
import { Amounts, ONE } from '../amounts.js';
import type { Evaluator } from './evaluator.js';

const OF_CLASS = '.deviceclass.resource.k8s.io/devices';
/** A request for all devices is charged for as many as a claim can be given. */
const MOST_DEVICES = 32;

const view = ResourceClaims.select('spec.devices.requests');

type Exact = Model<'V1DeviceSubRequest'>;

export const resourceClaims: Evaluator<ObjectOf<typeof view>> = {
  view,
  counts: (name) => name.endsWith(OF_CLASS),
  chargeOf({ spec }) {
    const charge = new Amounts();
    for (const request of spec.devices?.requests ?? []) {
      // Any one of the alternatives may be chosen, so each class is charged for its largest.
      const worst = new Amounts();
      // Before v1beta2, a request had the fields of `exactly` itself.
      const alternatives = request.firstAvailable ?? [request.exactly ?? (request as Exact)];
      for (const { deviceClassName, allocationMode, count = 1 } of alternatives) {
        const devices = allocationMode === 'All' ? MOST_DEVICES : count;
        worst.raise(deviceClassName + OF_CLASS, ONE.times(devices));
      }
      charge.addAll(worst);
    }
    return charge;
  },
};
