export * from './providers';
export * from './replicas';
