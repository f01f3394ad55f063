export * from './connections';
export * from './definitions';
export * from './identity';
export * from './schedules';
export * from './skills';
