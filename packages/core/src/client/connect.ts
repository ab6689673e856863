import { userCredentials } from '../transport/credentials.js';
import { loadKubeconfig, type KubeconfigOptions } from '../transport/kubeconfig.js';
import { Transport } from '../transport/transport.js';
import type { ContentType } from '../codec/negotiation.js';
import { Client } from './client.js';
import { Rest } from './rest.js';

export const USER_AGENT = 'kube-controller-manager-ts';

/** What `connect` takes. */
export interface ConnectOptions extends KubeconfigOptions {
  readonly userAgent?: string;
  /** What reads of selected fields of pods, nodes and metadata ask for. Default: protobuf. */
  readonly contentType?: ContentType;
  /** Who `managedFields` say made the writes. Default: `kube-controller-manager`. */
  readonly fieldManager?: string;
  /** The deadline of each request. Default: 60 s for a read and 40 s for a write. */
  readonly timeoutMs?: number;
}

/** A client with connections of its own. */
export class ConnectedClient extends Client {
  /** Ends every request. An idle client does not keep the process alive even if left open. */
  close(): void {
    this.rest.transport.close();
  }
}

/** A client for scripts and tests, with no rate limit. It connects at its first request. */
export async function connect(options: ConnectOptions = {}): Promise<ConnectedClient> {
  const { userAgent = USER_AGENT, fieldManager, timeoutMs, contentType } = options;
  const config = await loadKubeconfig(options);
  const transport = new Transport(config);
  const rest = new Rest({
    transport,
    credentials: userCredentials(config),
    userAgent,
    contentType,
  });
  return new ConnectedClient(rest, { fieldManager, timeoutMs });
}
