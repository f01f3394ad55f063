export * from './call';
export * from './failures';
export { MODEST_OUTPUT_TOKENS } from './output-cap';
export { MOCK, PRESET_NAMES, PRESETS, type Preset } from './presets';
export * from './reply-faults';
export * from './request';
export * from './spec';
export * from './ask';
export * from './trial';
