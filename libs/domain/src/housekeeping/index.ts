export { BACKUP_LEASE_MS, Backups, CUT_OFF, type BackupStatus } from './backups';
export { collections, SIGNATURES } from './collections';
