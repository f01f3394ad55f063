export * from './environment';
export * from './fake-model';
export * from './otlp-receiver';
export * from './until';
export * from './loopback';
export * from './repository';
