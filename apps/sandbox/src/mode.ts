const HARMLESS = ['--help', '-h', '--version'];

/**
 * What `npm start` should do. Only a named kubeconfig leads to another cluster: without one the
 * manager would turn to $KUBECONFIG, which may well be production.
 */
export function modeOf(argv: readonly string[]): 'sandbox' | 'manager' | 'unclear' {
  if (argv.length === 0) return 'sandbox';
  if (argv.every((word) => HARMLESS.includes(word))) return 'manager';
  const last = argv.findLastIndex((word) => /^--kubeconfig(=|$)/.test(word));
  const file = argv[last] === '--kubeconfig' ? argv[last + 1] : argv[last]?.replace(/^.*?=/, '');
  return file ? 'manager' : 'unclear';
}
