export * from './children';
export * from './programs';
export * from './redis';
export * from './sandbox';
export * from './package';
