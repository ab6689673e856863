import { systemClock, type Clock } from '../time/clock.js';
import { readMaterial, type ClusterConfig } from './cluster-config.js';
import { ConfigError } from './errors.js';
import { runExecPlugin } from './exec-plugin.js';

export interface ClientCertificate {
  readonly cert: string;
  readonly key: string;
}

/** What proves who we are, for now. */
export interface Credential {
  readonly token?: string;
  readonly certificate?: ClientCertificate;
  readonly headers?: Readonly<Record<string, string | string[]>>;
  /** How long until it should be fetched again. */
  readonly freshForMs: number;
}

const REREAD_FILES_MS = 60_000;
/** Keeps a stream of 401s, or a failing refresh, from becoming a stream of fetches. */
const LEAST_LIFE_MS = 1000;

/** Keeps a credential fresh, with one fetch at a time however many requests want it. */
export class Credentials {
  #held?: { credential: Credential; fetchedAt: number; staleAt: number; refused: boolean };
  #fetching?: Promise<Credential>;

  constructor(
    private readonly fetch: () => Promise<Credential>,
    private readonly clock: Clock = systemClock,
  ) {}

  current(): Credential | Promise<Credential> {
    if (this.#held && this.clock.monotonic() < this.#held.staleAt) return this.#held.credential;
    return (this.#fetching ??= this.#refresh().finally(() => (this.#fetching = undefined)));
  }

  /** Reports a 401. Resolves to whether there is now another credential to try. */
  async replace(refused: Credential): Promise<boolean> {
    if (this.#held?.credential === refused) {
      this.#held.refused = true;
      this.#held.staleAt = Math.min(this.#held.staleAt, this.#held.fetchedAt + LEAST_LIFE_MS);
    }
    const { token, certificate } = await this.current();
    return token !== refused.token || certificate?.cert !== refused.certificate?.cert;
  }

  async #refresh(): Promise<Credential> {
    try {
      const credential = await this.fetch();
      const fetchedAt = this.clock.monotonic();
      const staleAt = fetchedAt + Math.max(LEAST_LIFE_MS, credential.freshForMs);
      this.#held = { credential, fetchedAt, staleAt, refused: false };
    } catch (error) {
      // A file in mid-rotation must not fail requests that the old credential still serves.
      if (!this.#held || this.#held.refused) throw error;
      this.#held.staleAt = this.clock.monotonic() + LEAST_LIFE_MS;
    }
    return this.#held.credential;
  }
}

/** The credentials of a kubeconfig's user. */
export function userCredentials(config: ClusterConfig, clock: Clock = systemClock): Credentials {
  const { user } = config;
  return new Credentials(async () => {
    const token = (await readMaterial(user.token, 'token file'))?.trim();
    const cert = await readMaterial(user.certificate, 'client certificate');
    const key = await readMaterial(user.key, 'client key');
    const certificate = cert !== undefined && key !== undefined ? { cert, key } : undefined;
    const credential =
      user.exec && token === undefined && !certificate
        ? await runExecPlugin(user.exec, config, clock.now())
        : { token, certificate, freshForMs: REREAD_FILES_MS };
    if (credential.token !== undefined && !/^[\x20-\x7e]+$/.test(credential.token)) {
      throw new ConfigError('the token is empty, or holds a line break or other unusual character');
    }
    return { ...credential, headers: user.headers };
  }, clock);
}
