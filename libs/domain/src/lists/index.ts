export * from './entries';
export { boardsOf, listedTasks, listStoredRun, unlistRun } from './stored-entries';
export * from './upkeep';
