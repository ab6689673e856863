import { Services, type ObjectOf } from '@kcm/core';
import { Amounts, ONE } from '../amounts.js';
import type { Evaluator } from './evaluator.js';

const view = Services.select(
  'spec.type',
  'spec.allocateLoadBalancerNodePorts',
  'spec.ports.nodePort',
);

export const services: Evaluator<ObjectOf<typeof view>> = {
  view,
  counts: (name) => ['services', 'services.nodeports', 'services.loadbalancers'].includes(name),
  chargeOf({ spec: { type, ports = [], allocateLoadBalancerNodePorts } = {} }) {
    const charge = new Amounts().set('services', ONE);
    if (type === 'LoadBalancer') charge.set('services.loadbalancers', ONE);
    else if (type !== 'NodePort') return charge;
    const isByRequest = type === 'LoadBalancer' && allocateLoadBalancerNodePorts === false;
    const nodePorts = isByRequest ? ports.filter(({ nodePort }) => nodePort) : ports;
    return charge.set('services.nodeports', ONE.times(nodePorts.length));
  },
};
