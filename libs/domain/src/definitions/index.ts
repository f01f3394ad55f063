export { bindingOf, withPresentBinding } from './bindings';
export { renewConnections } from './connections';
export { etagOfFile, TEAM_FILE } from './context-files';
export { agentRecordOf, defaultManager, Definitions, type Member } from './definitions';
export { Draft } from './draft';
export { applyEdits } from './edits/apply-edits';
export { parsed } from './edits/parsed';
export { isMapping, settingsOfAgent, settingsOfTeam } from './edits/settings';
export { etagOf, etagOfDefaultModel, ONLY_IF_NEW, refuseStale } from './etags';
export { hashOfDocument, recordsOfDocuments, teamDocuments } from './format-1';
export {
  currentId,
  identified,
  nextIds,
  nextWorkerIds,
  personId,
  teamId,
  teamIdOfRun,
  teamLabel,
} from './identity';
export { keptProvider, keptServer } from './kept-connections';
export { agentNamed, isSameName, refuseOtherCase } from './names';
export { contextFilesFor, deletePersonalFiles, writePersonalFile } from './personal-files';
export {
  creatorOf,
  definitionIndex,
  type ProviderRecord,
  type ServerRecord,
  type TeamRecord,
} from './records';
export { etagOfSchedule, scheduleIn, scheduleNamed, schedules, type ScheduleRecord } from './schedules';
export {
  ANY_TEAMMATE,
  etagOfSkill,
  grantSkills,
  heldSkillOf,
  INSTALL_PATIENCE_MS,
  installedSkill,
  installedSkills,
  lacksSkills,
  SKILL_INSTALLER,
  skillsOf,
  usesSkills,
  versionsNamed,
} from './skills';
export {
  appliedTeams,
  canonical,
  definitionsFor,
  readDefinitions,
  StoredDefinitions,
  teamDefinition,
  writeDefinitions,
} from './store';
