export { runChaos } from './chaos';
export { FAULTS } from './faults';
export * from './report';
