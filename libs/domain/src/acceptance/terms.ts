import { leadOf, type Agent, type Snapshot, type Team } from '@convoke/contracts';
import type { Actor } from '../actors/actors';
import type { Task } from '../board/tasks';

/** What a result is held to. */
export interface Terms {
  check: string | null;
  deliverables: string[];
}

interface Author {
  snapshot: Snapshot;
  team: Team;
  agent: Agent;
  actor: Pick<Actor, 'kind' | 'task'>;
}

/** So that no text of one command can change what the other means. */
const apart = (command: string) => `(eval '${command.replaceAll("'", `'\\''`)}')`;

function allOf(...given: (string | null | undefined)[]): string | null {
  const commands = [...new Set(given.flatMap((command) => command || []))];
  return commands.length > 1 ? commands.map(apart).join(' && ') : (commands[0] ?? null);
}

/** What the team file holds an agent's result to. Whoever answers for the team also answers for its repository. */
export function standingChecks({ snapshot, team, agent, actor }: Author): string[] {
  if (snapshot.unchecked_team === team.name || actor.kind === 'reviewer') return [];
  const answersForTeam = !actor.task || leadOf(team).name === agent.name;
  const ofRepository = snapshot.repository && answersForTeam ? team.repository?.check?.trim() : undefined;
  return [...new Set([agent.check, ofRepository].flatMap((command) => command || []))];
}

/** Its agent's own terms, and its task's if it has one. `unchecked` is for a recording that was made without checks. */
export function termsFor(author: Author, task: Task | undefined, { unchecked = false } = {}): Terms {
  if (unchecked || author.snapshot.unchecked_team === author.team.name)
    return { check: null, deliverables: [] };
  return { check: allOf(...standingChecks(author), task?.check), deliverables: task?.deliverables ?? [] };
}
