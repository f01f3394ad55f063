import type { AcpPreset, AgentChanges, AgentView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useSystem } from '../api/resources';
import { PROVIDERS } from '../model/model-form';
import { Editing, unconditionally, type IfUnchanged } from '../ui/editing';
import { Check, Checks, Form, Input, Select, TextArea, type Option, type Values } from '../ui/form';

/** The tools that an agent has only if it is granted them. */
const GRANTS: Option[] = [
  ['run_command', 'Run commands'],
  ['web_search', 'Search the web'],
  ['web_fetch', 'Fetch web pages'],
];

const PRESETS: Record<AcpPreset, string> = { opencode: 'opencode', codex: 'Codex', claude: 'Claude' };

/** What an agent with this `acp` can be run by. A command of its own is set in its team's definition. */
export const programsFor = (acp: string | null | undefined): Option[] => [
  ['', 'Convoke'],
  ...Object.entries(PRESETS),
  ...(acp && !(acp in PRESETS) ? [[acp, 'Its own command'] satisfies Option] : []),
];

function changesIn(values: Values, agent: AgentView | undefined): AgentChanges {
  const [provider, model] = [values.optional('provider'), values.text('model')];
  // An agent that only inherits its model must not have it pinned by a save.
  const sameModel = provider === (agent?.provider ?? undefined) && model === (agent?.model ?? '');
  return {
    display_name: values.optional('display_name'),
    agent_type: values.text('agent_type') as AgentView['agent_type'],
    description: values.text('description'),
    acp: values.optional('acp') ?? null,
    allowed_tools: values.all('allowed_tools'),
    ...(!sameModel && { provider, model }),
    ...(agent && { status: values.checked('active') ? 'active' : 'inactive' }),
  };
}

interface Props {
  agent?: AgentView;
  close?: () => void;
}

/** Changes an agent, or without one creates it. */
export const AgentForm = ({ agent, close }: Props) =>
  agent ? (
    <Editing of={agent} reread={() => api.call('GET /v1/agents/:agent', { agent: agent.id })}>
      {(shown, ifUnchanged) => <Fields agent={shown} close={close} ifUnchanged={ifUnchanged} />}
    </Editing>
  ) : (
    <Fields close={close} ifUnchanged={unconditionally} />
  );

function Fields({ agent, close, ifUnchanged }: Props & { ifUnchanged: IfUnchanged }) {
  const fallback = useSystem().data?.model;
  const providers = Object.entries(PROVIDERS).map(([name, { label }]): Option => [name, label]);
  if (agent?.provider && !(agent.provider in PROVIDERS)) providers.push([agent.provider, agent.provider]);
  const save = (values: Values) =>
    agent
      ? ifUnchanged((options) =>
          api.call('PUT /v1/agents/:agent', { agent: agent.id, body: changesIn(values, agent) }, options),
        )
      : api.call('POST /v1/agents', {
          body: { agent_key: values.text('agent_key'), ...changesIn(values, agent) },
        });
  return (
    <Form save={save} close={close} done={agent && 'Saved.'}>
      <div className="pair">
        <Input
          label="Key"
          name="agent_key"
          required
          readOnly={!!agent}
          defaultValue={agent?.agent_key}
          pattern="[a-z0-9][a-z0-9\-]*"
          maxLength={64}
          placeholder="researcher"
          hint="Small letters, digits and hyphens."
        />
        <Input label="Display name" name="display_name" defaultValue={agent?.display_name} />
      </div>
      <Select
        label="Type"
        name="agent_type"
        defaultValue={agent?.agent_type}
        options={[
          ['predefined', 'Predefined'],
          ['open', 'Open'],
        ]}
        hint="A predefined agent is the same for everyone, and can be delegated to. An open one keeps context for each user."
      />
      <div className="pair">
        <Select
          label="Provider"
          name="provider"
          defaultValue={agent?.provider ?? ''}
          options={[['', 'The default'], ...providers]}
        />
        <Input
          label="Model"
          name="model"
          defaultValue={agent?.model ?? ''}
          placeholder={fallback ?? undefined}
        />
      </div>
      <Select
        label="Run by"
        name="acp"
        defaultValue={agent?.acp ?? ''}
        options={programsFor(agent?.acp)}
        hint="An outside coding agent works in the sandbox, on this model. It cannot lead a team."
      />
      <TextArea
        label="Description"
        name="description"
        defaultValue={agent?.description}
        hint="A predefined agent is summoned from this: its model writes its SOUL.md and IDENTITY.md."
      />
      <Checks label="It may also" name="allowed_tools" options={GRANTS} chosen={agent?.allowed_tools} />
      {agent && (
        <Check label="Active: it takes work" name="active" defaultChecked={agent.status !== 'inactive'} />
      )}
    </Form>
  );
}
