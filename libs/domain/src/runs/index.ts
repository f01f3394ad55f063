export { controlRun, pauseForBudget } from './controls';
export {
  playbacks,
  playsFirstVersion,
  recordedInputs,
  recordingVersions,
  REPLAYER,
  replayerOf,
  replayPlans,
  withheldApprovals,
  type Playback,
  type RecordedInput,
  type ReplayPlan,
} from './replays';
export {
  earlierEffects,
  FILES_NOT_KEPT,
  fingerprintOfCall,
  nextSnapshots,
  pendingRetries,
  replacementsAmong,
} from './retries';
export { standingOf, viewOfRun } from './run-view';
export {
  agentIn,
  conclude,
  conclusions,
  isSetupUndecided,
  RUN_INDEX,
  idInMember,
  runIndexMember,
  runs,
  runsIn,
  snapshots,
  teamIn,
  type Conclusion,
} from './runs';
export { actorSpanId, delegationSpanId, traceparentOf } from './spans';
