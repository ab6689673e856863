export {
  ACCOUNT_NAME,
  ACCOUNT_UID,
  accountKeysOf,
  accountOf,
  AccountTokens,
  belongsTo,
} from './account-tokens.js';
export { BootstrapTokens, expiryOf, textOf } from './bootstrap-tokens.js';
