export {
  blobPrefix,
  conversationKey,
  deletions,
  latestRuns,
  sharedBlobPrefix,
  teamKey,
} from './conversations';
export { addMemory, forgetRuns, memoriesFor, memoryOf, recall, searchMemories } from './memory';
