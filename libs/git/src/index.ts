export * from './command';
export * from './exchange';
export * from './history';
export * from './lfs';
export * from './packing';
export * from './remote';
export * from './source';
export * from './uncommitted';
