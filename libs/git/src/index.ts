export * from './command';
export * from './exchange';
