import { ServiceAccounts } from '../api/built-in.js';
import type { Model } from '../api/model.js';
import type { Client } from '../client/client.js';
import { isAbsent, hasReason } from '../client/errors.js';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import { Credentials, type Credential, type RenewalListener } from '../transport/credentials.js';
import { NetworkError } from '../transport/errors.js';

const NAMESPACE = 'kube-system';
const LIFE_SECONDS = 3600;

interface AccountOptions {
  /** What to use while there is no such account. Default: it is created. */
  readonly ifAbsent?: () => Credential | Promise<Credential>;
  readonly onRenewal?: RenewalListener;
}

/** Short-lived tokens of an account in kube-system. */
export function accountCredentials(
  client: Client,
  name: string,
  { ifAbsent, onRenewal }: AccountOptions,
): Credentials {
  const at = { namespace: NAMESPACE, name };

  async function requestToken(): Promise<Credential> {
    const body = {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { expirationSeconds: LIFE_SECONDS },
    };
    const { spec, status } = (await client.postSubresource(
      ServiceAccounts,
      at,
      'token',
      body,
    )) as Model<'AuthenticationV1TokenRequest'>;
    if (!status?.token) throw new Error('the answer has no token');
    // The server may grant less than we asked for. Its clock may differ, so use the length.
    return {
      token: status.token,
      freshForMs: ((spec.expirationSeconds ?? LIFE_SECONDS) * 1000) / 2,
    };
  }

  async function withoutAccount(error: unknown): Promise<Credential> {
    if (!isAbsent(error, name)) throw error;
    if (ifAbsent) return ifAbsent();
    await client.create(ServiceAccounts, { metadata: at }).catch((refusal: unknown) => {
      if (!hasReason(refusal, 'AlreadyExists')) throw refusal;
    });
    return requestToken();
  }

  const fetch = (): Promise<Credential> =>
    requestToken()
      .catch(withoutAccount)
      .catch((cause: unknown) => {
        // Passed on as it is, a 404 or 500 here would be taken for the answer to the caller's request.
        const problem = `cannot get a token for ${NAMESPACE}/${name}: ${messageOf(cause)}`;
        throw cause instanceof NetworkError
          ? new NetworkError(problem, { sent: false, cause })
          : new Error(problem, { cause });
      });
  return new Credentials(fetch, systemClock, onRenewal);
}
