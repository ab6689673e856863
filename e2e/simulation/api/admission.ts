import { Namespaces, ResourceQuotas, type Labels, type Resource } from '@kcm/core';
import { merged } from './patches.js';
import { forbidden, notFound } from './refusal.js';
import type { ApiObject, Fields, Store } from './store.js';

const PROTECTIONS: Partial<Record<string, string>> = {
  PersistentVolume: 'kubernetes.io/pv-protection',
  PersistentVolumeClaim: 'kubernetes.io/pvc-protection',
};
export const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';
const NODE_TROUBLES = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'];

/** Adds to a new object what the default admission plugins and its kind's strategy add. */
export function complete(object: ApiObject): void {
  const { kind, metadata, spec = {} } = object;
  const protection = PROTECTIONS[kind];
  if (protection) metadata.finalizers = [...new Set([...(metadata.finalizers ?? []), protection])];
  if (kind === 'Namespace') {
    object.spec = { finalizers: ['kubernetes'] };
    metadata.labels = { ...metadata.labels, 'kubernetes.io/metadata.name': metadata.name };
  }
  if (kind === 'DaemonSet')
    metadata.annotations = { ...metadata.annotations, [TEMPLATE_GENERATION]: '1' };
  if (kind === 'Service' && !spec.clusterIP) {
    Object.assign(spec, { clusterIP: '10.96.0.2', clusterIPs: ['10.96.0.2'] });
  }
  if (kind === 'Pod') {
    const given = (spec.tolerations ?? []) as Fields[];
    const tolerates = (key: string) => (one: Fields) =>
      (!one.key || one.key === key) && (!one.effect || one.effect === 'NoExecute');
    const added = NODE_TROUBLES.filter((key) => !given.some(tolerates(key))).map((key) => ({
      key,
      operator: 'Exists',
      effect: 'NoExecute',
      tolerationSeconds: 300,
    }));
    spec.tolerations = [...given, ...added];
  }
  if (kind === 'Job' && !spec.manualSelector) {
    const matchLabels = { 'batch.kubernetes.io/controller-uid': metadata.uid };
    const labels = {
      ...matchLabels,
      'batch.kubernetes.io/job-name': metadata.name,
      'controller-uid': metadata.uid,
      'job-name': metadata.name,
    };
    const generated = { selector: { matchLabels }, template: { metadata: { labels } } };
    object.spec = merged(spec, generated) as Fields;
  }
}

export function requireOpenNamespace(store: Store, { metadata }: ApiObject): void {
  if (!metadata.namespace) return;
  const namespace = store.get(Namespaces, undefined, metadata.namespace);
  if (!namespace) throw notFound(metadata.namespace);
  if (namespace.metadata.deletionTimestamp) {
    const causes = [{ reason: 'NamespaceTerminating' }];
    throw forbidden(metadata.name, 'its namespace is being terminated', causes);
  }
}

/** Quotas of counts only. As in the apiserver, the charge stays even if the create then fails. */
export function chargeQuotas(store: Store, resource: Resource, { metadata }: ApiObject): void {
  if (!metadata.namespace) return;
  const charged = store.list(ResourceQuotas, metadata.namespace).flatMap((quota) => {
    const { hard = {}, used = {} } = quota.status as { hard?: Labels; used?: Labels };
    const names = [resource.id, `count/${resource.id}`].filter((name) => name in hard);
    const charges = names.map((name) => {
      if (!(name in used)) throw forbidden(metadata.name, `status unknown for quota: ${name}`);
      if (Number(used[name]) >= Number(hard[name])) {
        throw forbidden(metadata.name, `exceeded quota: ${quota.metadata.name}`);
      }
      return [name, `${Number(used[name]) + 1}`];
    });
    const status = { hard, used: { ...used, ...Object.fromEntries(charges) } };
    return names.length > 0 ? [{ ...quota, status }] : [];
  });
  for (const quota of charged) store.put(ResourceQuotas, quota);
}
