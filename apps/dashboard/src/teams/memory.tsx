import { MANAGER_TEAM, type ConversationView, type TeamView } from '@convoke/contracts';
import { Brain } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { useOne, usePages } from '../api/queries';
import { Input, Select, type Option } from '../ui/form';
import { firstLine, when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { path } from '../ui/path';
import { Table } from '../ui/table';
import { useFilters } from '../ui/use-filters';
import { EntryActions, Remembered, type MemoryAddress } from './memory-entry';

const useConversations = (team: string) =>
  usePages('GET /v1/conversations', 'conversations', { team, all: true, limit: 200 });

const optionOf = ({ id, requested_by, title }: ConversationView, through = ''): Option => [
  id,
  `${firstLine(title).slice(0, 70)} (${requested_by}${through})`,
];

const EMPTY = {
  off: ['This team keeps no memory', 'An administrator can turn it on in its settings.'],
  none: [
    'Nothing is remembered yet',
    "Each run leaves an entry here, and so does each of the agents' notes.",
  ],
  unmatched: ['Nothing matches', 'Try other words.'],
} as const;

export function Memory({ team }: { team: TeamView }) {
  const { values, set } = useFilters({ conversation: '', query: '' });
  const [own, managers] = [useConversations(team.name), useConversations(MANAGER_TEAM)];
  // A team also remembers its part in a conversation with the Manager.
  const options = [
    ...(own.data ?? []).map((each) => optionOf(each)),
    ...(team.name === MANAGER_TEAM ? [] : (managers.data ?? [])).map((each) =>
      optionOf(each, ', through the Manager'),
    ),
  ];
  // It stays while it is being read, though a newer conversation begins.
  const [latest, setLatest] = useState<string>();
  if (!latest && options[0] && !own.isPending) setLatest(options[0][0]);
  const chosen = values.conversation || latest;
  // A team that shares one memory ignores the conversation, and one that does not insists on having one.
  const memory: MemoryAddress = {
    team: team.name,
    ...(chosen ? { conversation_id: chosen } : { conversation: 'none' }),
  };
  const query = useOne('GET /v1/teams/:team/memory', memory, {
    enabled: !own.isPending && !managers.isPending,
  });
  const { scope, entries = [] } = query.data ?? {};
  const wanted = values.query.trim().toLowerCase();
  const shown = entries
    .filter(({ task, outcome }) => `${task} ${outcome}`.toLowerCase().includes(wanted))
    .reverse();
  const [title, advice] = EMPTY[!scope ? 'off' : entries.length > 0 ? 'unmatched' : 'none'];
  return (
    <>
      {scope !== null && (chosen || entries.length > 0) && (
        <div className="pair">
          <Input
            label="Search memory"
            type="search"
            value={values.query}
            onChange={({ target }) => set({ query: target.value }, { replace: true })}
            hint={scope === 'team' && 'All who use this team share one memory.'}
          />
          {scope !== 'team' && (
            <Select
              label="Conversation"
              value={chosen}
              onChange={({ target }) => set({ conversation: target.value })}
              options={options}
              hint="Each conversation has a memory of its own."
            />
          )}
        </div>
      )}
      {scope === 'conversation' && own.hasNextPage && (
        <button className="more" onClick={() => void own.fetchNextPage()}>
          List older conversations
        </button>
      )}
      <Loaded
        query={{ data: query.data && shown, error: query.error, refetch: query.refetch }}
        empty={
          <Empty icon={Brain} title={title}>
            {advice}
          </Empty>
        }
      >
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ id }) => id}
            columns={{
              Remembered: (entry) => <Remembered {...entry} />,
              From: ({ noted_by, run_id, conversation, at }) => (
                <>
                  <span className="name">{noted_by ? `A note by ${noted_by}` : 'A run'}</span>
                  {/* Someone else's note comes without its conversation, and its run is closed to the reader. */}
                  <small>
                    {conversation ? <Link href={path`/runs/${run_id}`}>{when(at)}</Link> : when(at)}
                  </small>
                </>
              ),
              Actions: (entry) => entry.editable && <EntryActions of={entry} memory={memory} />,
            }}
          />
        )}
      </Loaded>
    </>
  );
}
