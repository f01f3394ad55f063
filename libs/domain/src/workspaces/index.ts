export { PACK_HEADER_BYTES, streamBundle, type StoredBundle } from './bundles';
export { FileHistory } from './file-history';
export {
  conflictKeptAt,
  conflictsIn,
  describeUndoneStep,
  listConflicts,
  outcomeOfFiles,
  tooManyFiles,
  type Conflict,
} from './file-outcome';
export {
  approvedCommits,
  branches,
  branchNameOf,
  isFromTeam,
  UNUSABLE_REPOSITORY,
  lastRunOnRepository,
  MAIN,
  packs,
  recoveries,
  refNameOf,
  repositories,
  sideRefs,
  teamThatGuardsGit,
  WORKTREES,
  type Branch,
  type Repository,
  type SideRefs,
} from './git';
export { isInTaskFolder, isTaskNote, Scope, sharedFolderOf } from './scope';
export {
  isAuthored,
  journals,
  runWorkspaces,
  taskWrites,
  Workspaces,
  type Refusals,
  type RunWorkspace,
} from './workspaces';
