export { templateIn, type Template } from './data.js';
export {
  beyondLimit,
  pruneHistory,
  recordTemplate,
  revisionPermissions,
  type History,
} from './history.js';
export { Revisions, type Revision } from './revision.js';
