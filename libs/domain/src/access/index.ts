export { audit, AUDIT_INDEX, auditEntries, eraseAuditedMemories, type AuditEntry } from './audit';
export type { Changed } from './audit-changes';
export {
  asOfNow,
  humanNamed,
  humans,
  isAddedHuman,
  principalOf,
  refuseFormerAdmin,
  type HumanRecord,
} from './humans';
export {
  askerOf,
  audiencesOf,
  groupsOf,
  isApprover,
  isOpenToTeam,
  isPartyTo,
  maySeeApproval,
  maySeeRun,
  ownsRun,
  reachesApproval,
  reachesRun,
} from './privacy';
export { unmetTerms } from './unmet-terms';
