export * from './tool';
export { Toolbox } from './toolbox';
export { Turns } from './turns';
