export * from './spend';
export * from './usage';
