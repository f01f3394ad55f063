import { BUILTIN_REGISTRY, type AgentView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useAgents, type SkillView } from '../api/resources';
import { Checks, Form, Input, type Values } from '../ui/form';
import { toast } from '../ui/toasts';

interface Props {
  /** Without it, a ZIP is asked for. */
  skill?: SkillView;
  /** Without it, the agents are asked for. */
  agent?: AgentView;
  close: () => void;
}

export function DistributeForm({ skill, agent, close }: Props) {
  const agents = useAgents().data ?? [];

  async function installed(values: Values): Promise<{ name: string }> {
    if (skill?.installed_at) return skill;
    if (skill)
      return api.call('POST /v1/skills', {
        body: {
          name: skill.name,
          source: { type: 'registry', registry: BUILTIN_REGISTRY },
        },
      });
    const form = new FormData();
    form.append('file', values.data.get('zip') as File);
    return api.call('POST /v1/skills', { body: form });
  }

  async function save(values: Values): Promise<void> {
    const { name } = await installed(values);
    const holders = agent ? [agent] : agents.filter(({ id }) => values.all('agents').includes(id));
    for (const { id } of holders) {
      const { required_skills, etag } = await api.call('GET /v1/agents/:agent', { agent: id });
      await api.call(
        'PUT /v1/agents/:agent',
        {
          agent: id,
          body: {
            required_skills: [...new Set([...required_skills, name])],
          },
        },
        { ifMatch: etag },
      );
    }
    toast(
      holders.length > 0
        ? `Gave ${name} to ${holders.map(({ agent_key }) => agent_key).join(', ')}.`
        : `${name} is installed.`,
    );
  }

  return (
    <Form submit="Distribute" save={save} close={close}>
      {!skill && (
        <Input
          label="Skill package"
          name="zip"
          type="file"
          accept=".zip,application/zip"
          required
          hint="A ZIP that holds a SKILL.md."
        />
      )}
      {!agent && (
        <Checks
          label="Give it to"
          name="agents"
          options={agents.map(({ id, agent_key, team }) => [id, team ? `${agent_key} (${team})` : agent_key])}
          hint="They have it from their next run on. With nobody chosen, it is only installed."
        />
      )}
    </Form>
  );
}
