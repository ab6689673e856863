import { messageOf, type Term } from '@kcm/core';
import { readBundle } from '@kcm/root-ca';

const POLL_MS = 5000;
/** A file that is being written can be valid and still lack a certificate. */
const SETTLE_MS = 1000;

/** Calls `publish` with each new bundle that replaces `current` in a file. One that is unfit is reported instead. */
export function followBundle(
  { queue, logger, reportHealth }: Pick<Term, 'queue' | 'logger' | 'reportHealth'>,
  path: string,
  current: string,
  publish: (bundle: string) => void,
): void {
  let problem: string | undefined;
  reportHealth(() => (problem ? [`publishes the last good bundle, since ${problem}`] : []), {
    isContained: true,
  });
  queue({
    name: 'root_ca_cert_publisher_file',
    async reconcile(_key, { hasWaited, requeueAfter }) {
      requeueAfter(POLL_MS);
      try {
        const bundle = await readBundle(path);
        problem = undefined;
        if (bundle === current || !hasWaited(bundle, SETTLE_MS)) return;
        logger.info({ path }, 'Publishing a new root CA bundle');
        publish((current = bundle));
      } catch (thrown) {
        const error = messageOf(thrown);
        if (error !== problem) logger.warn({ error }, 'Keeping the last good root CA bundle');
        problem = error;
      }
    },
  }).addAfter(path, POLL_MS);
}
