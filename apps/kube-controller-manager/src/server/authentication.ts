import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { TLSSocket } from 'node:tls';
import type { Client, Model } from '@kcm/core';
import { clientCertificate } from './client-certificate.js';
import { Reviews } from './reviews.js';
import type { FrontProxy, Trust } from './trust.js';

export type User = Model<'V1UserInfo'> & { readonly username: string };

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };
const TOKEN_REVIEW = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview' };

/** Tells who is calling, by a front proxy's headers, a client certificate or a token, in that order. */
export class Authenticator {
  readonly #reviews?: Reviews<Model<'V1TokenReviewStatus'>>;

  constructor(
    private readonly trust: Trust,
    client: Client | undefined,
    cacheMs: number,
  ) {
    this.#reviews = client && new Reviews(client, TOKEN_REVIEW, () => cacheMs);
  }

  /** Resolves to `undefined` if credentials were shown and none is good. With none, the user is anonymous. */
  async identify(request: IncomingMessage): Promise<User | undefined> {
    const { socket } = request;
    const certificate = socket instanceof TLSSocket && clientCertificate(socket, Date.now());
    const { proxy, clients } = this.trust;
    let isRefused = false;
    if (certificate && proxy) {
      const { allowedNames, authorities } = proxy;
      const isAllowed = allowedNames.length === 0 || allowedNames.includes(certificate.commonName);
      isRefused = !isAllowed || !certificate.isIssuedBy(authorities);
      const user = isRefused ? undefined : namedInHeaders(request, proxy);
      if (user) return authenticated(user);
    }
    if (certificate && clients.length > 0) {
      const { commonName: username, organizations: groups } = certificate;
      if (!certificate.isIssuedBy(clients)) isRefused = true;
      else if (username) return authenticated({ username, groups });
    }
    const [, token] = /^bearer (\S+)/i.exec(request.headers.authorization ?? '') ?? [];
    if (!token || !this.#reviews) return isRefused ? undefined : ANONYMOUS;
    const { authenticated: isGood, user } = await this.#reviews.ask({ token });
    return isGood && user?.username
      ? authenticated({ ...user, username: user.username })
      : undefined;
  }
}

function authenticated(user: User): User {
  const { username, groups = [] } = user;
  if (username === ANONYMOUS.username || groups.includes('system:unauthenticated')) return user;
  return { ...user, groups: [...new Set([...groups, 'system:authenticated'])] };
}

function namedInHeaders({ headersDistinct }: IncomingMessage, proxy: FrontProxy): User | undefined {
  const values = (names: readonly string[]): string[] =>
    names.flatMap((name) => headersDistinct[name.toLowerCase()] ?? []).filter(Boolean);
  const [username] = values(proxy.usernameHeaders);
  if (!username) return undefined;
  const extra = proxy.extraPrefixes.flatMap((prefix) =>
    Object.keys(headersDistinct)
      .filter((name) => name.startsWith(prefix.toLowerCase()))
      .map((name) => [unescape(name.slice(prefix.length)), values([name])] as const),
  );
  const [uid] = values(proxy.uidHeaders);
  return { username, uid, groups: values(proxy.groupHeaders), extra: Object.fromEntries(extra) };
}
