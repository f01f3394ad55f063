import { budgetTokens, describeCost, hasEnded, type RunEvent, type RunView } from '@convoke/contracts';
import { Link } from 'wouter';
import { useOne } from '../api/queries';
import { ApprovalsOfRun } from '../approvals/approval-card';
import { count, duration, firstLine, tokensOf, when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Card, Page, Tabs } from '../ui/page';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Markdown } from '../ui/text';
import { Activity } from './activity';
import { Controls, Steer } from './controls';
import { Costs } from './costs';
import { Files } from '../review/files';
import { ReviewTab } from '../review/review-tab';
import { Graph } from './graph';
import { NextStep } from './next-step';
import { Timeline } from './timeline';
import { Transcripts } from './transcripts';
import { useRunLog } from './use-run-log';
import { RunStatus } from './waiting-status';

function Overview({ run, events }: { run: RunView; events: RunEvent[] }) {
  return (
    <>
      {run.answer && (
        <Card title="Answer">
          <Markdown text={run.answer} />
        </Card>
      )}
      <Activity run={run} events={events} />
      <div className="two-thirds">
        <Card title="Delegation">
          <Graph run={run} />
        </Card>
        <div className="costs">
          <Costs events={events} />
        </div>
      </div>
      <Timeline events={events} live={!hasEnded(run.status)} />
    </>
  );
}

function describeTokens({ usage, budget }: RunView): string {
  const [used, counted] = [count(tokensOf(usage)), count(budgetTokens(usage))];
  if (!budget.max_tokens) return `${used} tokens`;
  const limit = count(budget.max_tokens);
  return used === counted
    ? `${used} of ${limit} tokens`
    : `${used} tokens, counted as ${counted} of ${limit}`;
}

const Summary = ({ run }: { run: RunView }) => (
  <div className="summary">
    <RunStatus run={run} />
    <span>{run.team ?? run.agent}</span>
    <span>{when(run.created_at)}</span>
    {run.ended_at && <span>took {duration(Date.parse(run.ended_at) - Date.parse(run.created_at))}</span>}
    <span>{describeTokens(run)}</span>
    {tokensOf(run.usage) > 0 && (
      <span>
        {run.usage.cost_usd === null && 'Cost '}
        {describeCost(run.usage)}
      </span>
    )}
    {run.branch && <code>{run.branch}</code>}
    <Link href={path`/chat/${run.conversation_id}`}>Conversation</Link>
    {run.scripted && <Status of="scripted" label="Scripted model" />}
  </div>
);

export function RunPage({ id, tab }: { id: string; tab?: string }) {
  const query = useOne('GET /v1/runs/:run', { run: id });
  const events = useRunLog(id, tab !== 'review');
  const { data } = query;
  return (
    <Page
      title={data ? firstLine(data.task) : 'Run'}
      back={['/runs', 'Runs']}
      about={data && <Summary run={data} />}
      actions={
        data && (
          <>
            <Steer run={data} />
            <Controls run={data} />
          </>
        )
      }
    >
      <Loaded query={query}>
        {(run) => (
          <>
            <NextStep run={run} />
            <ApprovalsOfRun run={id} />
            <Tabs
              base={path`/runs/${id}`}
              current={tab}
              tabs={[
                ['', 'Overview'],
                ['review', 'Review'],
                ['transcripts', 'Transcripts'],
                ['files', 'Files'],
              ]}
            />
            {tab === 'review' ? (
              <ReviewTab run={run} />
            ) : tab === 'files' ? (
              <Files run={id} />
            ) : tab === 'transcripts' ? (
              <Transcripts run={run} />
            ) : (
              <Overview run={run} events={events} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
