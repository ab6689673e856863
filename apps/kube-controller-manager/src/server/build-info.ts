import { Gauge, type Registry } from 'prom-client';
import { KUBERNETES, VERSION } from '../version.js';

export function addBuildInfo(registry: Registry): void {
  const registers = [registry];
  const build = {
    ...KUBERNETES,
    git_version: `v${KUBERNETES.major}.${KUBERNETES.minor}.0+ts.${VERSION}`,
    compiler: `node ${process.version}`,
    platform: `${process.platform}/${process.arch}`,
  };
  const labelNames = Object.keys(build);
  new Gauge({
    name: 'kubernetes_build_info',
    help: 'The version, in labels.',
    labelNames,
    registers,
  }).set(build, 1);
}
