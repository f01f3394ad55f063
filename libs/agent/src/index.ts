export * from './tool';
export { Toolbox } from './toolbox';
export { Turns } from './turns';
export * from './file-tools/media';
export { maxFilesOf } from './file-changes';
