// What a network add-on and an administrator would do for a new node.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import type { Machine } from '../machine/machine.js';
import type { Cluster } from './cluster.js';
import { until } from './until.js';

/** Gives the node's pods addresses from the range that the manager chose, and resolves to that range. */
export async function setUpPodNetwork(cluster: Cluster, machine: Machine): Promise<string> {
  await cluster.wait(`node/${machine.name}`, 'jsonpath={.spec.podCIDR}');
  const subnet = await cluster.field(`node/${machine.name}`, '.spec.podCIDR');
  const bridge = {
    type: 'bridge',
    isDefaultGateway: true,
    hairpinMode: true,
    ipam: { type: 'host-local', subnet },
  };
  const network = { cniVersion: '1.0.0', name: 'pods', plugins: [bridge] };
  await machine.write('/etc/cni/net.d/pods.conflist', JSON.stringify(network));
  const other = machine === cluster.worker ? cluster.controlPlane : cluster.worker;
  await other.run(['ip', 'route', 'replace', subnet, 'via', machine.address]);
  return subnet;
}

/**
 * Checks that the kubelet holds both of its certificates, as the manager signed them. The manager
 * approves the client's by itself, and like Go's leaves the serving one to an administrator.
 */
export async function certifyKubelet(cluster: Cluster, machine: Machine): Promise<void> {
  const user = `system:node:${machine.name}`;
  const requests = (signer: string): string => `csr --field-selector=spec.signerName=${signer}`;
  const read = async (path: string): Promise<X509Certificate> =>
    new X509Certificate(await machine.run(['cat', path]));
  const authority = await read('/etc/kubernetes/pki/ca.crt');
  const holds = async (role: string, signer: string): Promise<void> => {
    const held = await read(`/var/lib/kubelet/pki/kubelet-${role}-current.pem`);
    assert.equal(held.subject, `O=system:nodes\nCN=${user}`);
    assert.ok(held.verify(authority.publicKey));
    const issued = await cluster.field(requests(signer), '.items[*].status.certificate');
    const isHeld = (pem: string): boolean =>
      new X509Certificate(Buffer.from(pem, 'base64')).raw.equals(held.raw);
    assert.ok(issued.split(' ').some(isHeld), `no request was answered with ${user}'s certificate`);
  };

  await until(() => holds('client', 'kubernetes.io/kube-apiserver-client-kubelet'));
  await until(async () => {
    const signer = 'kubernetes.io/kubelet-serving';
    const path = `.items[?(@.spec.username=="${user}")].metadata.name`;
    await cluster.kubectl(`certificate approve ${await cluster.field(requests(signer), path)}`);
    await holds('server', signer);
  });
}
