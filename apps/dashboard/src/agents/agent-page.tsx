import type { AcpPreset, AgentDetail, AgentView } from '@convoke/contracts';
import { Link, useLocation } from 'wouter';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { isManager, useAgents, useCan } from '../api/resources';
import { PRESETS } from '../settings/agent-controls';
import { Action, Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form } from '../ui/form';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Facts, Page, Tabs } from '../ui/page';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { AgentSettings } from './agent-settings';
import { AgentSkills } from './agent-skills';
import { ContextFiles } from './context-files';

const runnerOf = ({ remote, acp }: AgentView) =>
  remote ? 'A remote agent' : acp ? (PRESETS[acp as AcpPreset] ?? 'An outside agent') : 'Convoke';

/** Only an administrator gets the `settings`. */
const Details = ({ agent }: { agent: AgentDetail }) =>
  agent.settings ? (
    <AgentSettings agent={agent} />
  ) : (
    <div className="card narrow">
      <Facts
        of={[
          ['Key', agent.agent_key],
          ['Model', agent.model ?? 'Default'],
          ['Run by', runnerOf(agent)],
          ['Tools', agent.allowed_tools.join(', ')],
          ['Description', agent.description],
        ]}
      />
    </div>
  );

export function AgentPage({ id, tab }: { id: string; tab?: string }) {
  const [, navigate] = useLocation();
  const admin = useCan('admin');
  const summoning = useAgents().data?.some((each) => each.id === id && each.status === 'summoning');
  const query = useOne('GET /v1/agents/:agent', { agent: id }, { refetchInterval: summoning ? 1000 : false });
  const { data } = query;
  const summon = () => api.call('POST /v1/agents/:agent/summon', { agent: id });
  return (
    <Page
      title={data?.display_name ?? 'Agent'}
      back={['/agents', 'Agents']}
      about={
        data && (
          <div className="summary">
            <Status of={data.status} />
            <span>{words(data.agent_type)}</span>
            {data.team && (
              <span>
                {data.leads ? 'Leads' : 'In'} <Link href={path`/teams/${data.team}`}>{data.team}</Link>
              </span>
            )}
          </div>
        )
      }
      actions={
        admin &&
        data &&
        !isManager(data) && (
          <>
            {data.description && data.status === 'active' && (
              <Opener title="Summon from the description" label="Summon">
                {(close) => (
                  <Form submit="Summon" close={close} save={summon}>
                    <p>
                      The model writes SOUL.md and IDENTITY.md anew from the saved description. Edits to them
                      are lost.
                    </p>
                  </Form>
                )}
              </Opener>
            )}
            <Delete
              what={data.agent_key}
              remove={() => api.call('DELETE /v1/agents/:agent', { agent: id })}
              dependents={() => api.call('GET /v1/agents/:agent/dependents', { agent: id })}
              then={() => navigate('/agents')}
            >
              Its past runs stay.
              {data.origin === 'file' && ' It comes back when its team file is next applied.'}
            </Delete>
          </>
        )
      }
    >
      <Loaded query={query}>
        {(agent) => (
          <>
            {agent.status === 'summon_failed' && (
              <div className="notice bad row">
                <span className="grow">Summoning failed: {agent.status_reason}</span>
                {admin && <Action act={summon}>Retry summoning</Action>}
              </div>
            )}
            <Tabs
              base={path`/agents/${id}`}
              current={tab}
              tabs={[
                ['', 'Details'],
                ['files', 'Files'],
                ['skills', 'Skills'],
              ]}
            />
            {tab === 'files' ? (
              <ContextFiles agent={agent} />
            ) : tab === 'skills' ? (
              <AgentSkills agent={agent} />
            ) : (
              <Details agent={agent} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
