import { listOf, type AgentView } from '@convoke/contracts';
import type { Candidates } from './team-controls';

const MAX_NAMED = 8;
/** With more agents in other teams than this, the rule is said once and none is named. */
const MAX_NAMED_ELSEWHERE = 3;

function faultOf({ status, team }: AgentView, own?: string): string | undefined {
  if (team !== null && team !== own) return `is in team ${team}`;
  return status === 'inactive' ? 'is inactive' : undefined;
}

const asLead = ({ acp, remote }: AgentView) =>
  remote ? 'is a remote agent' : acp ? 'is an outside agent' : undefined;
const asMember = ({ agent_type }: AgentView) =>
  agent_type === 'open' ? 'is an open agent, which cannot be delegated to' : undefined;

/** Who can lead and who can join `team`, or a new one. `lead` is the one that is chosen now. */
export function candidatesFor(
  all: AgentView[],
  lead: unknown,
  team?: { name: string; lead: string },
): Candidates {
  const isIn = (agent: AgentView) => agent.team === team?.name;
  const isElsewhere = (agent: AgentView) => agent.team !== null && !isIn(agent);
  // Those in other teams come last, as the least of a surprise.
  const agents = all
    .filter((agent) => agent.team !== null || !agent.leads)
    .toSorted((a, b) => Number(isElsewhere(a)) - Number(isElsewhere(b)));
  function sorted(
    among: AgentView[],
    stays: (agent: AgentView) => boolean,
    unfit: typeof asMember | typeof asLead,
  ) {
    const reasons = among.map((agent) =>
      stays(agent) ? undefined : (faultOf(agent, team?.name) ?? unfit(agent)),
    );
    const isCrowded = among.filter(isElsewhere).length > MAX_NAMED_ELSEWHERE;
    const refused = among.flatMap((agent, index) =>
      reasons[index] && !(isCrowded && isElsewhere(agent)) ? `${agent.agent_key} ${reasons[index]}` : [],
    );
    if (isCrowded) refused.push('agents that are in other teams');
    return {
      names: among.flatMap(({ agent_key }, index) => (reasons[index] ? [] : agent_key)),
      note: refused.length > 0 ? ` Not offered: ${listOf(refused, MAX_NAMED, '; ')}.` : '',
    };
  }
  const isLeading = (agent: AgentView) => isIn(agent) && agent.leads;
  const isChosen = (agent: AgentView) => agent.agent_key === lead && (agent.team === null || isIn(agent));
  const leads = sorted(agents, isLeading, asLead);
  const members = sorted(
    agents.filter((agent) => !isChosen(agent) && !isLeading(agent)),
    isIn,
    asMember,
  );
  const onLead =
    team && lead !== team.lead
      ? `${team.lead} stays in the team, unless it is an open agent.`
      : 'People talk to the lead, and it delegates.';
  return {
    leads: leads.names,
    members: members.names,
    leadHint: onLead + leads.note,
    memberHint: `An agent is in one team at most.${members.note}`,
  };
}
