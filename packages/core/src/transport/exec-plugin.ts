import { execFile } from 'node:child_process';
import { parse } from 'yaml';
import { codeOf, messageOf } from '../telemetry/message-of.js';
import {
  readMaterial,
  type ClusterConfig,
  type Credential,
  type ExecConfig,
} from './cluster-config.js';
import { ConfigError } from './errors.js';

const TIMEOUT_MS = 60_000;
const MOST_OUTPUT_BYTES = 64 * 2 ** 20;
/** Fetch again when this share of a credential's life has gone. */
const REFRESH_AT = 0.8;

interface ExecStatus {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Runs a kubeconfig's credential plugin. No error quotes its output, which is the secret. */
export async function runExecPlugin(
  exec: ExecConfig,
  cluster: ClusterConfig,
  now: number,
): Promise<Credential> {
  const spec = {
    interactive: false,
    cluster: exec.provideClusterInfo ? await clusterInfo(cluster, exec) : undefined,
  };
  const info = JSON.stringify(
    { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec },
    (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value),
  );
  const status = statusIn(await run(exec, info));
  const { token, clientCertificateData: cert, clientKeyData: key } = status;
  const certificate = cert && key ? { cert, key } : undefined;
  if (!token && !certificate) {
    throw new ConfigError(
      `the credential plugin ${exec.command} printed no ExecCredential with a token or a certificate and key`,
    );
  }
  const lifeMs = Date.parse(status.expirationTimestamp ?? '') - now;
  const freshForMs = Number.isNaN(lifeMs) ? Infinity : lifeMs * REFRESH_AT;
  return { token: token === '' ? undefined : token, certificate, freshForMs };
}

function statusIn(output: string): ExecStatus {
  try {
    // kubectl takes YAML too. The parser's warnings would quote the secret.
    return (
      (parse(output, { logLevel: 'error', uniqueKeys: false }) as { status?: ExecStatus | null })
        .status ?? {}
    );
  } catch {
    return {};
  }
}

async function clusterInfo(cluster: ClusterConfig, exec: ExecConfig): Promise<object> {
  const ca = await readMaterial(cluster.ca, 'certificate authority');
  return {
    server: cluster.server,
    'tls-server-name': cluster.serverName,
    'insecure-skip-tls-verify': cluster.insecure ? true : undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: exec.clusterConfig ?? null,
  };
}

function run({ command, args, env, installHint }: ExecConfig, info: string): Promise<string> {
  const options = {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: info },
    timeout: TIMEOUT_MS,
    // A plugin that ignored SIGTERM would hold up every request for good.
    killSignal: 'SIGKILL' as const,
    maxBuffer: MOST_OUTPUT_BYTES,
  };
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      if (!error) {
        resolve(stdout);
        return;
      }
      const problem =
        codeOf(error) === 'ENOENT'
          ? `is not installed. ${installHint ?? ''}`
          : error.killed
            ? 'did not finish in time'
            : `failed (${codeOf(error) ?? `exit status ${messageOf(error.code)}`}): ${stderr.slice(-300)}`;
      const line = problem.replace(/\s+/g, ' ').trim();
      reject(new ConfigError(`the credential plugin ${command} ${line}`));
    });
    child.stdin?.end();
  });
}
