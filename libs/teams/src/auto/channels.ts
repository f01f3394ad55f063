import { teamChannelSchema, type TeamChannel } from '@convoke/contracts';

/** For each platform: the variables that switch it on, those that make it a webhook, and the rest, by the field that each fills. */
const VARIABLES = {
  telegram: {
    needed: { token: 'TELEGRAM_BOT_TOKEN' },
    webhook: { secret_token: 'TELEGRAM_SECRET_TOKEN' },
    other: { base_url: 'TELEGRAM_BASE_URL', allow_from: 'TELEGRAM_CHAT_ID' },
  },
  feishu: {
    needed: { app_id: 'FEISHU_APP_ID', app_secret: 'FEISHU_APP_SECRET' },
    webhook: { verification_token: 'FEISHU_VERIFICATION_TOKEN', encrypt_key: 'FEISHU_ENCRYPT_KEY' },
    other: { base_url: 'FEISHU_BASE_URL', allow_from: 'FEISHU_CHAT_ID' },
  },
};

/** The channels whose credentials are set. They refer to the variables, and hold no value. */
export function channelsFromEnv(env: NodeJS.ProcessEnv): TeamChannel[] {
  const isSet = (variable: string) => Boolean(env[variable]?.trim());
  return Object.entries(VARIABLES).flatMap(([kind, { needed, webhook, other }]) => {
    if (!Object.values(needed).every(isSet)) return [];
    const { allow_from, ...fields } = Object.fromEntries(
      Object.entries({ ...needed, ...webhook, ...other }).flatMap(([field, variable]) =>
        isSet(variable) ? [[field, `env:${variable}`] as const] : [],
      ),
    );
    return teamChannelSchema.parse({
      kind,
      enabled: true,
      ...fields,
      ...(Object.values(webhook).some(isSet) && { mode: 'webhook' }),
      allow_from: allow_from ? [allow_from] : [],
    });
  });
}
