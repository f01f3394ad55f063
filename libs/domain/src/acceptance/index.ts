export * from './rejection';
export * from './verdict';
