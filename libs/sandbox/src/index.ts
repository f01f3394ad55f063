export type { Machine } from './machine/machine';
