export {
  approverAudience,
  ASKING,
  ASKING_IN_TROUBLE,
  ASKING_INDEX,
  boardAudience,
  catalogueOf,
  conversationLookup,
  deciderAudience,
  EVERYONE,
  failureMember,
  hasFailed,
  indexOfFacet,
  LOOKUP_INDEX,
  markLookup,
  type Facet,
  type InboxState,
  type ListName,
} from './entries';
export { boardsOf, listedTasks, listStoredRun, unlistRun } from './stored-entries';
export { updateLists } from './upkeep';
