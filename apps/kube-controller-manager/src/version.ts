export const VERSION = '0.1.0';

/** The release whose kube-controller-manager this program follows. */
export const KUBERNETES = { major: '1', minor: '34' } as const;
