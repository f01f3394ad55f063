export * from './replays';
export * from './retries';
export * from './run-view';
export * from './runs';
export * from './spans';
export * from './controls';
