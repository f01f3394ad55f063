export type { CheckOptions } from './cross-checks';
export { MAX_FILE_BYTES } from './limits';
export { checkTeam, loadTeamFile, parseTeam, parseTeamFile, type ParsedTeam } from './parse';
export { withModel } from './with-model';
