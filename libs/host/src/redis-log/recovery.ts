import { constants, existsSync } from 'node:fs';
import { copyFile, cp, mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { inspectLog, listedParts, LOG_FOLDER, MANIFEST, SPARE_FOLDER, type LogDamage } from './inspection';

/** Each recovery leaves a folder here, with its note and a copy of the log as it was found. */
export const RECOVERIES = 'recoveries';
const NOTE = 'note.txt';
/** Lies in Redis's folder from a recovery that lost commits until the runs that it set back are paused. */
export const SET_BACK_MARK = 'set-back';

export const describeDamage = (folder: string, { faults, sound }: LogDamage): string =>
  `Redis's log in ${folder} is damaged: ${faults.join('; ')}. ` +
  (sound
    ? 'The next start recovers what is sound, and keeps a copy.'
    : `Nothing in it is sound without its base, and it is left as it is. Restore a backup into a new CONVOKE_HOME, or move ${folder} away to start empty.`);

async function flush(path: string, length?: number): Promise<void> {
  const file = await open(path, length === undefined ? 'r' : 'r+');
  try {
    if (length !== undefined) await file.truncate(length);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** No reader, and no crash, finds half of it. */
async function replace(path: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}.draft`;
  try {
    await write(draft);
    await flush(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

const cloneOf = (path: string) => (draft: string) => copyFile(path, draft, constants.COPYFILE_FICLONE);

/** Cuts a damaged log back to its last sound commit, and returns what to tell the user. The folder must be locked. */
export async function recoverLog(folder: string, binary: string): Promise<string | undefined> {
  const damage = inspectLog(folder, binary);
  if (!damage) return undefined;
  const { faults, sound, lostBytes, losesCommits } = damage;
  if (!sound) throw new Problem('unavailable', describeDamage(folder, damage));
  const log = join(folder, LOG_FOLDER);
  const now = new Date().toISOString();
  const kept = join(folder, RECOVERIES, now.replaceAll(':', '-'));
  const loss =
    lostBytes > 0 || losesCommits
      ? `What was recorded after that point${lostBytes > 0 ? ` (${lostBytes} bytes)` : ''} is lost: check your latest runs.`
      : 'Nothing was lost.';
  const note = `Redis's log was damaged, and was recovered at ${now}: ${faults.join('; ')}. ${loss}`;
  try {
    await mkdir(log, { recursive: true });
    await cp(log, join(kept, LOG_FOLDER), { recursive: true, mode: constants.COPYFILE_FICLONE });
    for (const name of await readdir(log)) await flush(join(kept, LOG_FOLDER, name));
    await writeFile(join(kept, NOTE), `${note}\n`, { flush: true });
    if (losesCommits) await writeFile(join(folder, SET_BACK_MARK), '', { flush: true });
  } catch (error) {
    await rm(kept, { recursive: true, force: true });
    throw new Problem(
      'unavailable',
      `Redis's log in ${folder} is damaged, and is recovered only once a copy is kept: ${messageOf(error)}. Mend that, and try again.`,
    );
  }

  // In this order, a recovery that breaks off is simply made again, and never joins parts across a gap.
  const { base, increments } = sound;
  const parts = [...(base ? [base] : []), ...increments];
  for (const name of await readdir(log))
    if (name !== MANIFEST && !parts.some((part) => part.name === name)) await rm(join(log, name));
  if (base?.fromSpare) await replace(join(log, base.name), cloneOf(join(folder, SPARE_FOLDER, base.name)));
  const lines = parts.map(({ name, seq, isBase }) => `file ${name} seq ${seq} type ${isBase ? 'b' : 'i'}\n`);
  if (parts.length === 0) await rm(join(log, MANIFEST), { force: true });
  else await replace(join(log, MANIFEST), (draft) => writeFile(draft, lines.join('')));
  await flush(log);
  for (const { name, bytes } of increments) await flush(join(log, name), bytes);
  return `${note} A copy of the damaged log is in ${kept}.`;
}

/** What each past recovery found, the oldest first. */
export async function pastRecoveries(folder: string): Promise<string[]> {
  const names = await readdir(join(folder, RECOVERIES)).catch(() => []);
  return Promise.all(
    names.sort().map(async (name) => {
      const kept = join(folder, RECOVERIES, name);
      const note = await readFile(join(kept, NOTE), 'utf8').catch(() => "Redis's log was recovered.");
      const copy = existsSync(join(kept, LOG_FOLDER))
        ? `A copy of the damaged log is in ${kept}.`
        : `The copy in ${kept} was erased when a conversation or a run was deleted.`;
      return `${note.trim()} ${copy}`;
    }),
  );
}

/** A damaged log cannot be edited, so its copy goes whole. Its note stays. */
export async function eraseRecoveryCopies(folder: string): Promise<void> {
  for (const name of await readdir(join(folder, RECOVERIES)).catch(() => []))
    await rm(join(folder, RECOVERIES, name, LOG_FOLDER), { recursive: true, force: true });
}

/** Keeps a second copy of the log's present base if that fits in `roomBytes`, and none of an earlier one. */
export async function keepSpareBase(folder: string, roomBytes: number): Promise<void> {
  const base = listedParts(folder)?.find(({ isBase }) => isBase);
  if (!base) return;
  const [path, spares] = [join(folder, LOG_FOLDER, base.name), join(folder, SPARE_FOLDER)];
  await mkdir(spares, { recursive: true });
  const present = await readdir(spares);
  for (const name of present) if (name !== base.name) await rm(join(spares, name), { force: true });
  if (!present.includes(base.name) && (await stat(path)).size < roomBytes)
    await replace(join(spares, base.name), cloneOf(path));
}
