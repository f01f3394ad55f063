export { NEVER_UNCHECKED, type CheckOptions } from './cross-checks';
export { requireAcpEnforceable } from './acp-checks';
export { boundTeam, grantable, setsApprovers, withBoundWorker } from './bounds';
export { parseYamlFile } from './documents';
export { MAX_FILE_BYTES } from './limits';
export {
  checkTeam,
  loadTeamFile,
  parseTeam,
  parseTeamFile,
  sketchOfTeamFile,
  type ParsedTeam,
} from './parse';
export { readTextFile } from './text-file';
export { requireSoundProvider, requireSoundServer } from './connection-checks';
export { requirePrices } from './price-checks';
export { modelRefFor } from './model-names';
export { withModel, withModels } from './with-model';
export { assertWithinLimits } from './limits';
export { nearMiss } from './spelling';
export { withoutDefaults } from './without-defaults';
export { channelsFromEnv } from './auto/channels';
export { profileFor } from './auto/choice';
export { teamOfProfile } from './auto/team';
export { topologyOf, type Position, type Topology } from './topology';
export { teamFileOf } from './write';
export { forCode, forDocuments, runsCommands, withCommands, type Commands } from './project/team';
export { namedOnlyByProject, packageHosts } from './project/hosts';
export { proposeForCode, proposeForDocuments, type Proposal } from './project/proposal';
export type { Project } from './project/project';
export { differenceOf } from './difference';
export { remarksOn, sentenceOf } from './edited-team';
export type { Remark } from './remarks';
export { movedCredentials } from './moved-credentials';
