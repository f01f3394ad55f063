export * from './blob-store';
export * from './entries';
export * from './files';
export * from './manifest';
export * from './merge';
export * from './paths';
export * from './tree';
