import { createReadStream } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { MANAGER_TEAM, messageOf, Problem, teamSchema, type Team } from '@convoke/contracts';
import { checkWritten, crossCheck, definesManager, type CheckOptions } from './cross-checks';
import { Findings } from './findings';
import { assertWithinLimits, MAX_FILE_BYTES } from './limits';
import { Normalizer } from './normalize';
import { Places } from './places';
import { describeIssue } from './schema-faults';
import { soundPart } from './sound-part';
import { readYaml } from './yaml';

export interface ParsedTeam {
  team: Team;
  warnings: string[];
}

const READ_FAULTS: Record<string, string> = {
  ENOENT: 'no such file; check the path',
  EISDIR: 'this is a folder; name the team file inside it',
  EACCES: 'you may not read this file; check its permissions',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'this is not UTF-8 text; save it as UTF-8',
};

export async function readTextFile(path: string): Promise<string> {
  try {
    // `end` is inclusive, so one byte past the limit is read, and no more.
    const bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES }));
    assertFileSize(bytes.length, path);
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    if (cause instanceof Problem) throw cause;
    const reason = READ_FAULTS[(cause as NodeJS.ErrnoException).code ?? ''] ?? messageOf(cause);
    throw new Problem('invalid', `${path}: ${reason}`, { cause });
  }
}

export async function loadTeamFile(path: string, options: CheckOptions = {}): Promise<ParsedTeam> {
  const { team, warnings } = parseTeamFile(await readTextFile(path), path, options);
  return { team: withPathsFrom(dirname(path), team), warnings };
}

/** Paths in a team file are relative to its folder. */
function withPathsFrom(folder: string, team: Team): Team {
  for (const { source } of team.skills)
    if (source?.type === 'local' && source.path) source.path = resolve(folder, source.path);
  for (const server of team.mcp_servers) if (server.cwd) server.cwd = resolve(folder, server.cwd);
  if (team.repository?.path) team.repository.path = resolve(folder, team.repository.path);
  return team;
}

export function parseTeamFile(text: string, fileName: string, options: CheckOptions = {}): ParsedTeam {
  assertFileSize(Buffer.byteLength(text), fileName);
  const places = new Places();
  const findings = new Findings(fileName);
  const value = readYaml(text, places, findings);
  assertWithinLimits(value, fileName);
  return interpret(value, places, findings, options);
}

/** Reads a team that arrived as JSON, as leniently as a file. */
export function parseTeam(value: unknown, options: CheckOptions = {}): ParsedTeam {
  assertWithinLimits(value);
  return interpret(value, new Places(), new Findings(), options);
}

/** Cross-checks a team that was built or changed in code. Throws its faults; returns its warnings. */
export function checkTeam(team: Team, options: CheckOptions = {}): string[] {
  const findings = new Findings();
  for (const { level, message } of crossCheck(team, options)) findings[level](message);
  return findings.settle();
}

function assertFileSize(bytes: number, fileName: string): void {
  if (bytes <= MAX_FILE_BYTES) return;
  throw new Problem(
    'invalid',
    `${fileName}: this file may be at most ${MAX_FILE_BYTES / 2 ** 20} MiB; move long text into input files`,
  );
}

function interpret(written: unknown, places: Places, findings: Findings, options: CheckOptions): ParsedTeam {
  const input = new Normalizer(places, findings).normalize(teamSchema, written);
  const parsed = teamSchema.safeParse(input, { reportInput: true });
  const issues = parsed.error?.issues ?? [];
  for (const issue of issues) findings.fault(describeIssue(issue), places.locate(input, issue.path));

  const team = parsed.data ?? soundPart(input, issues);
  if (!team) throw findings.refusal();
  for (const { level, message, path } of [...crossCheck(team, options), ...checkWritten(team)]) {
    findings[level](message, places.locate(input, path));
  }
  if (definesManager(team) && team.name !== MANAGER_TEAM) {
    findings.warn(
      `the lead's role is manager, so this defines the Manager and is named "${MANAGER_TEAM}"; for an ordinary team, write "role: lead"`,
      places.locate(input, ['name']),
    );
    team.name = MANAGER_TEAM;
  }
  return { team, warnings: findings.settle() };
}
