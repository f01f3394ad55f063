import { stampOf, valueOf, type Bus, type Change, type Ref } from '@convoke/bus';
import { SYSTEM, type Team } from '@convoke/contracts';
import { Definitions } from './definitions';
import { hashOfDocument, recordsOfDocuments, teamDocuments } from './format-1';
import {
  definitionIndex,
  KINDS,
  noRecords,
  RECORD_KINDS,
  type Kind,
  type Records,
  type TeamRecord,
} from './records';

type Index = typeof definitionIndex extends Ref<infer T> ? T : never;

function frozen<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** The definitions at one moment. Every reader in a process shares them, so they are frozen. */
export class StoredDefinitions extends Definitions {
  /** The teams that have been stored, by name. The built-in Manager is not one. */
  readonly applied: Team[];
  private readonly composed = new Map<TeamRecord, Team>();
  private readonly byName: Map<string, Team>;

  constructor(
    records: Records,
    /** That of the index, and empty while they are in format 1. */
    readonly stamp: string,
    readonly earlierHashes: Record<string, string> | undefined,
  ) {
    super(records);
    for (const kind of KINDS) records[kind].forEach(frozen);
    for (const team of records.teams.values()) this.composed.set(team, frozen(super.compose(team)));
    const applied = [...this.composed].flatMap(([{ version }, team]) => (version > 0 ? [team] : []));
    this.applied = frozen(applied.sort((a, b) => a.name.localeCompare(b.name)));
    this.byName = new Map(applied.map((team) => [team.name.toLowerCase(), team]));
  }

  override compose(team: TeamRecord): Team {
    return this.composed.get(team) ?? super.compose(team);
  }

  appliedTeam(name: string): Team | undefined {
    return this.byName.get(name.toLowerCase());
  }
}

const latest = new WeakMap<Bus, StoredDefinitions>();

const refOf = (kind: Kind, id: string): Ref<unknown> => RECORD_KINDS[kind](SYSTEM, id);

/** Reads one record, unless a definition has changed since this process last looked. */
export async function readDefinitions(bus: Bus): Promise<StoredDefinitions> {
  for (let index = await bus.read.stored(definitionIndex); ;) {
    const stamp = stampOf(index);
    const known = latest.get(bus);
    if (known?.stamp === stamp) return known;
    const found = await load(bus, stamp, valueOf<Index>(index));
    index = await bus.read.stored(definitionIndex);
    if (stampOf(index) !== stamp) continue;
    if (index) latest.set(bus, found);
    return found;
  }
}

async function load({ read }: Bus, stamp: string, index: Index | undefined): Promise<StoredDefinitions> {
  if (!index) {
    const [teams, channels] = await Promise.all([
      read.all(teamDocuments, SYSTEM),
      read.all(RECORD_KINDS.channels, SYSTEM),
    ]);
    const hashes = Object.fromEntries(teams.map((team) => [team.name.toLowerCase(), hashOfDocument(team)]));
    return new StoredDefinitions(recordsOfDocuments(teams, channels), stamp, hashes);
  }
  const records = noRecords();
  const names = KINDS.flatMap((kind) => index.ids[kind].map((id) => ({ kind, id })));
  const found = await Promise.all(names.map(({ kind, id }) => read.get(refOf(kind, id))));
  for (const [at, { kind, id }] of names.entries())
    if (found[at]) (records[kind] as Map<string, unknown>).set(id, found[at]);
  return new StoredDefinitions(records, stamp, index.earlier_hashes);
}

export const appliedTeams = async (bus: Bus): Promise<Team[]> => (await readDefinitions(bus)).applied;

/** An applied team, at the price of one small read. */
export const teamDefinition = async (bus: Bus, name: string): Promise<Team | undefined> =>
  (await readDefinitions(bus)).appliedTeam(name);

/** For a rule: the change is committed only if no definition has changed meanwhile. */
export async function definitionsFor(bus: Bus, change: Change): Promise<StoredDefinitions> {
  const definitions = await readDefinitions(bus);
  change.guard({ guard: 'stamp', ref: definitionIndex, stamp: definitions.stamp });
  return definitions;
}

/** JSON in which neither the order of keys nor an undefined value makes a difference. */
export const canonical = (value: unknown): string =>
  JSON.stringify(value ?? null, (_, each: unknown) =>
    typeof each === 'object' && each !== null && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each,
  );

/**
 * Writes the records that differ, each with its next version, and says whether any did. Definitions that are still in
 * format 1 leave it in the same commit, so no reader and no crash can find them half migrated.
 */
export function writeDefinitions(
  change: Change,
  before: StoredDefinitions,
  after: Definitions,
  earlier_hashes?: Record<string, string>,
): boolean {
  const isMigrating = before.stamp === '';
  const builtIn = new Definitions(noRecords());
  const isUntouched =
    after.manager.version === 0 && canonical(after.compose(after.manager)) === canonical(builtIn.all[0]);
  const ids = {} as Index['ids'];
  let hasChanged = false;
  for (const kind of KINDS) {
    const earlier: Map<string, object> = before.records[kind];
    const kept = new Map<string, object>(after.records[kind]);
    if (isUntouched) for (const id of builtIn.records[kind].keys()) kept.delete(id);
    for (const [id, record] of kept) {
      const stored = earlier.get(id);
      const version = versionOf(stored) ?? 0;
      const numbered = (version: number) => (kind === 'channels' ? record : { ...record, version });
      const differs = versionOf(stored) === 0 || canonical(stored) !== canonical(numbered(version));
      if (differs || isMigrating) change.put(refOf(kind, id), numbered(version + Number(differs)));
      hasChanged ||= differs;
    }
    for (const [id, record] of earlier) {
      if (kept.has(id) || versionOf(record) === 0) continue;
      change.delete(refOf(kind, id));
      hasChanged = true;
    }
    ids[kind] = [...kept.keys()];
  }
  if (isMigrating)
    for (const { name } of before.applied) change.delete(teamDocuments(SYSTEM, name.toLowerCase()));
  if (hasChanged || isMigrating) change.put(definitionIndex, { ids, earlier_hashes });
  return hasChanged;
}

const versionOf = (record: { version?: number } | undefined) => record?.version;
