import { dirname, join } from 'node:path';
import { LOAD_ANNOTATION, type Cluster } from '@kcm/envtest';
import { SILENT_ANNOTATION } from './outages.js';

/** What to try next, as commands that can be pasted whole. */
export function suggestions({ kubeconfig, directory, binaries }: Cluster, logFile: string): string {
  return `Try this in another terminal:

  export KUBECONFIG=${quoted(kubeconfig)}
  export KUBECACHEDIR=${quoted(join(directory, 'kubectl-cache'))}
  export PATH=${quoted(dirname(binaries.kubectl))}:"$PATH"

Roll out a new version, and go back:

  kubectl set image deployment/web web=example.com/web:2
  kubectl rollout status deployment/web
  kubectl rollout undo deployment/web

Turn the load up, and watch here as it scales within 15 s (cpu=0 turns it down):

  kubectl annotate deployment/web --overwrite ${LOAD_ANNOTATION}=cpu=1500m
  kubectl top pods
  kubectl get hpa

Move a pod to another node, and its disk follows:

  kubectl patch deployment/db -p '{"spec":{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"node-2"}}}}}'
  kubectl get volumeattachments

Empty a node for repairs, and put it back:

  kubectl drain node-1
  kubectl uncordon node-1

Cut a node off, and its pods move within a minute (=false brings it back):

  kubectl annotate node/node-3 --overwrite ${SILENT_ANNOTATION}=true

The nodes are simulated, so any image will do and none runs.
The manager logs to ${logFile}.
Ctrl-C removes everything.
`;
}

function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
