import {
  APISERVER_CLIENT,
  KUBELET_CLIENT,
  KUBELET_SERVING,
  LEGACY_UNKNOWN,
  type SignerName,
} from '@kcm/certificate-requests';
import { option, type Option, type ValuesOf } from '@kcm/core';

function certFile(prefix: string, signer: string): Option<string> {
  const help = `The PEM certificate of the authority for ${signer}.`;
  return option.string(`cluster-signing-${prefix}cert-file`, '', help);
}

function keyFile(prefix: string, signer: string): Option<string> {
  const help = `The PEM key, RSA, ECDSA or Ed25519, of the authority for ${signer}.`;
  return option.string(`cluster-signing-${prefix}key-file`, '', help);
}

export const options = {
  certFile: certFile('', 'all four signers'),
  keyFile: keyFile('', 'all four signers'),
  apiserverClientCertFile: certFile('kube-apiserver-client-', APISERVER_CLIENT),
  apiserverClientKeyFile: keyFile('kube-apiserver-client-', APISERVER_CLIENT),
  kubeletClientCertFile: certFile('kubelet-client-', KUBELET_CLIENT),
  kubeletClientKeyFile: keyFile('kubelet-client-', KUBELET_CLIENT),
  kubeletServingCertFile: certFile('kubelet-serving-', KUBELET_SERVING),
  kubeletServingKeyFile: keyFile('kubelet-serving-', KUBELET_SERVING),
  legacyUnknownCertFile: certFile('legacy-unknown-', LEGACY_UNKNOWN),
  legacyUnknownKeyFile: keyFile('legacy-unknown-', LEGACY_UNKNOWN),
  durationMs: option.duration(
    'cluster-signing-duration',
    '8760h',
    'The longest life of a certificate. A request may ask for less.',
    { min: 1000 },
  ),
};

type Values = ValuesOf<typeof options>;
type FileOption = Exclude<keyof Values, 'durationMs'>;

export interface NamedFile {
  readonly flag: string;
  readonly path: string;
}

export interface AuthorityFiles {
  readonly cert: NamedFile;
  readonly key: NamedFile;
}

const SIGNERS = [
  [APISERVER_CLIENT, 'apiserverClient'],
  [KUBELET_CLIENT, 'kubeletClient'],
  [KUBELET_SERVING, 'kubeletServing'],
  [LEGACY_UNKNOWN, 'legacyUnknown'],
] as const;

export const SIGNER_NAMES = SIGNERS.map(([signer]) => signer);

export function namesAnyFile(values: Values): boolean {
  return Object.values(values).some((value) => typeof value === 'string' && value !== '');
}

/** The files of each signer that has an authority. It throws if the flags contradict each other. */
export function filesBySigner(values: Values): [SignerName, AuthorityFiles][] {
  const common = pairOf(values, 'certFile', 'keyFile');
  return SIGNERS.flatMap(([signer, stem]): [SignerName, AuthorityFiles][] => {
    const own = pairOf(values, `${stem}CertFile`, `${stem}KeyFile`);
    if (own && common) throw new Error(`${own.cert.flag} cannot be given with ${common.cert.flag}`);
    const files = own ?? common;
    return files ? [[signer, files]] : [];
  });
}

function pairOf(values: Values, ...names: [FileOption, FileOption]): AuthorityFiles | undefined {
  const fileOf = (name: FileOption) => ({ flag: `--${options[name].flag}`, path: values[name] });
  const [cert, key] = [fileOf(names[0]), fileOf(names[1])];
  if (cert.path && key.path) return { cert, key };
  if (cert.path || key.path) throw new Error(`${cert.flag} and ${key.flag} must be given together`);
  return undefined;
}
