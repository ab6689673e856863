export const PARSERS = [
  'protobuf',
  'json',
  'quantity',
  'selector',
  'duration',
  'cron',
  'kubeconfig',
];
export const PARSERS_MODULE = new URL('parsers/index.ts', import.meta.url);
