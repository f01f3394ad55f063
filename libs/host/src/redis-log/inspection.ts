import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { scanCommands } from './commands';

/** Redis keeps its log here: a base, the increments that follow it, and a manifest that names them. */
export const LOG_FOLDER = 'appendonlydir';
export const MANIFEST = 'appendonly.aof.manifest';
/** A second copy of the base lies here. Nothing of a log is sound without its base. */
export const SPARE_FOLDER = 'spare';

const PART_NAME = /^appendonly\.aof\.(\d+)\.(base|incr)\.(?:aof|rdb)$/;
const MANIFEST_LINE = /^file (\S+) seq (\d+) type ([bih])( |$)/;

export interface LogPart {
  name: string;
  seq: number;
  isBase: boolean;
}

/** What is wrong with a log, and what of it is sound. */
export interface LogDamage {
  faults: string[];
  /** Undefined if nothing is sound. */
  sound?: { base?: LogPart & { fromSpare: boolean }; increments: (LogPart & { bytes: number })[] };
  lostBytes: number;
  /** Whether commits may be lost that Redis had acknowledged. */
  losesCommits: boolean;
}

function partNamed(name: string): LogPart[] {
  const [, seq, kind] = PART_NAME.exec(name) ?? [];
  return seq ? [{ name, seq: Number(seq), isBase: kind === 'base' }] : [];
}

const partsIn = (folder: string): LogPart[] =>
  (existsSync(folder) ? readdirSync(folder) : []).flatMap(partNamed).sort((a, b) => a.seq - b.seq);
const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size;

/** The files that the manifest names, or nothing if it is missing or damaged. */
export function listedParts(folder: string): LogPart[] | undefined {
  const path = join(folder, LOG_FOLDER, MANIFEST);
  const lines = existsSync(path) ? readFileSync(path, 'latin1').split('\n') : [];
  if (lines.pop() !== '') return undefined;
  const parts: LogPart[] = [];
  for (const line of lines) {
    const [, name = '', seq, type] = MANIFEST_LINE.exec(line) ?? [];
    const [part] = partNamed(name);
    if (part?.seq !== Number(seq) || (type !== 'h' && part.isBase !== (type === 'b'))) return undefined;
    if (type !== 'h') parts.push(part);
  }
  return parts;
}

/** A manifest that has lost a whole line is well formed, and Redis would write over the file that it named. */
function isComplete(listed: LogPart[], folder: string): boolean {
  const [first, last] = [listed[0], listed.at(-1)];
  if (!first || !last || last.isBase || !(first.isBase || first.seq === 1)) return false;
  return !partsIn(join(folder, LOG_FOLDER)).some(
    ({ name, seq, isBase }) => !isBase && seq > last.seq && sizeOf(join(folder, LOG_FOLDER, name)),
  );
}

/** With two bases, a rewrite had just ended, and only the last increment follows the later one. */
function partsByName(folder: string): LogPart[] {
  const present = partsIn(join(folder, LOG_FOLDER));
  const bases = present.filter(({ isBase }) => isBase);
  const increments = present.filter(({ isBase }) => !isBase);
  const base = bases.at(-1) ?? partsIn(join(folder, SPARE_FOLDER)).at(-1);
  return [...(base ? [base] : []), ...increments.slice(bases.length > 1 ? -1 : 0)];
}

/** Redis's own program checks a snapshot, when it is called by this name. */
function isSoundBase(path: string, binary: string): boolean {
  if (!existsSync(path)) return false;
  if (path.endsWith('.rdb'))
    return spawnSync(binary, [path], { argv0: 'redis-check-rdb', stdio: 'ignore', env: {} }).status === 0;
  const { size, soundBytes } = scanCommands(path);
  return soundBytes === size;
}

/** Looks at the log in a Redis's folder, which no Redis may be writing, and changes nothing. */
export function inspectLog(folder: string, binary: string): LogDamage | undefined {
  const at = (name: string) => join(folder, LOG_FOLDER, name);
  const faults: string[] = [];
  const fault = (name: string) => faults.push(`${name} is ${existsSync(at(name)) ? 'damaged' : 'missing'}`);
  let parts = listedParts(folder);
  if (!parts || !isComplete(parts, folder)) {
    parts = partsByName(folder);
    if (parts.length === 0 && !existsSync(at(MANIFEST))) return undefined;
    fault(MANIFEST);
  }

  const sound: LogDamage['sound'] = { increments: [] };
  const increments = parts.filter(({ isBase }) => !isBase);
  const base = parts.find(({ isBase }) => isBase);
  if (base) {
    const spare = join(folder, SPARE_FOLDER, base.name);
    const isCutShort = (sizeOf(at(base.name)) ?? 0) < (sizeOf(spare) ?? 0);
    const fromSpare = isCutShort || !isSoundBase(at(base.name), binary);
    if (fromSpare) fault(base.name);
    if (!fromSpare || isSoundBase(spare, binary)) sound.base = { ...base, fromSpare };
  }
  // The very first base is empty.
  if (!sound.base && increments[0]?.seq !== 1) {
    if (!base) faults.push('its base file is missing');
    return { faults, lostBytes: 0, losesCommits: true };
  }

  let [lostBytes, losesCommits, isBroken] = [0, false, false];
  for (const part of increments) {
    const size = sizeOf(at(part.name));
    const follows = part.seq === (sound.increments.at(-1)?.seq ?? part.seq - 1) + 1;
    if (isBroken || size === undefined || !follows) {
      if (!isBroken)
        faults.push(follows ? `${part.name} is missing` : `a file before ${part.name} is missing`);
      [lostBytes, losesCommits, isBroken] = [lostBytes + (size ?? 0), losesCommits || size !== 0, true];
      continue;
    }
    const { soundBytes, mayLoseCommits } = scanCommands(at(part.name));
    sound.increments.push({ ...part, bytes: soundBytes });
    if (soundBytes === size) continue;
    faults.push(`${part.name} is damaged or cut short after byte ${soundBytes} of ${size}`);
    [lostBytes, losesCommits, isBroken] = [size - soundBytes, mayLoseCommits, true];
  }
  return faults.length > 0 ? { faults, sound, lostBytes, losesCommits } : undefined;
}
