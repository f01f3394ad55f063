import { checkDurability, connectFirst } from '@convoke/bus';
import { messageOf } from '@convoke/contracts';

/** What a service would say of this REDIS_URL at its start: a refusal, warnings, or nothing. */
export async function verdictOn(url: string): Promise<string> {
  const warnings: string[] = [];
  const log = {
    debug() {},
    info() {},
    error() {},
    warn: (_: object, text: string) => void warnings.push(text),
  };
  try {
    const redis = await connectFirst(url, log);
    await checkDurability(redis, log).finally(() => redis.disconnect());
    return warnings.join('\n');
  } catch (error) {
    return messageOf(error);
  }
}
