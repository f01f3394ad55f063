export * from './actors';
export * from './delegates';
export * from './inbox';
export * from './starting';
export * from './steering';
export * from './transcripts';
export * from './troubles';
