import { fieldsOfChange, outcomeOfChange, type AuditEntryView } from '@convoke/contracts';
import { ChevronRight, ScrollText } from 'lucide-react';
import { useEffect, useState } from 'react';
import { usePages } from '../api/queries';
import { FilterBar, SearchBox } from '../ui/filter-bar';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { useFilters } from '../ui/use-filters';
import { Changes, titleOf } from './changes';

/** An edit of this few fields is shown without a click. */
const MAX_OPEN_FIELDS = 3;

function Entry({ entry }: { entry: AuditEntryView }) {
  const { at, by, action, subject, changes, detail } = entry;
  const fields = changes.flatMap(fieldsOfChange).map(({ field }) => field);
  const isEdit = changes.length > 0 && changes.every((each) => outcomeOfChange(each) === 'changed');
  const summary =
    typeof detail.asked === 'string' ? detail.asked : (isEdit ? fields : changes.map(titleOf)).join(', ');
  const [open, setOpen] = useState(isEdit && fields.length <= MAX_OPEN_FIELDS);
  return (
    <li>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight aria-hidden />
        <strong>{by}</strong> <code>{action}</code> <span className="subject">{subject}</span>{' '}
        <small className="clip grow">{!open && summary}</small>{' '}
        <time dateTime={at} title={at}>
          {when(at)}
        </time>
      </button>
      {open && <Changes entry={entry} />}
    </li>
  );
}

export function AuditPage() {
  const filters = useFilters({ by: '', action: '', subject: '' });
  const trail = usePages('GET /v1/audit', 'entries', filters.values);
  // A page ends after so many entries have been looked at, though none of them may have fitted.
  const isSearching = trail.data?.length === 0 && trail.hasNextPage && !trail.error;
  useEffect(() => void (isSearching && !trail.isFetching && trail.fetchNextPage()));
  return (
    <Page
      title="Audit trail"
      about="Who decided or changed what, newest first. Of a secret, it says only that it changed."
    >
      <FilterBar filters={filters}>
        <SearchBox filters={filters} name="by" label="Person" />
        <SearchBox filters={filters} name="action" label="Action" />
        <SearchBox filters={filters} name="subject" label="Subject" />
      </FilterBar>
      {isSearching ? (
        <p className="loading">Looking further back…</p>
      ) : (
        <Loaded
          query={trail}
          empty={
            filters.active ? (
              <Empty icon={ScrollText} title="No entry fits these filters">
                Any part of a name will do. An action is written like agent.update or approval.
              </Empty>
            ) : (
              <Empty icon={ScrollText} title="Nothing has been decided or changed yet" />
            )
          }
        >
          {(entries) => (
            <ol className="audit" aria-label="Entries">
              {entries.map((entry) => (
                <Entry key={entry.id} entry={entry} />
              ))}
            </ol>
          )}
        </Loaded>
      )}
    </Page>
  );
}
