export * from './tasks';
export * from './acknowledging';
