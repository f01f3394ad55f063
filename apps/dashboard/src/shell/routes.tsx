import { Compass } from 'lucide-react';
import { Redirect, Route, Switch } from 'wouter';
import { useCan, useSystem } from '../api/resources';
import { AgentPage } from '../agents/agent-page';
import { AgentsPage } from '../agents/agents-page';
import { ApprovalsPage } from '../approvals/approvals-page';
import { AuditPage } from '../audit/audit-page';
import { BoardPage } from '../board/board-page';
import { ChannelsPage } from '../channels/channels-page';
import { ChatPage } from '../chat/chat-page';
import { HealthPage } from '../health/health-page';
import { HumansPage } from '../humans/humans-page';
import { OwnSessionsPage } from '../humans/own-sessions-page';
import { InboxPage } from '../inbox/inbox-page';
import { McpServersPage } from '../mcp/mcp-servers-page';
import { WelcomePage } from '../model/welcome-page';
import { ProvidersPage } from '../providers/providers-page';
import { RunPage } from '../runs/run-page';
import { RunsPage } from '../runs/runs-page';
import { SchedulesPage } from '../schedules/schedules-page';
import { SkillPage } from '../skills/skill-page';
import { SkillsPage } from '../skills/skills-page';
import { SpendPage } from '../spend/spend-page';
import { TeamPage } from '../teams/team-page';
import { TeamsPage } from '../teams/teams-page';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';

function Home() {
  const [admin, operator] = [useCan('admin'), useCan('operator')];
  return (
    <Loaded query={useSystem()}>
      {({ model }) => <Redirect replace to={admin && !model ? '/welcome' : operator ? '/chat' : '/runs'} />}
    </Loaded>
  );
}

/** The router decodes all of a path but the characters that have a meaning in one. */
const decoded = (part: string) => part.replace(/%(2[346BCF]|3[ABDF]|40)/gi, decodeURIComponent);

export function Routes() {
  const admin = useCan('admin');
  return (
    <Switch>
      <Route path="/" component={Home} />
      <Route path="/inbox" component={InboxPage} />
      <Route path="/chat/:id?">{({ id }) => <ChatPage id={id && decoded(id)} />}</Route>
      <Route path="/board" component={BoardPage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id/:tab?">{({ id, tab }) => <RunPage key={id} id={id} tab={tab} />}</Route>
      <Route path="/approvals/:tab?">{({ tab }) => <ApprovalsPage tab={tab} />}</Route>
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
      <Route path="/health" component={HealthPage} />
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
