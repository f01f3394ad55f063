import { durationMs, durationSchema, Problem, ROLES } from '@convoke/contracts';
import { isLoopback } from '@convoke/network';
import { z } from 'zod';
import { SESSION_MS } from '../sessions';

/** In a list of teams, every team and the Manager. As a group, everyone whom the issuer knows. */
export const EVERY = '*';

/** Tokens and the client's secret travel in the clear only within this machine. */
export const isSafeAddress = ({ protocol, hostname }: URL): boolean =>
  protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname.replace(/^\[|\]$/g, '')));

const grantSchema = z.strictObject({
  role: z.enum(ROLES, { error: `must be ${ROLES.join(', ')}` }).optional(),
  teams: z.array(z.string().min(1).max(100)).default([]),
});
export type Grant = z.infer<typeof grantSchema>;

function parseJson(text: string, context: z.RefinementCtx): unknown {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue('must be JSON, such as {"engineers": {"role": "operator", "teams": ["software"]}}');
    return z.NEVER;
  }
}

const schema = () => {
  const required = z.string({ error: 'is not set, and single sign-on needs it' }).trim();
  const claim = (name: string) => z.string().trim().default(name);
  return z.object({
    CONVOKE_OIDC_ISSUER: required
      .refine(
        (address) => URL.canParse(address) && isSafeAddress(new URL(address)),
        'must be an https:// address. Plain HTTP is allowed only on loopback',
      )
      // As discovery's own address, it would switch off the check of the issuer's name.
      .transform((address) => address.replace(/\/\.well-known\/.*$/, '')),
    CONVOKE_OIDC_CLIENT_ID: required,
    CONVOKE_OIDC_CLIENT_SECRET: required,
    CONVOKE_OIDC_SCOPES: z.string().optional(),
    CONVOKE_OIDC_ROLE_CLAIM: claim('roles'),
    CONVOKE_OIDC_TEAMS_CLAIM: claim('teams'),
    CONVOKE_OIDC_GROUPS_CLAIM: claim('groups'),
    CONVOKE_OIDC_GROUPS: z
      .string()
      .transform(parseJson)
      .pipe(z.record(z.string(), grantSchema))
      .refine((groups) => groups[EVERY]?.role !== 'admin', 'cannot make everyone an admin')
      .default({}),
    CONVOKE_OIDC_SESSION: durationSchema
      .transform(durationMs)
      .refine((ms) => ms >= 60_000 && ms <= SESSION_MS, 'must be from 1m to 30d')
      .prefault('24h'),
  });
};

/** Undefined if single sign-on is not set up. An empty variable counts as unset. */
export function readSsoSettings(env: NodeJS.ProcessEnv) {
  const given = Object.entries(env).filter(
    ([name, value]) => name.startsWith('CONVOKE_OIDC_') && value?.trim(),
  );
  if (!given.some(([name]) => /_(ISSUER|CLIENT_ID|CLIENT_SECRET)$/.test(name))) return undefined;
  const { data, error } = schema().safeParse(Object.fromEntries(given));
  if (error)
    throw new Problem(
      'invalid',
      error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n'),
    );
  return {
    issuer: data.CONVOKE_OIDC_ISSUER,
    clientId: data.CONVOKE_OIDC_CLIENT_ID,
    clientSecret: data.CONVOKE_OIDC_CLIENT_SECRET,
    scopes: data.CONVOKE_OIDC_SCOPES?.split(/[\s,]+/).filter(Boolean),
    claims: {
      role: data.CONVOKE_OIDC_ROLE_CLAIM,
      teams: data.CONVOKE_OIDC_TEAMS_CLAIM,
      groups: data.CONVOKE_OIDC_GROUPS_CLAIM,
    },
    groups: new Map(Object.entries(data.CONVOKE_OIDC_GROUPS)),
    sessionMs: data.CONVOKE_OIDC_SESSION,
  };
}
export type SsoSettings = NonNullable<ReturnType<typeof readSsoSettings>>;
