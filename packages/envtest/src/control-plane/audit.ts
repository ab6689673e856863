import { open } from 'node:fs/promises';

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'None', users: ['system:apiserver'] }, { level: 'Metadata' }],
};

/** One request, as the apiserver recorded it. */
export interface AuditedRequest {
  /** As RBAC names it: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete`… */
  readonly verb: string;
  /** The plural, such as `pods`. Absent for discovery and health checks. */
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly user: string;
  readonly userAgent: string;
  /** The HTTP status. */
  readonly code: number;
  /** The path and query. */
  readonly uri: string;
  /** When it arrived, in RFC 3339. */
  readonly time: string;
}

interface AuditEvent {
  readonly stage: string;
  readonly verb: string;
  readonly requestURI: string;
  readonly requestReceivedTimestamp: string;
  readonly user: { readonly username?: string };
  readonly userAgent?: string;
  readonly objectRef?: Pick<AuditedRequest, 'resource' | 'subresource' | 'namespace' | 'name'>;
  readonly responseStatus?: { readonly code?: number };
}

/** Follows an audit log, parsing each line once. */
export class AuditLog {
  readonly #requests: AuditedRequest[] = [];
  #offset = 0;

  constructor(private readonly path: string) {}

  async read(): Promise<AuditedRequest[]> {
    const file = await open(this.path).catch((cause: unknown) => {
      throw new Error('no requests were recorded: start the cluster with `audit: true`', { cause });
    });
    const start = this.#offset;
    const chunks: Buffer[] = [];
    for await (const chunk of file.createReadStream({ start })) chunks.push(chunk as Buffer);
    // Another read may have got ahead meanwhile, and the last line may be half written.
    const unread = Buffer.concat(chunks).subarray(this.#offset - start);
    const whole = unread.subarray(0, unread.lastIndexOf('\n') + 1);
    this.#offset += whole.length;
    for (const line of whole.toString().split('\n').filter(Boolean)) {
      const event = JSON.parse(line) as AuditEvent;
      // A watch is logged when it starts and again when it ends.
      if (event.verb === 'watch' && event.stage !== 'ResponseStarted') continue;
      this.#requests.push(requestIn(event));
    }
    return [...this.#requests];
  }
}

function requestIn(event: AuditEvent): AuditedRequest {
  const { resource, subresource, namespace, name } = event.objectRef ?? {};
  return {
    verb: event.verb,
    resource,
    subresource,
    namespace,
    name,
    user: event.user.username ?? '',
    userAgent: event.userAgent ?? '',
    code: event.responseStatus?.code ?? 0,
    uri: event.requestURI,
    time: event.requestReceivedTimestamp,
  };
}
