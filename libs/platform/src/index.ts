export * from './listen';
export * from './log';
export * from './secrets';
export * from './service';
export * from './settings';
export * from './tracing';
export { Readiness } from './health.controller';
export { Timers } from './timers';
export { Metrics } from './metrics/metrics';
