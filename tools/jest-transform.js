// swc's cache key includes jest's whole configuration, which names the package under test. Each package
// would then compile core and envtest afresh, so this key has only what the output depends on.
import { createTransformer } from '@swc/jest';

const swc = createTransformer({ jsc: { parser: { syntax: 'typescript' }, target: 'es2023' } });

export default {
  ...swc,
  getCacheKey: (source, path, options) =>
    swc.getCacheKey(source, path, { ...options, configString: '' }),
};
