import { describeCost } from '@convoke/contracts';
import { Activity, SearchX } from 'lucide-react';
import { Link } from 'wouter';
import { usePages } from '../api/queries';
import { count, firstLine, tokensOf, when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { path } from '../ui/path';
import { searchArgs } from '../ui/search-args';
import { Table } from '../ui/table';
import { Excerpt } from './excerpt';
import { NewRun } from './new-run';
import { RunFilters, useRunFilters } from './run-filters';
import { RunStatus } from './waiting-status';

export function RunsPage() {
  const filters = useRunFilters();
  const { query, status, requested_by } = filters.values;
  const runs = usePages('GET /v1/runs', 'runs', {
    limit: 30,
    ...searchArgs(filters.values),
    status: status || null,
    requested_by: requested_by || null,
  });
  return (
    <Page
      title="Runs"
      about="Every request, from chat, a channel, a schedule or the API."
      actions={<NewRun />}
    >
      <RunFilters filters={filters} askers={runs.data?.map((run) => run.requested_by) ?? []} />
      <div className="results" aria-busy={runs.isPlaceholderData}>
        <Loaded
          query={runs}
          empty={
            filters.active ? (
              <Empty icon={SearchX} title="No run matches">
                Search looks in requests and answers for all of your words. Try fewer, or clear the filters.
              </Empty>
            ) : (
              <Empty icon={Activity} title="No runs yet">
                Each message in Chat starts one.
              </Empty>
            )
          }
        >
          {(rows) => (
            <Table
              rows={rows}
              keyOf={({ id }) => id}
              columns={{
                Request: (run) => (
                  <>
                    <Link className="name clamp" href={path`/runs/${run.id}`}>
                      {firstLine(run.task)}
                    </Link>
                    <Excerpt run={run} query={query} />
                    <small>
                      {run.requested_by} asked {run.team ?? run.agent}
                    </small>
                  </>
                ),
                Status: (run) => <RunStatus run={run} />,
                Tasks: ({ tasks }) => tasks.length,
                Tokens: ({ usage }) => count(tokensOf(usage)),
                Cost: ({ usage }) => describeCost(usage),
                Started: ({ created_at }) => when(created_at),
              }}
            />
          )}
        </Loaded>
      </div>
    </Page>
  );
}
