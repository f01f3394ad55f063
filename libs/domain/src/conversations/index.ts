export {
  blobPrefix,
  conversationKey,
  deletions,
  latestRuns,
  sharedBlobPrefix,
  teamKey,
} from './conversations';
export {
  addMemory,
  forgetAll,
  forgetRuns,
  idOfMemory,
  memoriesFor,
  memoryOf,
  recall,
  rewriteMemory,
  searchMemories,
} from './memory';
