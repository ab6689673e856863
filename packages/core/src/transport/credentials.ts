import { createPrivateKey, X509Certificate } from 'node:crypto';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock, type Clock } from '../time/clock.js';
import {
  readMaterial,
  type ClientCertificate,
  type ClusterConfig,
  type Credential,
  type UserConfig,
} from './cluster-config.js';
import { ConfigError } from './errors.js';
import { runExecPlugin } from './exec-plugin.js';

export type { Credential };

const REREAD_FILES_MS = 60_000;
/** Keeps a stream of 401s, or a failing refresh, from becoming a stream of fetches. */
const LEAST_LIFE_MS = 1000;

/** How long the old credential serves before a new one that was refused is tried again. */
const RETRY_NEW_MS = 10_000;

/** Hears why the old credential is still in use, and `undefined` when a fetch has nothing to mend. */
export type RenewalListener = (problem: string | undefined) => void;

/**
 * Keeps a credential fresh, with one fetch at a time however many requests want it. The old one
 * serves for as long as the new cannot be fetched or is refused.
 */
export class Credentials {
  #held?: { credential: Credential; fetchedAt: number; staleAt: number; refused: boolean };
  /** What `held` replaced, unless the server had refused that. */
  #previous?: Credential;
  #fetching?: Promise<Credential>;

  constructor(
    private readonly fetch: () => Promise<Credential>,
    private readonly clock: Clock = systemClock,
    private readonly onRenewal?: RenewalListener,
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
      if (this.#previous) this.#goBackTo(this.#previous);
    }
    return !isSame(await this.current(), refused);
  }

  /** Reports that the server took this credential, so that the one before it is no longer needed. */
  accept(credential: Credential): void {
    if (!this.#previous || this.#held?.credential !== credential) return;
    this.#previous = undefined;
    this.onRenewal?.(undefined);
  }

  #goBackTo(credential: Credential): void {
    const staleAt = this.clock.monotonic() + RETRY_NEW_MS;
    this.#held = { credential, fetchedAt: -Infinity, staleAt, refused: false };
    this.#previous = undefined;
    this.onRenewal?.('the apiserver refuses the new ones');
  }

  async #refresh(): Promise<Credential> {
    try {
      const credential = await this.fetch();
      const old = this.#held?.refused ? undefined : this.#held?.credential;
      if (old && !isSame(old, credential)) this.#previous ??= old;
      if (!this.#previous) this.onRenewal?.(undefined);
      const fetchedAt = this.clock.monotonic();
      const staleAt = fetchedAt + Math.max(LEAST_LIFE_MS, credential.freshForMs);
      this.#held = { credential, fetchedAt, staleAt, refused: false };
    } catch (error) {
      // A file in mid-rotation must not fail requests that the old credential still serves.
      if (!this.#held || this.#held.refused) throw error;
      this.#held.staleAt = this.clock.monotonic() + LEAST_LIFE_MS;
      this.onRenewal?.(messageOf(error));
    }
    return this.#held.credential;
  }
}

function isSame(a: Credential, b: Credential): boolean {
  return a.token === b.token && a.certificate?.cert === b.certificate?.cert;
}

/** The credentials of a kubeconfig's user. */
export function userCredentials(
  config: ClusterConfig,
  clock: Clock = systemClock,
  onRenewal?: RenewalListener,
): Credentials {
  const { user } = config;
  async function fetch(): Promise<Credential> {
    const token = await readToken(user);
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
    if (credential.certificate) checkPair(credential.certificate);
    return { ...credential, headers: user.headers };
  }
  return new Credentials(fetch, clock, onRenewal);
}

async function readToken({ token, fallbackToken }: UserConfig): Promise<string | undefined> {
  const reading = readMaterial(token, 'token file');
  if (fallbackToken === undefined) return (await reading)?.trim();
  const text = (await reading.catch(() => undefined))?.trim() ?? '';
  return text === '' ? fallbackToken.trim() : text;
}

/** The two files are replaced one after the other. */
function checkPair({ cert, key }: ClientCertificate): void {
  try {
    if (new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) return;
  } catch (cause) {
    const problem = `the client certificate and key are unusable: ${messageOf(cause)}`;
    throw new ConfigError(problem, { cause });
  }
  throw new ConfigError("the client certificate and key are unusable: the key is another's");
}
