import { queryOptions, useQuery } from '@tanstack/react-query';
import { useEffect } from 'react';
import { Redirect, Route, Switch } from 'wouter';
import { queries } from '../api/queries';
import { useCan, useSystem } from '../api/resources';
import { ApprovalsPage } from '../approvals/approvals-page';
import { BoardPage } from '../board/board-page';
import { ChatPage } from '../chat/chat-page';
import { HealthPage } from '../health/health-page';
import { InboxPage } from '../inbox/inbox-page';
import { RunPage } from '../runs/run-page';
import { RunsPage } from '../runs/runs-page';
import { Loaded } from '../ui/loaded';
import { decoded } from '../ui/path';

function Home() {
  const [admin, operator] = [useCan('admin'), useCan('operator')];
  return (
    <Loaded query={useSystem()}>
      {({ model }) => <Redirect replace to={admin && !model ? '/welcome' : operator ? '/chat' : '/runs'} />}
    </Loaded>
  );
}

const PRELOAD_AFTER_MS = 3000;

const otherPages = queryOptions({
  queryKey: ['other pages'],
  queryFn: () => import('./set-up-routes'),
  structuralSharing: false,
  staleTime: Infinity,
  gcTime: Infinity,
});

function OtherPages() {
  const pages = useQuery(otherPages);
  return <Loaded query={pages}>{({ SetUpRoutes }) => <SetUpRoutes />}</Loaded>;
}

/** The pages of daily work. The others load later, so that these do not wait for them. */
export function Routes() {
  useEffect(() => {
    // They are then there through an outage or an upgrade of the gateway.
    const timer = setTimeout(() => void queries.prefetchQuery(otherPages), PRELOAD_AFTER_MS);
    return () => clearTimeout(timer);
  }, []);
  return (
    <Switch>
      <Route path="/" component={Home} />
      <Route path="/inbox" component={InboxPage} />
      <Route path="/chat/:id?">{({ id }) => <ChatPage id={id && decoded(id)} />}</Route>
      <Route path="/board" component={BoardPage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id/:tab?">{({ id, tab }) => <RunPage key={id} id={id} tab={tab} />}</Route>
      <Route path="/approvals/:tab?">{({ tab }) => <ApprovalsPage tab={tab} />}</Route>
      <Route path="/health" component={HealthPage} />
      <Route component={OtherPages} />
    </Switch>
  );
}
