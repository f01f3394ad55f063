export { nextTimes } from './next-times';
