import type { AgentView, SettingsPatch } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useAgents } from '../api/resources';
import { candidatesFor } from '../settings/candidates';
import { newTeamControls } from '../settings/team-controls';
import type { Fields } from '../ui/controls/control';
import { ControlsForm } from '../ui/controls/controls-form';
import { Loaded } from '../ui/loaded';

const LEAD = {
  goal: 'Split each request into tasks, delegate them, and look at the results before you answer.',
};
const CODER = {
  goal: 'Make the change that you are asked for, and run the tests before you submit it.',
  allowed_tools: ['run_command'],
};

interface Filled {
  name: string;
  description?: string;
  agents: 'existing' | 'new';
  lead: string;
  members?: string[];
  new_agents: Record<0 | 1, { agent_key: string }>;
  settings?: SettingsPatch;
}

function create(value: Fields) {
  const { agents, new_agents, settings = {}, ...team } = value as unknown as Filled;
  const [lead, coder] = [new_agents[0].agent_key, new_agents[1].agent_key];
  const hired = agents === 'new' && {
    lead,
    members: [coder],
    new_agents: [
      { agent_key: lead, settings: LEAD },
      { agent_key: coder, settings: CODER },
    ],
  };
  return api.call('POST /v1/teams', { body: { ...team, settings, ...hired } });
}

function freeKey(agents: AgentView[], stem: string): string {
  for (let count = 1; ; count++) {
    const key = count === 1 ? stem : `${stem}-${count}`;
    if (!agents.some(({ agent_key }) => agent_key === key)) return key;
  }
}

export const NewTeamForm = ({ close }: { close: () => void }) => (
  <Loaded query={useAgents()}>
    {(agents) => (
      <ControlsForm
        close={close}
        done="Created. Its Settings tab has budgets, approvals and the rest."
        stored={{
          // Whoever has made agents expects to find them here, or to read why they are not.
          agents: agents.some(({ team, leads }) => team === null && !leads) ? 'existing' : 'new',
          new_agents: {
            0: { agent_key: freeKey(agents, 'lead') },
            1: { agent_key: freeKey(agents, 'coder') },
          },
        }}
        sections={({ lead }) => [
          { title: '', about: '', controls: newTeamControls(candidatesFor(agents, lead)) },
        ]}
        save={(_, value) => create(value)}
      />
    )}
  </Loaded>
);
