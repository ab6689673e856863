import { connect, isAddressable, keyOf, preferredResources, type Client } from '@kcm/core';
import { failure, json, suggestion, type Answer } from '@kcm/core/program';
import type { Served } from '../server/routes.js';
import { resourceNamed } from './kinds.js';
import { inWords } from './wording.js';

const TIMEOUT_MS = 10_000;

/** `/debug/explain?kind=deploy&namespace=default&name=web`: the facts, and the same in words as `text`. */
export async function explainEndpoint(
  { manager, settings }: Served,
  query: URLSearchParams,
): Promise<Answer> {
  const { kubeconfig, server } = settings.cluster;
  const client = await connect({ kubeconfig, server, timeoutMs: TIMEOUT_MS });
  try {
    return await explain(manager, client, query);
  } finally {
    client.close();
  }
}

async function explain(
  manager: Served['manager'],
  client: Client,
  query: URLSearchParams,
): Promise<Answer> {
  const [kind, name, namespace] = [
    query.get('kind'),
    query.get('name'),
    query.get('namespace') ?? 'default',
  ];
  if (!kind || !name || !isAddressable(name) || !isAddressable(namespace)) {
    return failure(400, 'give a kind, a name, and a namespace unless it is the default one');
  }
  const discovery = await client.discover();
  const resource = resourceNamed(kind, [...preferredResources(discovery), ...discovery.resources]);
  if (!resource) {
    const hint = suggestion(
      kind,
      discovery.resources.map((one) => one.kind.toLowerCase()),
    );
    return failure(404, `the cluster has no kind ${JSON.stringify(kind)}${hint}`);
  }
  const at = { name, namespace: resource.namespaced ? namespace : undefined };
  const subject = `${resource.kind} ${keyOf(at)}`;
  const explanations = manager.explain(resource, at);
  if (explanations.every(({ decidedAt, notes }) => decidedAt === undefined && notes.length === 0)) {
    // Our role may not let us look, and unknown is not absent.
    const isAbsent = await client.find(resource.select(), at).then(
      (found) => !found,
      () => false,
    );
    if (isAbsent) return failure(404, `there is no ${subject}`);
  }
  const findings = { subject, explanations, problems: manager.status().problems };
  return json({ ...findings, text: inWords(findings, Date.now()) });
}
