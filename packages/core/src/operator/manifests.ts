import { checkConfinement, checkNamespace } from '../manager/confinement.js';
import { HEALTH_PORT, METRICS_PORT } from './flags.js';
import {
  checkOperator,
  operatorPermissions,
  type Installation,
  type Operator,
} from './operator.js';
import { rolesFor, type Manifest } from './rbac.js';

export interface ManifestOptions extends Installation {
  /** An image whose entry point is the operator. Without it there is no Deployment or Service. */
  readonly image?: string;
  /** Flags for the container, beside those of the confinement. */
  readonly args?: readonly string[];
  /** The Lease that those flags lead to, or false for no election. Default: the operator's name, in `namespace`. */
  readonly lease?: { readonly namespace?: string; readonly name?: string } | false;
}

/** What installs an operator, in the order to apply it: CRDs, account, roles, Deployment and Service. */
export function operatorManifests(operator: Operator, options: ManifestOptions): Manifest[] {
  const { name, controllers, crds = [] } = operator;
  const { namespace, image, lease = {} } = options;
  checkOperator(operator);
  checkNamespace(namespace);
  checkConfinement(controllers, options);
  const permissions = operatorPermissions(
    controllers,
    options,
    lease ? { namespace: lease.namespace ?? namespace, name: lease.name ?? name } : undefined,
  );
  const metadata = { name, namespace, labels: { 'app.kubernetes.io/name': name } };
  return [
    ...crds.map(({ definition }) => definition as Manifest),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    // With the namespace in their name, the roles of two installations cannot replace each other.
    ...rolesFor(permissions, `${namespace}:${name}`, { namespace, name }),
    ...(image ? [deployment(metadata, options), metricsService(metadata)] : []),
  ];
}

type Metadata = Manifest['metadata'] & { readonly labels: object };

/** It meets the `restricted` Pod Security Standard. */
function deployment(metadata: Metadata, options: ManifestOptions): Manifest {
  const { image, namespaces, labelSelector, args = [], lease } = options;
  const { name, labels } = metadata;
  const probe = (path: string) => ({ httpGet: { port: 'health', path }, timeoutSeconds: 5 });
  const container = {
    name: 'operator',
    image,
    args: [
      ...(namespaces ? [`--namespaces=${namespaces.join()}`] : []),
      ...(labelSelector ? [`--selector=${labelSelector}`] : []),
      ...args,
      // The kubelet would read `$(NAME)` as a variable, and `$$` as one dollar.
    ].map((argument) => argument.replaceAll('$', '$$$$')),
    env: [{ name: 'POD_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }],
    ports: [
      { name: 'metrics', containerPort: METRICS_PORT },
      { name: 'health', containerPort: HEALTH_PORT },
    ],
    livenessProbe: { ...probe('/healthz'), failureThreshold: 6 },
    readinessProbe: probe('/readyz'),
    resources: { requests: { cpu: '50m', memory: '128Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: {
      // Without an election, a rolling update would have two copies act at once.
      ...(lease === false && { strategy: { type: 'Recreate' } }),
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: name,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: 65532,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          containers: [container],
        },
      },
    },
  };
}

function metricsService(metadata: Metadata): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata,
    spec: {
      clusterIP: 'None',
      // A copy that is not ready is the one whose metrics matter.
      publishNotReadyAddresses: true,
      selector: metadata.labels,
      ports: [{ name: 'metrics', port: METRICS_PORT, targetPort: 'metrics' }],
    },
  };
}
