import { constants } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { unescape } from 'node:querystring';
import type { SecureContextOptions } from 'node:tls';
import { childOf, ConfigError, messageOf, onAbort, type Logger } from '@kcm/core';
import { addProcessMetrics, failure, type Answer } from '@kcm/core/program';
import { Authenticator } from './authentication.js';
import { Authorizer } from './authorization.js';
import { addBuildInfo } from './build-info.js';
import { openSslCiphers } from './cipher-suites.js';
import { delegate } from './reviews.js';
import { Routes, type Served } from './routes.js';
import { isUnspecified, servingCertificate } from './serving-certificate.js';
import { addSettingsMetrics } from './settings-metrics.js';
import { Trust } from './trust.js';

const MOST_BODY_CHARACTERS = 64;
const HANDSHAKE_MS = 10_000;
/** Longer than the usual time between scrapes. */
const KEEP_ALIVE_MS = 90_000;

export interface RunningServer {
  /** Rejects with a `ConfigError` if the set-up turns out to be wrong. It never resolves. */
  readonly failed: Promise<never>;
  /** The system chooses one if the settings say 0. */
  readonly port: number;
  close(): void;
}

interface Pipeline {
  readonly authenticator: Authenticator;
  readonly authorizer: Authorizer;
  readonly routes: Routes;
  readonly logger: Logger;
}

/** Listens on `--secure-port`. It does not wait for the apiserver, so probes work while that is down. */
export async function serve(served: Served): Promise<RunningServer> {
  const life = childOf(undefined);
  try {
    return { ...(await start(served, life.signal)), close: life.abort.bind(life) };
  } catch (error) {
    life.abort();
    throw error;
  }
}

async function start(served: Served, signal: AbortSignal): Promise<Omit<RunningServer, 'close'>> {
  const { settings, logger, registry } = served;
  const { serving, authentication, authorization } = settings;
  const reloading = { logger, signal, onChange };
  const ciphers = openSslCiphers(serving.cipherSuites);
  const pair = await servingCertificate(serving, reloading);
  const trust = await Trust.load(authentication, reloading);
  const tokens = await delegate(authentication.kubeconfig);
  const isShared = authorization.kubeconfig === authentication.kubeconfig;
  const access = isShared ? tokens : await delegate(authorization.kubeconfig);
  const pipeline = {
    authenticator: new Authenticator(trust, tokens, authentication.cacheMs),
    authorizer: new Authorizer(access, authorization),
    routes: new Routes(served),
    logger,
  };
  const tls = (): SecureContextOptions => ({
    ...pair(),
    // An empty list, unlike none, also saves loading the public authorities.
    ca: trust.authorities.map(String),
    ciphers,
    minVersion: serving.minVersion === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
    // A resumed session has lost its client's chain of certificates.
    secureOptions: constants.SSL_OP_NO_TICKET,
  });
  const server = createServer(
    {
      ...tls(),
      requestCert: true,
      rejectUnauthorized: false,
      handshakeTimeout: HANDSHAKE_MS,
      keepAliveTimeout: KEEP_ALIVE_MS,
    },
    (request, response) => void respond(pipeline, request, response),
  );
  function onChange(): void {
    server.setSecureContext(tls());
    // Their clients were judged by the old authorities.
    server.closeIdleConnections();
  }
  onAbort(signal, () => {
    server.close().closeAllConnections();
    for (const client of [tokens, access]) client?.close();
  });
  addBuildInfo(registry);
  addSettingsMetrics(served);
  addProcessMetrics(registry, () => served.manager.status());
  const port = await listen(server, served);
  if (!tokens || !access) {
    logger.info(
      {},
      'Tokens are not reviewed without --authentication-kubeconfig and --authorization-kubeconfig',
    );
  }
  return {
    port,
    failed: new Promise((_, reject) => void (tokens && trust.lookUp(tokens).catch(reject))),
  };
}

async function listen(server: Server, { settings, logger }: Served): Promise<number> {
  const { port, address } = settings.serving;
  try {
    await once(
      server.listen({ port, host: isUnspecified(address) ? undefined : address }),
      'listening',
    );
  } catch (cause) {
    throw new ConfigError(
      `cannot serve HTTPS: ${messageOf(cause)} (see --secure-port and --bind-address)`,
      { cause },
    );
  }
  server.on('error', (error) => {
    logger.warn({ error: messageOf(error) }, 'Cannot accept a connection');
  });
  const bound = (server.address() as AddressInfo).port;
  logger.info({ address, port: bound }, 'Serving HTTPS');
  return bound;
}

async function respond(
  pipeline: Pipeline,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const caller = new AbortController();
  response.once('close', () => {
    caller.abort();
  });
  const { code, contentType, body } = await answer(pipeline, request, caller.signal).catch(
    (error: unknown) => {
      pipeline.logger.warn({ error: messageOf(error) }, 'Cannot answer a request');
      return failure(500, 'Internal error: see the log');
    },
  );
  response.writeHead(code, {
    'content-type': contentType,
    'content-length': Buffer.byteLength(body),
    'cache-control': 'no-cache, private',
    'x-content-type-options': 'nosniff',
  });
  response.end(body);
}

async function answer(
  { authenticator, authorizer, routes, logger }: Pipeline,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Answer> {
  // The path is never normalised, so the one that is authorized is the one that is routed.
  const [, escaped = '', query] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  const path = unescape(escaped);
  const verb = request.method?.toLowerCase() ?? '';
  const user = await authenticator.identify(request).catch((error: unknown) => {
    logger.warn({ error: messageOf(error) }, 'Cannot review a token');
  });
  if (!user) return failure(401, 'Unauthorized');
  const { allowed, reason } = await authorizer.decide(user, verb, path);
  if (!allowed) {
    const refusal = `User ${JSON.stringify(user.username)} cannot ${verb} path ${JSON.stringify(path)}`;
    return failure(403, `forbidden: ${refusal}${reason ? `: ${reason}` : ''}`, { details: {} });
  }
  if (verb === 'put' && routes.takesPut(path)) return routes.put(await shortBody(request));
  if (verb !== 'get' && verb !== 'head') return failure(405, 'only GET is served');
  return routes.answer(path, new URLSearchParams(query), signal);
}

/** The beginning of a body. The rest is read and dropped, so that the caller gets its answer. */
async function shortBody(request: IncomingMessage): Promise<string> {
  let body = '';
  for await (const chunk of request) body = (body + String(chunk)).slice(0, MOST_BODY_CHARACTERS);
  return body;
}
