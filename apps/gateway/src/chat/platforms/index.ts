import type { ChatKind } from '@convoke/contracts';
import type { OpenPlatform } from '../core/platform/platform';

/** Each platform's client is large, and is loaded only if a channel uses it. */
export const PLATFORMS: Record<ChatKind, () => Promise<OpenPlatform>> = {
  telegram: async () => (await import('./telegram/telegram')).openTelegram,
  matrix: async () => (await import('./matrix/matrix')).openMatrix,
  feishu: async () => (await import('./feishu/feishu')).openFeishu,
  slack: async () => (await import('./slack/slack')).openSlack,
  discord: async () => (await import('./discord/discord')).openDiscord,
};
