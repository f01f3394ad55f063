export * from './audit';
export * from './humans';
export * from './privacy';
