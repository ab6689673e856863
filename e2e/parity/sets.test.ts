import { parity } from '../harness/parity.js';
import { daemonSetScenarios } from './daemonset-scenarios.fixture.js';
import { statefulSetScenarios } from './statefulset-scenarios.fixture.js';

const suite = parity({
  controllers: ['statefulset-controller', 'daemonset-controller', 'garbage-collector-controller'],
  cluster: { nodes: 1 },
});

statefulSetScenarios(suite);
daemonSetScenarios(suite);
