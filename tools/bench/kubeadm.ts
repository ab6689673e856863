import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '@kcm/envtest';

/** The command line that kubeadm gives a controller manager, with the files of `cluster`. */
export function kubeadmFlags(cluster: Cluster): string[] {
  const { directory, managerKubeconfig } = cluster;
  const ca = join(directory, 'ca.crt');
  const signer = signerIn(directory);
  return [
    '--allocate-node-cidrs=true',
    `--authentication-kubeconfig=${managerKubeconfig}`,
    `--authorization-kubeconfig=${managerKubeconfig}`,
    '--bind-address=127.0.0.1',
    `--client-ca-file=${ca}`,
    '--cluster-cidr=10.128.0.0/11',
    '--cluster-name=kubernetes',
    `--cluster-signing-cert-file=${signer.cert}`,
    `--cluster-signing-key-file=${signer.key}`,
    '--controllers=*,bootstrapsigner,tokencleaner',
    `--kubeconfig=${managerKubeconfig}`,
    '--leader-elect=true',
    `--requestheader-client-ca-file=${ca}`,
    `--root-ca-file=${ca}`,
    `--service-account-private-key-file=${join(directory, 'service-account.key')}`,
    '--service-cluster-ip-range=10.96.0.0/16',
    '--use-service-account-credentials=true',
  ];
}

/** envtest keeps its authority's key to itself, and nothing is signed here, so any authority will do. */
function signerIn(directory: string): { cert: string; key: string } {
  const [cert, key] = [join(directory, 'signer.crt'), join(directory, 'signer.key')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=kubernetes'.split(' ');
  if (!existsSync(cert))
    execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}
