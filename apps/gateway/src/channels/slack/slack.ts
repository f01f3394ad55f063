import type { OpenPlatform } from '../platform';
export const openSlack: OpenPlatform = () => {
  throw new Error('unwritten');
};
