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
export { BLOCK_RUNS, filterNextBlock, forgetWords, skipBlocks } from './search/blocks';
export { askerTag, lookInTexts, messagesTo, titleField } from './search/texts';
export { boardsOf, listedTasks, listStoredRun, unlistRun } from './stored-entries';
export { putTitle, titleFrom, titleIn, titleOf, type Title } from './titles';
export { updateLists } from './upkeep';
