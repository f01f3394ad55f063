export * from './description';
export * from './files';
export * from './folder';
export * from './packages';
export * from './zip';
export * from './choice';
