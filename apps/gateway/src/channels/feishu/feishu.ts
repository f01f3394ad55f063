import type { OpenPlatform } from '../platform';
export const openFeishu: OpenPlatform = () => {
  throw new Error('unwritten');
};
