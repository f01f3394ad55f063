import type { RunEvent, Team } from '@convoke/contracts';
import { kindOf } from '@convoke/domain/actors';

/**
 * A run of version 1 ran no lead's check, so its recording has no result for one. A fork keeps the check of each lead
 * who has yet to hand in its work, and runs it for real.
 */
export function withoutLeadChecks(teams: Team[], played: RunEvent[], forked: boolean): Team[] {
  const submitters = new Set(
    played.flatMap(({ type, data }) =>
      type === 'board.asked' && data.commands.some(({ command }) => command.type === 'submit')
        ? [data.actor]
        : [],
    ),
  );
  const submitted = new Set(
    played.flatMap(({ type, data }) =>
      type === 'model.replied' && submitters.has(data.actor) ? [data.task] : [],
    ),
  );
  const hasSubmitted = (team: string, agent: string) =>
    played.some(
      ({ type, data }) =>
        type === 'task.changed' &&
        submitted.has(data.task.id) &&
        data.task.team === team &&
        data.task.assigned_to === agent,
    );
  return teams.map((team) => ({
    ...team,
    agents: team.agents.map((agent) =>
      kindOf(team, agent) !== 'worker' && (!forked || hasSubmitted(team.name, agent.name))
        ? { ...agent, check: undefined }
        : agent,
    ),
  }));
}
