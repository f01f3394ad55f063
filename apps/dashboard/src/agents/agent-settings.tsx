import { MANAGER_TEAM, type AgentDetail } from '@convoke/contracts';
import { Link } from 'wouter';
import { api } from '../api/gateway';
import { isManager } from '../api/resources';
import { agentSections } from '../settings/agent-controls';
import { DefinitionOrigin } from '../settings/definition-origin';
import { SettingsForm } from '../settings/settings-form';
import { useOffer } from '../settings/use-offer';
import { Loading } from '../ui/loaded';

export function AgentSettings({ agent }: { agent: AgentDetail }) {
  const offer = useOffer(agent.team);
  if (!offer) return <Loading />;
  return (
    <div className="settings">
      <DefinitionOrigin of={agent} what="agent" team={agent.team} isManager={isManager(agent)} />
      {isManager(agent) && (
        <p className="notice">
          The caps, rules and sandbox that it shares with the standalone agents are in{' '}
          <Link href={`/teams/${MANAGER_TEAM}/settings`}>the Manager's settings</Link>.
        </p>
      )}
      <SettingsForm
        of={agent}
        reread={() => api.call('GET /v1/agents/:agent', { agent: agent.id })}
        fieldsOf={({ settings }) => ({ ...settings })}
        sections={() => agentSections(offer)}
        save={(settings, options) =>
          api.call('PUT /v1/agents/:agent', { agent: agent.id, body: { settings } }, options)
        }
      />
    </div>
  );
}
