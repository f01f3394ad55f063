import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Keys, randomId, STAMP_LENGTH, type Bus } from '@convoke/bus';
import { SYSTEM, type Team } from '@convoke/contracts';
import { definitionIndex, teamDocuments } from '@convoke/domain/definitions';

/**
 * What release 0.1.0 stored. `ann` had `team` write a.md and then b.md in her conversation `c`, and cancelled a run of
 * `office`. `bob` has a run of `office` whose write the administrator approved, and one that waits for that.
 * The first two of ann's, and the first of bob's, are archived.
 */
interface Stored {
  runs: Record<'first' | 'second' | 'approved' | 'cancelled' | 'waiting', string>;
  tokens: Record<'ann' | 'bob', string>;
  commands: [name: string, key: string, ...args: string[]][];
  blobs: Record<string, string>;
}

/** Puts it into the stores of a stack that has no service running yet. */
export async function storeEarlierRelease({
  redis,
  keys,
  options,
}: Bus): Promise<Pick<Stored, 'runs' | 'tokens'>> {
  const file = new URL('../fixtures/runs-of-0.1.0.json.gz', import.meta.url);
  const { commands, blobs, ...names } = JSON.parse(gunzipSync(readFileSync(file)).toString()) as Stored;
  for (const [name, key, ...args] of commands)
    await redis.call(name.toLowerCase(), `${keys.prefix}:${key}`, ...args);
  for (const [key, bytes] of Object.entries(blobs))
    await options.blobs.put(key, Buffer.from(bytes, 'base64'));
  await redis.set(Keys.format(keys.prefix), JSON.stringify({ version: 1, partitions: keys.partitions }));
  return names;
}

/** Puts the definitions back into format 1, with this one team, as if no manager of this release had started yet. */
export async function storeAsEarlierRelease({ redis, keys }: Bus, team: Team): Promise<void> {
  const stamp = randomId(STAMP_LENGTH / 2);
  await redis
    .multi()
    .hset(keys.records(SYSTEM), teamDocuments(SYSTEM, team.name).name, stamp + JSON.stringify(team))
    .hdel(keys.records(SYSTEM), definitionIndex.name)
    .exec();
}
