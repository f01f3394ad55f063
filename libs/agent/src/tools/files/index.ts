export { readTools } from './reading';
export { writeTools } from './writing';
