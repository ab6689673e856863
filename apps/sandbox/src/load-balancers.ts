import { allow, defineController, Services, subresource } from '@kcm/core';

/** The ranges that are set aside for documentation, so no address leads anywhere. */
const IPV4_NETWORKS = ['192.0.2', '198.51.100', '203.0.113'];
const HOSTS_PER_NETWORK = 254;

const Balanced = Services.select(
  'spec.type',
  'spec.ipFamilies',
  'spec.loadBalancerClass',
  'status.loadBalancer',
);

/** Plays a cloud provider, as far as giving each Service of type LoadBalancer its addresses. */
export const loadBalancers = defineController({
  name: 'sandbox-load-balancers',
  eventSource: false,
  for: Balanced,
  permissions: [allow(subresource(Services, 'status'), 'patch')],
  setup: () => ({ given: 0 }),
  memory: (): { serial?: number } => ({}),
  async reconcile(service, { api, state, memory, explain }) {
    const { type, loadBalancerClass, ipFamilies = [] } = service.spec ?? {};
    // A class names some other provider, which the user may be trying out.
    if (type !== 'LoadBalancer' || loadBalancerClass) return;
    if (service.status?.loadBalancer?.ingress?.length) return;
    const serial = (memory.serial ??= state.given++);
    const ingress = ipFamilies.map((family) => ({ ip: addressOf(serial, family) }));
    explain('It is given addresses that lead nowhere.');
    const status = { loadBalancer: { ingress } };
    await api.patch(Balanced, service, { status }, { subresource: 'status' });
  },
});

/** After 762 Services, IPv4 addresses come round again. */
function addressOf(serial: number, family: string): string {
  if (family === 'IPv6') return `2001:db8::${((serial % 0xffff) + 1).toString(16)}`;
  const network = IPV4_NETWORKS[Math.floor(serial / HOSTS_PER_NETWORK) % IPV4_NETWORKS.length];
  return `${network ?? ''}.${(serial % HOSTS_PER_NETWORK) + 1}`;
}
