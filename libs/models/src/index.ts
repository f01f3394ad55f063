export * from './call';
export * from './failures';
export { PRESET_NAMES } from './presets';
export * from './reply-faults';
export * from './request';
export * from './spec';
export * from './ask';
