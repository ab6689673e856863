import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  ApiError,
  ConfigError,
  connect,
  isRecord,
  loadKubeconfig,
  messageOf,
  option,
  type ValuesOf,
} from '@kcm/core';
import { CommandLine, groupHelp } from '@kcm/core/program';
import { help } from '../flags/program-flags.js';

export const explainFlags = {
  namespace: { ...option.string('namespace', 'default', "The object's namespace."), short: 'n' },
  endpoint: option.string('endpoint', 'https://127.0.0.1:10257', "The leader's HTTPS address."),
  kubeconfig: option.string(
    'kubeconfig',
    '',
    'Whose credentials to show it. Without it: $KUBECONFIG, and then ~/.kube/config.',
  ),
  ca: option.string(
    'certificate-authority',
    '',
    "What signed the leader's certificate, or that certificate itself. Without it: the cluster's authority.",
  ),
  serverName: option.string(
    'tls-server-name',
    '',
    "The name to expect in that certificate, in place of the endpoint's.",
  ),
  insecure: option.boolean(
    'insecure-skip-tls-verify',
    false,
    'Trusts any certificate, such as a self-signed one behind kubectl port-forward.',
  ),
  help,
};

const USAGE = `Asks a running manager what it last decided about an object, why, and what comes next.

Usage:
  kube-controller-manager explain KIND/NAME [flags]`;

/** The `explain` subcommand. It resolves to what to print. */
export async function explain(argv: readonly string[], signal: AbortSignal): Promise<string> {
  const known = Object.values(explainFlags);
  const line = new CommandLine(argv, known);
  const flags = line.values(explainFlags);
  if (flags.help) return `${USAGE}\n\n${groupHelp({ title: 'Its', flags: known })}\n`;
  const [kind, name, extra] = line.positionals.join('/').split('/');
  if (!kind || !name || extra !== undefined) {
    throw new ConfigError('explain needs one KIND/NAME, such as deployment/web');
  }
  const client = await connect({ kubeconfig: await endpointConfig(flags) });
  try {
    const query = { kind, name, namespace: flags.namespace };
    const answer = await client.request({ path: '/debug/explain', query, signal, retry: false });
    if (isRecord(answer) && typeof answer.text === 'string') return answer.text;
    throw new SyntaxError('the answer has no text');
  } catch (cause) {
    if (isFromAnotherProgram(cause)) {
      throw new ConfigError(
        `${flags.endpoint} is not this program, since it does not serve /debug/explain. On a control plane ` +
          "node, port 10257 is Go's kube-controller-manager while that runs: forward another port, as in " +
          '"kubectl port-forward POD 20257:10257", and give --endpoint=https://127.0.0.1:20257',
        { cause },
      );
    }
    const cure = messageOf(cause).includes('not trusted')
      ? '; for a self-signed one, give --certificate-authority or --insecure-skip-tls-verify'
      : '';
    const where = messageOf(cause).includes(flags.endpoint) ? '' : `${flags.endpoint}: `;
    throw new ConfigError(where + messageOf(cause) + cure, { cause });
  } finally {
    client.close();
  }
}

/** Our own 404 is a Status with a message about the object, and our answers are JSON. */
function isFromAnotherProgram(error: unknown): boolean {
  if (!(error instanceof ApiError))
    return error instanceof Error && ['SyntaxError', 'DecodeError'].includes(error.name);
  const isAboutPath = error.reason === '' || error.message.includes('could not find the requested');
  return error.code === 404 && isAboutPath;
}

/** The kubeconfig's user, with the manager in place of the apiserver. */
async function endpointConfig(
  flags: ValuesOf<typeof explainFlags>,
): ReturnType<typeof loadKubeconfig> {
  if (/^(?!https:)\w+:\/\//i.test(flags.endpoint))
    throw new ConfigError('--endpoint must be an https URL');
  const kubeconfig =
    flags.kubeconfig || (process.env.KUBECONFIG ? undefined : join(homedir(), '.kube', 'config'));
  const { server, user, ca } = await loadKubeconfig({ kubeconfig, server: flags.endpoint });
  const trusted = flags.ca ? { file: flags.ca } : ca;
  return {
    server,
    user,
    ca: flags.insecure ? undefined : trusted,
    insecure: flags.insecure,
    serverName: flags.serverName || undefined,
  };
}
