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
  indexOfFacet,
  LOOKUP_INDEX,
  markLookup,
  type Facet,
  type ListName,
} from './entries';
export { boardsOf, listedTasks, listStoredRun, unlistRun } from './stored-entries';
export { updateLists } from './upkeep';
