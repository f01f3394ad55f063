export * from './rejection';
export * from './verdict';
export * from './deliverables';
export * from './terms';
