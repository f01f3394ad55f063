import * as z from 'zod';
import { humanSchema } from './human';

const text = z.string();
const time = z.iso.datetime();

/** Who a human is at the issuer of single sign-on. */
export const ssoLinkSchema = z.object({
  issuer: text,
  subject: text,
  /** Each sign-in sets their role and reach. Otherwise an administrator does. */
  from_claims: z.boolean(),
});
export type SsoLink = z.infer<typeof ssoLinkSchema>;

/** The issuer is the one that is set up. */
export const ssoLinkRequestSchema = z.strictObject({
  subject: text.min(1).max(255),
  from_claims: z.boolean().default(false),
});

export const newHumanSchema = humanSchema.extend({
  sso: ssoLinkRequestSchema.optional(),
  /** False for someone who needs only the dashboard or chat. */
  token: z.boolean().default(true),
});

export const humanViewSchema = z.object({
  ...humanSchema.shape,
  has_token: z.boolean(),
  revoked: z.boolean(),
  sso: ssoLinkSchema.nullable(),
  created_at: text,
  etag: text,
});
export type HumanView = z.infer<typeof humanViewSchema>;

export const sessionViewSchema = z.object({
  id: text,
  human: text,
  /** Null for one that an earlier release opened. */
  method: z.enum(['token', 'link', 'sso']).nullable(),
  /** As it calls itself, such as "Firefox on Linux". */
  browser: text.nullable(),
  created_at: time,
  last_seen_at: time.nullable(),
  expires_at: time,
  /** It is the one that asks. */
  current: z.boolean(),
});
export type SessionView = z.infer<typeof sessionViewSchema>;

export const tokenViewSchema = z.object({
  id: text,
  human: text,
  /** Null for one that an earlier release issued. */
  issued_at: time.nullable(),
  last_used_at: time.nullable(),
});
export type TokenView = z.infer<typeof tokenViewSchema>;

/** Someone whom the issuer knows and Convoke does not let in. The name and the address are the issuer's word. */
export const turnedAwaySchema = z.object({
  id: text,
  subject: text,
  name: text.nullable(),
  email: text.nullable(),
  reason: z.enum(['no_role', 'removed']),
  at: time,
});
export type TurnedAway = z.infer<typeof turnedAwaySchema>;

export const ssoViewSchema = z.object({
  /** Null if single sign-on is not set up. */
  provider: z
    .object({
      issuer: text,
      client_id: text,
      claims: z.object({ role: text, teams: text, groups: text }),
    })
    .nullable(),
  turned_away: z.array(turnedAwaySchema),
});

/** Where the issuer sends the browser back to, after the dashboard's address. */
export const SSO_CALLBACK_PATH = '/sign-in/sso/callback';

export const signInSchema = z.strictObject({
  code: text.max(200),
  /** The code stands for a token that was typed in, and came in no link. */
  pasted: z.boolean().default(false),
});

export const ssoBeginSchema = z.strictObject({
  /** The dashboard's address as the browser sees it, which a gateway behind a proxy cannot know. */
  origin: z.url({ protocol: /^https?$/ }).max(300),
});

export const ssoFinishSchema = z.strictObject({
  attempt: text.max(1000),
  /** The query with which the issuer sent the browser back. */
  query: text.max(16_000),
});
