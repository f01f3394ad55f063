export * from './bundles';
export * from './file-outcome';
export * from './git';
export * from './scope';
export * from './workspaces';
