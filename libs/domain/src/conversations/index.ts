export {
  blobPrefix,
  conversationKey,
  deletions,
  latestRuns,
  sharedBlobPrefix,
  teamKey,
} from './conversations';
export { addMemory, forgetAll, forgetRuns, memoriesFor, memoryOf, recall, searchMemories } from './memory';
