export { ALL_PROCESSES } from './background';
export * from './tool';
export { Toolbox } from './toolbox';
export { withinWorkingTime } from './working-time';
export { Turns } from './turns';
export * from './tools/files/media';
export { deliverablesOf } from './deliverables';
export { AWAIT_REMOTE, SEND_REMOTE, type RemoteState } from './relay';
export { checkFiles } from './checks';
