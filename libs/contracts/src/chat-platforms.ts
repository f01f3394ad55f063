/** Those of `teamChannelSchema` that differ between platforms. */
type Field =
  | 'token'
  | 'secret_token'
  | 'app_token'
  | 'app_id'
  | 'app_secret'
  | 'encrypt_key'
  | 'verification_token'
  | 'as_token'
  | 'base_url'
  | 'public_url'
  | 'user_prefix'
  | 'team_room';

/** The fields of a channel that a platform takes, each with its label in a form. */
export interface ChatPlatformFields {
  needed: Partial<Record<Field, string>>;
  optional: Partial<Record<Field, string>>;
  /** Set if it can call `/webhooks/<kind>`. In that mode, a channel needs one of these to tell true calls by. */
  webhookSecrets?: [Field, ...Field[]];
}

const ADDRESS = { base_url: 'API address' };

const PLATFORMS = {
  telegram: {
    needed: { token: 'Bot token' },
    optional: { secret_token: 'Webhook secret', public_url: 'Public address of this gateway', ...ADDRESS },
    webhookSecrets: ['secret_token'],
  },
  matrix: {
    needed: { base_url: 'Homeserver', token: 'Access token' },
    optional: {
      as_token: 'Application service token',
      user_prefix: "Prefix of agents' users",
      team_room: 'Team room',
    },
  },
  feishu: {
    needed: { app_id: 'App ID', app_secret: 'App secret' },
    optional: { verification_token: 'Verification token', encrypt_key: 'Encrypt key', ...ADDRESS },
    webhookSecrets: ['verification_token', 'encrypt_key'],
  },
  slack: { needed: { token: 'Bot token', app_token: 'App token' }, optional: ADDRESS },
  discord: { needed: { token: 'Bot token' }, optional: ADDRESS },
} satisfies Record<string, ChatPlatformFields>;

export type ChatKind = keyof typeof PLATFORMS;
/** Validation, the webhooks' route and the dashboard's form all follow this. */
export const CHAT_PLATFORMS: Record<ChatKind, ChatPlatformFields> = PLATFORMS;
export const CHAT_KINDS = Object.keys(PLATFORMS) as [ChatKind, ...ChatKind[]];
