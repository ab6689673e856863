import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import type { ManagerStatus } from '../manager/manager.js';
import { NOT_FOUND, text, type Answer } from '../program/answer.js';
import { checksOf, healthDetails, probe, type Probe } from '../program/health.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { ConfigError } from '../transport/errors.js';
import type { Address } from './flags.js';

const LOOPBACK = ['127.0.0.1', '::1', '::ffff:127.0.0.1'];

type Route = (url: URL, request: IncomingMessage) => Answer | Promise<Answer>;

export function metricsRoute(registry: Registry): Route {
  return async ({ pathname }) =>
    pathname === '/metrics'
      ? { code: 200, contentType: registry.contentType, body: await registry.metrics() }
      : NOT_FOUND;
}

export function healthRoute(status: () => ManagerStatus, controllers: readonly string[]): Route {
  return ({ pathname, searchParams }, { socket }) => {
    const now = status();
    const checks = checksOf(now, controllers);
    const [, kind, check] = /^\/(healthz|livez|readyz)(?:\/(.+))?$/.exec(pathname) ?? [];
    if (kind) return probe(kind as Probe, checks, searchParams, check);
    if (pathname !== '/debug/health') return NOT_FOUND;
    // The reasons name objects, and this port asks nobody who they are.
    return LOOPBACK.includes(socket.remoteAddress ?? '')
      ? healthDetails(now, checks)
      : text('this page is served only within the pod: use kubectl port-forward\n', 403);
  };
}

/** Serves a route over plain HTTP. `flag` is what chose the address. */
export async function serve(
  route: Route,
  { flag, address, logger }: { flag: string; address: Address; logger: Logger },
): Promise<Server> {
  const answer = async (request: IncomingMessage): Promise<Answer> => {
    const url = `http://operator${request.url ?? ''}`;
    if (!URL.canParse(url)) return NOT_FOUND;
    try {
      return await route(new URL(url), request);
    } catch (error) {
      logger.error({ path: request.url, error: messageOf(error) }, 'Cannot answer a request');
      return text('internal error: see the log\n', 500);
    }
  };
  const server = createServer((request, response) => {
    void answer(request).then(({ code, contentType, body }) => {
      response.writeHead(code, { 'content-type': contentType }).end(body);
    });
  });
  await once(server.listen(address), 'listening').catch((cause: unknown) => {
    throw new ConfigError(`--${flag}: ${messageOf(cause)}`, { cause });
  });
  server.on('error', (error) => {
    logger.error({ flag, error: messageOf(error) }, 'Cannot accept a connection');
  });
  logger.info({ flag, port: (server.address() as AddressInfo).port }, 'Listening');
  return server;
}
