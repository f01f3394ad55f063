import type { OpenPlatform } from '../platform';
export const openDiscord: OpenPlatform = () => {
  throw new Error('unwritten');
};
