import { reaches, type Principal } from '@convoke/contracts';
import { agentNamed, type Definitions, type Member } from '@convoke/domain/definitions';
import { z } from 'zod';
import { outOfReach } from '../access/access';

export const teamQuerySchema = z.object({ team: z.string().max(100).optional() });
export type TeamQuery = z.infer<typeof teamQuerySchema>;

export const canSee = (definitions: Definitions, human: Principal, { team, agent }: Member): boolean =>
  reaches(human, team.definition.name, definitions.leadOf(team) === agent ? null : agent.definition.name);

/** Looks only among the teams of which this human sees someone, so that a refusal names no others. */
export function agentFor(
  definitions: Definitions,
  human: Principal,
  name: string,
  teamName?: string,
): Member {
  const teams = new Set(
    definitions.members.flatMap((each) => (canSee(definitions, human, each) ? each.team : [])),
  );
  const found = agentNamed(
    [...teams].map((team) => definitions.compose(team)),
    name,
    teamName,
  );
  const member = definitions.agent(`${found.team.name}/${found.agent.name}`);
  if (!canSee(definitions, human, member)) throw outOfReach(human, `Agent "${name}"`);
  return member;
}
