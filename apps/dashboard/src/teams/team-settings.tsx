import { MANAGER_TEAM, type TeamChanges } from '@convoke/contracts';
import type { ReplyOf } from '@convoke/sdk';
import { api } from '../api/gateway';
import { useAgents } from '../api/resources';
import { candidatesFor } from '../settings/candidates';
import { DefinitionOrigin } from '../settings/definition-origin';
import { SettingsForm } from '../settings/settings-form';
import { teamSections } from '../settings/team-controls';
import { useOffer } from '../settings/use-offer';
import { Loaded, Loading } from '../ui/loaded';

type Team = ReplyOf<'GET /v1/teams/:team'>;

const fieldsOf = ({ settings, lead, agents }: Team) => ({
  ...settings,
  lead,
  members: agents.flatMap(({ name }) => (name === lead ? [] : name)),
});

export function TeamSettings({ team }: { team: Team }) {
  const offer = useOffer(team.name);
  const query = useAgents();
  const isManager = team.name === MANAGER_TEAM;
  if (!offer) return <Loading />;
  return (
    <div className="settings">
      <DefinitionOrigin of={team} what="team" team={team.name} isManager={isManager} />
      <Loaded query={query}>
        {(agents) => (
          <SettingsForm
            of={team}
            reread={() => api.call('GET /v1/teams/:team', { team: team.name })}
            fieldsOf={fieldsOf}
            sections={({ lead = team.lead }) =>
              teamSections(
                offer,
                team.agents.map(({ name }) => name),
                isManager ? undefined : candidatesFor(agents, lead, team),
              )
            }
            save={({ lead, members, ...settings }, options) =>
              api.call(
                'PATCH /v1/teams/:team',
                { team: team.name, body: { lead, members, settings } as TeamChanges },
                options,
              )
            }
          />
        )}
      </Loaded>
    </div>
  );
}
