import {
  allow,
  defineController,
  messageOf,
  option,
  shareReads,
  subresource,
  ValidatingAdmissionPolicies,
  type DiscoveredResource,
} from '@kcm/core';
import { matchedKinds, parameterKind } from './matched-kinds.js';
import { typeOfKind, type OpenApiDocument } from './schema-types.js';
import type { Type } from './types.js';

/** A new CRD is in discovery a moment before its schema is published. */
const SCHEMA_PATIENCE_MS = 5000;
const SCHEMA_RETRY_MS = 1000;

/** Type-checks each generation of a ValidatingAdmissionPolicy once, and puts the warnings in its status. */
export const admissionPolicyStatusController = defineController({
  name: 'validatingadmissionpolicy-status-controller',
  queueName: 'validatingadmissionpolicy-status',
  fieldManager: 'validatingadmissionpolicy-status',
  eventSource: false,
  for: ValidatingAdmissionPolicies,
  options: {
    workers: option.integer(
      'concurrent-validating-admission-policy-status-syncs',
      5,
      'How many ValidatingAdmissionPolicies are type-checked at a time.',
      { min: 1 },
    ),
  },
  permissions: [allow(subresource(ValidatingAdmissionPolicies, 'status'), 'patch')],

  // The documents run to megabytes and policies seldom change, so none is kept.
  setup: ({ reader }) => ({
    readSchemas: shareReads((apiVersion: string) => {
      const path = apiVersion.split('/').map(encodeURIComponent).join('/');
      const root = apiVersion.includes('/') ? 'apis' : 'api';
      return reader.getPath(`/openapi/v3/${root}/${path}`) as Promise<OpenApiDocument>;
    }),
  }),

  async reconcile({ metadata, spec = {}, status }, context) {
    const { api, discovery, explain, hasWaited, logger, requeueAfter, state } = context;
    const { name, uid, generation = 0 } = metadata;
    if ((status?.observedGeneration ?? 0) >= generation) {
      explain(`Generation ${generation} has been type-checked.`);
      return;
    }

    const { resources } = await discovery.get(0);
    const unread = new Set<string>();
    async function typeOf(kind: DiscoveredResource): Promise<Type | undefined> {
      try {
        const type = typeOfKind(await state.readSchemas(kind.apiVersion), kind);
        if (!type) unread.add(`${nameOf(kind)} (not published)`);
        return type;
      } catch (error) {
        unread.add(`${nameOf(kind)} (${messageOf(error)})`);
        return undefined;
      }
    }
    const matched = matchedKinds(spec, resources);
    const parameters = parameterKind(spec, resources);
    const [params, ...types] = await Promise.all([
      parameters && typeOf(parameters),
      ...matched.map(typeOf),
    ]);
    if (unread.size > 0) {
      const kinds = [...unread].join(', ');
      explain(`The schema of ${kinds} cannot be read.`);
      if (!hasWaited(`schemas for ${generation}`, SCHEMA_PATIENCE_MS)) {
        requeueAfter(SCHEMA_RETRY_MS);
        return;
      }
      logger.warn({ key: name, kinds }, 'Type-checking a policy without some of its schemas');
    }

    // Loaded late, so that a cluster without policies does not pay for the CEL library.
    const { warningsFor } = await import('./warnings.js');
    const typed = matched.flatMap((kind, i) =>
      types[i] ? [{ name: nameOf(kind), type: types[i] }] : [],
    );
    const expressionWarnings = warningsFor(spec, typed, params);
    const typeChecking = expressionWarnings.length > 0 ? { expressionWarnings } : {};
    explain(`It was checked against ${typed.map((kind) => kind.name).join(', ') || 'no kind'}.`);
    await api.apply(
      ValidatingAdmissionPolicies,
      { metadata: { name, uid }, status: { observedGeneration: generation, typeChecking } },
      { subresource: 'status' },
    );
  },
});

function nameOf({ apiVersion, kind }: DiscoveredResource): string {
  return `${apiVersion} ${kind}`;
}
