import { breachOf, readRequest, type SignerName } from '@kcm/certificate-requests';
import {
  allow,
  allowNamed,
  ApiError,
  CertificateSigningRequests,
  conditionOf,
  defineController,
  messageOf,
  Signers,
  subresource,
  timestamp,
  type CertificateSigningRequest,
  type ReconcileContext,
} from '@kcm/core';
import { followAuthority, readAuthority, type Authority } from './authority.js';
import { filesBySigner, namesAnyFile, options, SIGNER_NAMES } from './options.js';
import { validityOf } from './validity.js';

interface Signer {
  readonly name: SignerName;
  readonly authority: () => Promise<Authority>;
}

type Context = ReconcileContext<{
  for: typeof CertificateSigningRequests;
  options: typeof options;
  state: ReadonlyMap<string, Signer>;
}>;

/** Issues certificates for approved requests to the built-in signers. It runs only if given an authority. */
export const csrSigningController = defineController({
  name: 'certificatesigningrequest-signing-controller',
  aliases: ['csrsigning'],
  serviceAccount: 'certificate-controller',
  queueName: 'certificate',
  for: CertificateSigningRequests,
  options,
  permissions: [
    allow(subresource(CertificateSigningRequests, 'status'), 'update'),
    allowNamed(Signers, SIGNER_NAMES, 'sign'),
  ],
  enabled: namesAnyFile,

  async validate(values) {
    for (const [, files] of filesBySigner(values)) await readAuthority(files);
  },

  async setup({ options: values, logger }): Promise<Context['state']> {
    const signers = new Map<string, Signer>();
    for (const [name, files] of filesBySigner(values)) {
      signers.set(name, { name, authority: await followAuthority(files, logger) });
    }
    return signers;
  },

  async reconcile(csr, context) {
    const { state: signers, explain } = context;
    if (csr.status?.certificate) return;
    const signer = signers.get(csr.spec.signerName);
    const ending = conditionOf(csr, 'Denied') ?? conditionOf(csr, 'Failed');
    if (!signer) explain(`This manager has no authority for ${csr.spec.signerName}.`);
    else if (ending) explain(`It will not be signed, since it has the condition ${ending.type}.`);
    else if (conditionOf(csr, 'Approved')?.status !== 'True') explain('Waiting for its approval.');
    else await answer(csr, signer, context);
  },
});

async function answer(
  csr: CertificateSigningRequest,
  signer: Signer,
  context: Context,
): Promise<void> {
  const { api, now, events, explain, isDryRun } = context;
  const { usages = [], expirationSeconds } = csr.spec;
  const request = await readRequest(csr);
  if (typeof request === 'string') return fail(csr, request, context);
  const breach = breachOf(signer.name, request, usages);
  if (breach) return fail(csr, breach, context);
  // The X.509 library needs this first, and a bundle does not keep the order of static imports.
  await import('reflect-metadata');
  const { isSelfSigned, issue } = await import('./certificate.js');
  if (!(await isSelfSigned(request))) {
    return fail(csr, "the request's signature cannot be verified", context);
  }

  try {
    const authority = await signer.authority();
    const validity = validityOf(expirationSeconds, {
      now,
      longestMs: context.options.durationMs,
      authorityExpiresAt: authority.expiresAt,
    });
    explain(`It gets a certificate that lasts until ${timestamp(validity.notAfter)}.`);
    // A certificate would be valid without ever being stored.
    const pem = isDryRun
      ? 'a dry run signs nothing'
      : await issue(request, usages, validity, authority);
    const status = { ...csr.status, certificate: btoa(pem) };
    await api.updateStatus(CertificateSigningRequests, { ...csr, status });
  } catch (error) {
    const isOutdated = error instanceof ApiError && [404, 409].includes(error.code);
    if (!isOutdated)
      events.warning(CertificateSigningRequests, csr, 'SigningFailed', messageOf(error));
    throw error;
  }
}

async function fail(
  csr: CertificateSigningRequest,
  message: string,
  { api, now, explain }: Context,
): Promise<void> {
  explain(`It is marked as failed: ${message}.`);
  const failed = {
    type: 'Failed',
    status: 'True',
    reason: 'SignerValidationFailure',
    message,
    lastUpdateTime: timestamp(now),
  };
  const conditions = [...(csr.status?.conditions ?? []), failed];
  await api.updateStatus(CertificateSigningRequests, { ...csr, status: { conditions } });
}
