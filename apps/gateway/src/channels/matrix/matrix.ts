import type { OpenPlatform } from '../platform';
export const openMatrix: OpenPlatform = () => {
  throw new Error('unwritten');
};
