export type { CheckOptions } from './cross-checks';
export { MAX_FILE_BYTES } from './limits';
export { checkTeam, loadTeamFile, parseTeam, parseTeamFile, readTextFile, type ParsedTeam } from './parse';
export { withModel, withModels } from './with-model';
export { assertWithinLimits } from './limits';
export { withoutDefaults } from './without-defaults';
