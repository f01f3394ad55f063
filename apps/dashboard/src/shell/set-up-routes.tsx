import { Compass } from 'lucide-react';
import { Route, Switch } from 'wouter';
import { useCan } from '../api/resources';
import { AgentPage } from '../agents/agent-page';
import { AgentsPage } from '../agents/agents-page';
import { AuditPage } from '../audit/audit-page';
import { ChannelsPage } from '../channels/channels-page';
import { HumansPage } from '../humans/humans-page';
import { OwnSessionsPage } from '../humans/own-sessions-page';
import { McpServersPage } from '../mcp/mcp-servers-page';
import { WelcomePage } from '../model/welcome-page';
import { ProvidersPage } from '../providers/providers-page';
import { SchedulesPage } from '../schedules/schedules-page';
import { SkillPage } from '../skills/skill-page';
import { SkillsPage } from '../skills/skills-page';
import { SpendPage } from '../spend/spend-page';
import { TeamPage } from '../teams/team-page';
import { TeamsPage } from '../teams/teams-page';
import { Empty, Page } from '../ui/page';
import { decoded } from '../ui/path';

export function SetUpRoutes() {
  const admin = useCan('admin');
  return (
    <Switch>
      <Route path="/agents" component={AgentsPage} />
      <Route path="/agents/:id/:tab?">
        {({ id, tab }) => <AgentPage key={id} id={decoded(id)} tab={tab} />}
      </Route>
      <Route path="/teams" component={TeamsPage} />
      <Route path="/teams/:id/:tab?">
        {({ id, tab }) => <TeamPage key={id} id={decoded(id)} tab={tab} />}
      </Route>
      <Route path="/skills" component={SkillsPage} />
      <Route path="/skills/:name">{({ name }) => <SkillPage key={name} name={name} />}</Route>
      <Route path="/schedules" component={SchedulesPage} />
      <Route path="/spend" component={SpendPage} />
      {admin && <Route path="/welcome" component={WelcomePage} />}
      {admin && <Route path="/channels" component={ChannelsPage} />}
      {admin && <Route path="/providers" component={ProvidersPage} />}
      {admin && <Route path="/mcp-servers" component={McpServersPage} />}
      {admin && <Route path="/audit" component={AuditPage} />}
      {admin && <Route path="/humans/:tab?">{({ tab }) => <HumansPage tab={tab} />}</Route>}
      <Route path="/sessions" component={OwnSessionsPage} />
      <Route>
        <Page title="Not found">
          <Empty icon={Compass} title="There is no such page">
            The address is wrong, or the page is for administrators.
          </Empty>
        </Page>
      </Route>
    </Switch>
  );
}
