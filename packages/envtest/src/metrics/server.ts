import { once } from 'node:events';
import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { messageOf, own, timestamp } from '@kcm/core';
import type { KeyPair } from '../control-plane/pki.js';
import type { Undo } from '../proxy/faults.js';
import { Refusal, unknownPath, type Question } from './question.js';
import { answerResourceApi } from './resource-api.js';
import { answerCustomApi, answerExternalApi } from './series-apis.js';

export type MetricsApi = 'resource' | 'custom' | 'external';

export const GROUPS = {
  resource: 'metrics.k8s.io',
  custom: 'custom.metrics.k8s.io',
  external: 'external.metrics.k8s.io',
} as const;

const ANSWERS: Record<string, (question: Question) => object | Promise<object>> = {
  [GROUPS.resource]: answerResourceApi,
  [GROUPS.custom]: answerCustomApi,
  [GROUPS.external]: answerExternalApi,
};

const MEASURED = [
  { name: 'nodes', kind: 'NodeMetrics', namespaced: false },
  { name: 'pods', kind: 'PodMetrics', namespaced: true },
].map((resource) => ({ ...resource, singularName: '', verbs: ['get', 'list'] }));

type Sources = Pick<Question, 'caches' | 'reader' | 'discovery' | 'readings' | 'window'>;

interface Trouble {
  readonly group: string;
  /** Runs before each answer, and may wait or throw. */
  readonly interfere: () => Promise<unknown>;
}

/** The HTTPS server that the aggregator forwards to. */
export class MetricsServer {
  readonly #server: Server;
  readonly #troubles = new Set<Trouble>();

  constructor(
    tls: KeyPair,
    private readonly sources: Sources,
  ) {
    this.#server = createServer({ cert: tls.cert, key: tls.key }, (request, response) => {
      void this.#serve(request, response);
    });
    // Closing an idle connection races with the aggregator's next request.
    this.#server.keepAliveTimeout = 0;
  }

  /** Resolves to the port. */
  async listen(): Promise<number> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** Discovery is spared, or the aggregator would take the API out of service. */
  trouble(api: MetricsApi, interfere: (undone: AbortSignal) => Promise<unknown>): Undo {
    const undone = new AbortController();
    const undo = (): void => {
      this.#troubles.delete(trouble);
      undone.abort();
    };
    const counter = Object.assign(undo, { hits: 0 });
    const trouble = {
      group: GROUPS[api],
      interfere: () => {
        counter.hits++;
        return interfere(undone.signal);
      },
    };
    this.#troubles.add(trouble);
    return counter;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await this.#answer(request).catch((error: unknown) => {
      const code = (response.statusCode = error instanceof Refusal ? error.code : 500);
      const reason = code === 500 ? 'InternalError' : STATUS_CODES[code]?.replaceAll(' ', '');
      const message = messageOf(error);
      return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message };
    });
    response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
  }

  async #answer({ method, url = '' }: IncomingMessage): Promise<object> {
    if (method !== 'GET') throw new Refusal(405, 'metrics can only be read');
    const { pathname, searchParams: query } = new URL(url, 'https://localhost');
    const [root, group = '', version, ...path] = pathname
      .split('/')
      .filter(Boolean)
      .map(decodeURIComponent);
    const answer = own(ANSWERS, group);
    if (root !== 'apis' || !answer || !version) throw unknownPath();
    const apiVersion = `${group}/${version}`;
    if (path.length === 0) {
      const resources = group === GROUPS.resource ? MEASURED : [];
      return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: apiVersion, resources };
    }
    for (const trouble of this.#troubles) if (trouble.group === group) await trouble.interfere();
    const namespace = path[0] === 'namespaces' ? path[1] : undefined;
    const segments = namespace === undefined ? path : path.slice(2);
    const now = timestamp(Date.now());
    return answer({ ...this.sources, apiVersion, namespace, segments, query, timestamp: now });
  }
}
