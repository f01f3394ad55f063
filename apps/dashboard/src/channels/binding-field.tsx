import type { AgentView, Binding } from '@convoke/contracts';
import { isManager } from '../api/resources';
import { valueOf } from '../chat/addressees';
import { Select, type Option } from '../ui/form';

/** Only a lead or a standalone agent faces a channel: members get their work by delegation. */
export function BindingField({ agents, bound = {} }: { agents: AgentView[]; bound?: Binding }) {
  const targets = agents.flatMap((agent): Option[] => {
    const { agent_key, team, leads } = agent;
    if (isManager(agent) || (team && !leads)) return [];
    return [
      team ? [valueOf({ team }), `${agent_key} (${team})`] : [valueOf({ agent: agent_key }), agent_key],
    ];
  });
  const current = valueOf(bound);
  if (current && !targets.some(([value]) => value === current))
    targets.push([current, bound.team ?? bound.agent ?? '']);
  return (
    <Select
      label="Agent"
      name="agent"
      defaultValue={current}
      options={[['', 'Manager'], ...targets]}
      hint="Who answers. A lead answers for its team."
    />
  );
}
