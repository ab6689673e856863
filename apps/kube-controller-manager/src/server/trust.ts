import type { X509Certificate } from 'node:crypto';
import {
  ApiError,
  ConfigError,
  ConfigMaps,
  deepEqual,
  messageOf,
  pause,
  readTextFile,
  systemClock,
  type Client,
} from '@kcm/core';
import type { Settings } from '../flags/settings.js';
import { parseAuthorities } from './client-certificate.js';
import { reloaded, type Reloading } from './reloaded.js';

const PUBLISHED = { namespace: 'kube-system', name: 'extension-apiserver-authentication' };
const REFRESH_MS = 60_000;
const RETRY_MS = 1000;
/** An apiserver that is starting refuses everyone until it has loaded its roles. */
const MOST_REFUSALS = 5;

type Authorities = readonly X509Certificate[];
type Flags = Settings['authentication'];

/** A proxy that authenticates users itself, and names them in headers. */
export interface FrontProxy extends Pick<
  Flags,
  'allowedNames' | 'usernameHeaders' | 'uidHeaders' | 'groupHeaders' | 'extraPrefixes'
> {
  readonly authorities: Authorities;
}

/** Whose client certificates count: as the flags say, or else as the apiserver publishes. */
export class Trust {
  #published: { clients?: Authorities; proxy?: FrontProxy } = {};

  private constructor(
    private readonly flags: Flags,
    private readonly files: { clients?: () => Authorities; proxy?: () => Authorities },
    private readonly reloading: Reloading,
  ) {}

  static async load(flags: Flags, reloading: Reloading): Promise<Trust> {
    const follow = async (file: string): Promise<(() => Authorities) | undefined> => {
      const load = async () =>
        parseAuthorities(await readTextFile(file, 'the client authorities'), file);
      return file ? reloaded([file], load, reloading) : undefined;
    };
    const files = {
      clients: await follow(flags.clientCaFile),
      proxy: await follow(flags.proxyCaFile),
    };
    return new Trust(flags, files, reloading);
  }

  get clients(): Authorities {
    return this.files.clients?.() ?? this.#published.clients ?? [];
  }

  get proxy(): FrontProxy | undefined {
    const authorities = this.files.proxy?.();
    return authorities ? { ...this.flags, authorities } : this.#published.proxy;
  }

  /** Everything that a client's certificate may lead to. */
  get authorities(): Authorities {
    return [...this.clients, ...(this.proxy?.authorities ?? [])];
  }

  /** Keeps up with what the apiserver publishes. It rejects if we have never been allowed to read that. */
  async lookUp(client: Client): Promise<void> {
    const { logger, signal, onChange } = this.reloading;
    if (this.flags.skipLookup || (this.files.clients && this.files.proxy)) return;
    let last: object | undefined;
    for (let refusals = 0; !signal.aborted;) {
      try {
        const data = (await client.get(ConfigMaps, PUBLISHED))?.data ?? {};
        if (!deepEqual(data, last)) {
          this.#published = parsePublished(data);
          onChange();
        }
        last = data;
      } catch (error) {
        const isRefusal =
          error instanceof ConfigError || (error instanceof ApiError && error.code < 500);
        refusals = isRefusal ? refusals + 1 : 0;
        const problem = `cannot read the cluster's client authorities: ${messageOf(error)}`;
        if (refusals === MOST_REFUSALS && !last && !this.flags.tolerateLookupFailure) {
          const cure = 'bind the role extension-apiserver-authentication-reader in kube-system';
          throw new ConfigError(`${problem} (${cure}, or set --authentication-skip-lookup)`);
        }
        logger[refusals === MOST_REFUSALS ? 'warn' : 'debug'](
          { error: problem },
          'Client certificates may not work',
        );
      }
      const isFilled = last !== undefined && Object.keys(last).length > 0;
      await pause(
        systemClock,
        isFilled || refusals >= MOST_REFUSALS ? REFRESH_MS : RETRY_MS,
        signal,
      );
    }
  }
}

function parsePublished(data: Readonly<Partial<Record<string, string>>>) {
  const bundle = (key: string): Authorities | undefined =>
    data[key] ? parseAuthorities(data[key], `${key} in ${PUBLISHED.name}`) : undefined;
  const list = (key: string): string[] =>
    (JSON.parse(data[`requestheader-${key}`] ?? '[]') as string[] | null) ?? [];
  const authorities = bundle('requestheader-client-ca-file');
  return {
    clients: bundle('client-ca-file'),
    proxy: authorities && {
      authorities,
      allowedNames: list('allowed-names'),
      usernameHeaders: list('username-headers'),
      uidHeaders: list('uid-headers'),
      groupHeaders: list('group-headers'),
      extraPrefixes: list('extra-headers-prefix'),
    },
  };
}
