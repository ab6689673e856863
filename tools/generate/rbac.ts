import { allow, isReview, type Controller, type Permission } from '@kcm/core';
import { Document, isScalar, visit } from 'yaml';

const NAME = 'kube-controller-manager-ts';
const RBAC = 'rbac.authorization.k8s.io';

interface Rule {
  readonly apiGroups: string[];
  readonly resources: string[];
  readonly resourceNames?: string[];
  readonly verbs: string[];
}

/** What a controller needs when it acts as the manager's own account: its declarations and its caches. */
function needsOf({ permissions, watches }: Controller): Permission[] {
  return [
    ...permissions,
    ...Object.values(watches).map((view) => allow(view, 'list', 'watch')),
    // Whether a create that got no answer happened is learned from a list.
    ...permissions
      .filter(createsObjects)
      .map((one) => ({ ...allow(one, 'list'), namespace: one.namespace })),
  ];
}

/** The rules that a controller needs in this namespace alone, or without one, in the whole cluster. */
export function rulesFor(controller: Controller, namespace?: string): Rule[] {
  const needs = needsOf(controller).filter((need) => need.namespace === namespace);
  const rules = new Map<string, Rule>();
  for (const { group, plural, verbs, resourceNames } of needs) {
    const names = resourceNames && { resourceNames: resourceNames.toSorted() };
    const key = [group, plural, ...(names?.resourceNames ?? [])].join(' ');
    const all = new Set([...(rules.get(key)?.verbs ?? []), ...verbs]);
    rules.set(key, { apiGroups: [group], resources: [plural], ...names, verbs: [...all].sort() });
  }
  return [...rules].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, rule]) => rule);
}

function createsObjects({ group, plural, verbs }: Permission): boolean {
  if (isReview({ group })) return false;
  return verbs.includes('create') && plural !== 'events' && !plural.includes('/');
}

/** A file of roles for deploy/, with `advice` in its heading. */
export function controllerRoles(controllers: readonly Controller[], advice: string): string {
  const documents = controllers.flatMap((controller) => {
    const namespaces = new Set(needsOf(controller).map(({ namespace }) => namespace));
    return [...namespaces].sort().flatMap((namespace) => roleAndBinding(controller, namespace));
  });
  return [
    "# `npm run generate` writes this file from the controllers' declared permissions and caches.",
    `# ${advice}`,
    documents.map(toYaml).join('---\n'),
  ].join('\n');
}

function roleAndBinding(controller: Controller, namespace?: string): object[] {
  const name = `${NAME}:${controller.name}`;
  const kind = namespace ? 'Role' : 'ClusterRole';
  const metadata = { name, namespace };
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules: rulesFor(controller, namespace) },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ kind: 'ServiceAccount', namespace: 'kube-system', name: NAME }],
    },
  ];
}

function toYaml(object: object): string {
  const document = new Document(object);
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document.toString();
}
