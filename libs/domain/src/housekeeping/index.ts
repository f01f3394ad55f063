export * from './backups';
export * from './collections';
