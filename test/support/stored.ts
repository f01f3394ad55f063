import { primariesOf, type Bus } from '@convoke/bus';

/** An installation's keys that match a pattern, on every primary. */
export async function keysOf({ redis, keys }: Bus, pattern = '*'): Promise<string[]> {
  return (await Promise.all(primariesOf(redis).map((node) => node.keys(`${keys.prefix}:${pattern}`)))).flat();
}
