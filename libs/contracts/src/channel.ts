import * as z from 'zod';
import { CHAT_KINDS, CHAT_PLATFORMS } from './chat-platforms';
import { idText } from './id-text';
import { profileChoiceSchema } from './profile';

const connection = z.string().min(1).max(8000);
export const channelNameSchema = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,119}$/u, 'takes letters, digits and _ . -');

/** The fields of a channel that are credentials. */
const secrets = {
  token: connection.optional(),
  /** Telegram's, for a webhook. */
  secret_token: connection.optional(),
  /** Slack's, for Socket Mode. */
  app_token: connection.optional(),
  app_secret: connection.optional(),
  encrypt_key: connection.optional(),
  verification_token: connection.optional(),
  /** A Matrix application service's, with which each agent speaks as a user of its own. */
  as_token: connection.optional(),
};
export const CHANNEL_SECRETS = Object.keys(secrets) as (keyof typeof secrets)[];

/** A channel as a team file writes it. `cli` is the terminal, which is always there. */
export const teamChannelSchema = z.strictObject({
  kind: z.enum([...CHAT_KINDS, 'cli']),
  name: channelNameSchema.optional(),
  enabled: z.boolean().default(false),
  ...secrets,
  app_id: idText(8000).optional(),
  base_url: connection.optional(),
  /** Anything but `webhook` has Convoke connect to the platform. */
  mode: z.enum(['webhook', 'polling', 'connection', 'bot']).optional(),
  /** Where the platform reaches this gateway, if Convoke is to register the webhook. */
  public_url: connection.optional(),
  /** The start of the names of agents' Matrix users. */
  user_prefix: z
    .string()
    .regex(/^[a-z0-9._=-]{1,40}$/)
    .optional(),
  /** The id of a Matrix room that shows the team's work, wherever that was asked for. */
  team_room: z
    .string()
    .regex(/^![^\s]{1,254}$/, 'takes the id of a Matrix room, in quotes, such as "!abc:example.org"')
    .optional(),
  /** Ids of users and chats. Each entry can be a list with commas. */
  allow_from: z.array(idText(8000)).max(1000).default([]),
  dm_policy: z.enum(['pairing', 'allowlist', 'open', 'disabled']).default('pairing'),
  group_policy: z.enum(['allowlist', 'open', 'disabled']).default('allowlist'),
  require_mention: z.boolean().default(true),
  progress: z.enum(['direct', 'leader', 'off']).default('direct'),
});
export type TeamChannel = z.infer<typeof teamChannelSchema>;

/** Who answers on a channel: a team, a standalone worker, or with neither the Manager. */
export const bindingSchema = z.strictObject({
  team: z.string().max(100).optional(),
  agent: z.string().max(100).optional(),
});
export type Binding = z.infer<typeof bindingSchema>;

export const channelSchema = teamChannelSchema.extend({
  kind: z.enum(CHAT_KINDS),
  name: channelNameSchema,
  enabled: z.boolean().default(true),
  ...bindingSchema.shape,
});
export type Channel = z.infer<typeof channelSchema>;

/** A team's channels, each bound to it and with a name. */
export const channelsOf = ({ name: team, channels }: { name: string; channels: TeamChannel[] }): Channel[] =>
  channels.flatMap(({ kind, name, ...rest }) =>
    kind === 'cli'
      ? []
      : [{ ...rest, kind, team, name: name ?? `${team.replace(/[^\p{L}\p{N}_.-]+/gu, '-')}-${kind}` }],
  );

/** The fields that an enabled channel lacks. */
export function missingFields(channel: TeamChannel): string[] {
  const platform = channel.kind === 'cli' ? undefined : CHAT_PLATFORMS[channel.kind];
  if (channel.team_room && !platform?.optional.team_room)
    return ['to be a Matrix channel to have a team_room'];
  if (!platform || !channel.enabled) return [];
  const lacks = (field: string) => !channel[field as keyof TeamChannel];
  const proofs = (channel.mode === 'webhook' && platform.webhookSecrets) || [];
  return [...Object.keys(platform.needed).filter(lacks), ...(proofs.every(lacks) ? proofs.slice(0, 1) : [])];
}

/** A message that did not reach its chat, or may not have. */
export const deliverySchema = z.object({
  id: z.string(),
  channel: z.string(),
  chat: z.string(),
  status: z.enum(['unknown', 'failed']),
  reason: z.string(),
  text: z.string(),
  /** Which part it is, from 1, of a reply that was too long for one message. */
  part: z.object({ number: z.number(), of: z.number() }).optional(),
  at: z.iso.datetime(),
});
export type Delivery = z.infer<typeof deliverySchema>;

/** One place on one channel, with the latest run of each person's conversation there. */
export const chatViewSchema = z.object({
  id: z.string(),
  channel: z.string(),
  kind: z.enum(CHAT_KINDS),
  /** The platform's id of the chat. */
  target: z.string(),
  thread: z.string().nullable(),
  profile: profileChoiceSchema.nullable(),
  used_at: z.iso.datetime(),
  conversations: z.array(z.object({ id: z.string(), human: z.string(), latest_run: z.string() })),
});
export type ChatView = z.infer<typeof chatViewSchema>;
