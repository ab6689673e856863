import { join } from 'node:path';
import { LOAD_ANNOTATION, type Cluster } from '@kcm/envtest';
import { quoted } from './commands.js';
import { SILENT_ANNOTATION } from './outages.js';

/** What to try next, as commands that can be pasted whole. */
export function suggestions({ kubeconfig, directory }: Cluster, bin: string): string {
  return `Try this in another terminal:

  export KUBECONFIG=${quoted(kubeconfig)}
  export KUBECACHEDIR=${quoted(join(directory, 'kubectl-cache'))}
  export PATH=${quoted(bin)}:"$PATH"

Roll out a new version, and go back:

  kubectl set image deployment/web web=example.com/web:2
  kubectl rollout status deployment/web
  kubectl rollout undo deployment/web

Ask the manager what it last decided, and why:

  kube-controller-manager explain deployment/web

Ask whether anything is stuck:

  kubectl why deployment/web

Run a Job to its end:

  kubectl create job report --image=example.com/report
  kubectl wait job/report --for=condition=Complete --timeout=2m

Turn the load up, and watch here as it scales within 15 s (cpu=0 turns it down):

  kubectl annotate deployment/web --overwrite ${LOAD_ANNOTATION}=cpu=1500m
  kubectl top pods
  kubectl get hpa

Move a pod to another node, and its disk follows:

  kubectl patch deployment/db -p '{"spec":{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"node-2"}}}}}'
  kubectl get volumeattachments

Empty a node for repairs, within web's disruption budget, and put it back:

  kubectl drain node-1
  kubectl uncordon node-1

Cut a node off, and its pods move within a minute (=false brings it back):

  kubectl annotate node/node-3 --overwrite ${SILENT_ANNOTATION}=true

The nodes are simulated, so any image will do and none runs.
The manager logs to ${join(directory, 'kube-controller-manager.log')}.
Ctrl-C removes everything.
`;
}
