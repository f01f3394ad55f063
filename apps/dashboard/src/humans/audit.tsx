import { ScrollText } from 'lucide-react';
import { usePages } from '../api/queries';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { Table } from '../ui/table';

export const Audit = () => (
  <Loaded
    query={usePages('GET /v1/audit', 'entries')}
    empty={<Empty icon={ScrollText} title="Nothing has been decided or changed yet" />}
  >
    {(entries) => (
      <Table
        rows={entries.map((entry, index) => ({ ...entry, index }))}
        keyOf={({ index }) => String(index)}
        columns={{
          Subject: ({ subject }) => subject,
          Action: ({ action }) => <code>{action}</code>,
          By: ({ by }) => by,
          When: ({ at }) => when(at),
        }}
      />
    )}
  </Loaded>
);
