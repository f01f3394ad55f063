export * from './conversations';
export * from './memory';
