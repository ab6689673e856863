import type { Cluster } from '../cluster/cluster.js';
import { provideImages } from '../cluster/images.js';
import {
  apiserverRestarts,
  drainObeysBudget,
  nodeComesBack,
  podsLeaveDeadNode,
} from './disruptions.js';
import { init } from './init.js';
import { join, joinKeepsImage } from './join.js';
import {
  dryRunFindsNothing,
  explainAnswers,
  manifestsRunBesideGo,
  upgradeAppliesPatch,
} from './manual.js';
import { swapsInMidRollout } from './swap.js';
import { deploymentRolls, jobsFinish, quotaRefuses, statefulSetKeepsData } from './workloads.js';

export interface Step {
  readonly name: string;
  readonly run: (cluster: Cluster) => Promise<void>;
  /** The warnings that the manager may log meanwhile. Any other fails the step. */
  readonly mayLog?: RegExp;
}

/** Each step starts from the cluster that the one before it left. */
export const STEPS: readonly Step[] = [
  { name: 'the Dockerfile builds', run: provideImages },
  {
    name: 'kubeadm init makes a working node with our image, and none of Go',
    run: init,
    // The apiserver starts when the manager does, and refuses everyone until it has made its roles.
    mayLog: / WARN +(Waiting for the apiserver|Cannot read or take the Lease) /,
  },
  { name: 'kubeadm join writes our image for a further control plane node', run: joinKeepsImage },
  { name: 'a second node joins with a bootstrap token', run: join },
  { name: 'a Deployment rolls, and no request to its Service fails', run: deploymentRolls },
  { name: 'a StatefulSet keeps its data on a local volume', run: statefulSetKeepsData },
  { name: 'Jobs and a CronJob finish', run: jobsFinish },
  { name: 'a quota refuses a pod until another has ended', run: quotaRefuses },
  { name: 'a drain obeys a disruption budget', run: drainObeysBudget },
  { name: 'the second node is cut off, and comes back', run: nodeComesBack },
  { name: 'the second node is killed, and its pods move', run: podsLeaveDeadNode },
  {
    name: 'the apiserver restarts, and the manager carries on',
    run: apiserverRestarts,
    mayLog: / WARN /,
  },
  {
    name: "the image is swapped for Go's and back in mid-rollout, and no pod restarts",
    run: swapsInMidRollout,
  },
  { name: 'explain answers on the control plane node', run: explainAnswers },
  { name: 'a dry run beside Go finds nothing to change', run: dryRunFindsNothing },
  { name: 'the manifests run beside Go, as a user other than root', run: manifestsRunBesideGo },
  { name: 'kubeadm upgrade writes our image', run: upgradeAppliesPatch },
];
