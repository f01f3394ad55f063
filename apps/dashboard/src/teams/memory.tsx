import type { TeamView } from '@convoke/contracts';
import { Brain } from 'lucide-react';
import { useState } from 'react';
import { api } from '../api/gateway';
import { useAll, usePages } from '../api/queries';
import { useCan } from '../api/resources';
import { Delete } from '../ui/actions';
import { Select } from '../ui/form';
import { firstLine, when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Table } from '../ui/table';

export function Memory({ team }: { team: TeamView }) {
  const operator = useCan('operator');
  const own = usePages('GET /v1/conversations', 'conversations', { team: team.name, limit: 200 }).data ?? [];
  const [chosen, choose] = useState<string>();
  // A team that shares one memory ignores the name, and one that does not insists on having one.
  const conversation = chosen ?? own[0]?.name ?? 'none';
  const memory = { team: team.name, conversation };
  return (
    <>
      {own.length > 1 && (
        <div className="narrow">
          <Select
            label="As seen from the conversation"
            value={conversation}
            onChange={({ target }) => choose(target.value)}
            options={own.map(({ name, latest_task }) => [name, firstLine(latest_task).slice(0, 80)])}
          />
        </div>
      )}
      <Loaded
        query={useAll('GET /v1/teams/:team/memory', 'entries', memory)}
        empty={
          <Empty icon={Brain} title="Nothing is remembered">
            A team with <code>memory</code> in its definition keeps a note of each run.
          </Empty>
        }
      >
        {(entries) => (
          <Table
            rows={entries.toReversed()}
            keyOf={({ run_id, noted_by, outcome }) => (noted_by ? `${run_id} ${outcome}` : run_id)}
            columns={{
              Asked: ({ task }) => task,
              Outcome: ({ outcome }) => outcome,
              When: ({ at }) => when(at),
              Actions: ({ run_id }) =>
                operator && (
                  <Delete
                    what="this memory"
                    remove={() =>
                      api.call('DELETE /v1/teams/:team/memory/:entry', { ...memory, entry: run_id })
                    }
                  >
                    The team will no longer recall this run, or the notes made in it.
                  </Delete>
                ),
            }}
          />
        )}
      </Loaded>
    </>
  );
}
