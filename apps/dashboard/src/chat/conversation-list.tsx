import { MANAGER_TEAM } from '@convoke/contracts';
import { ListFilter } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { usePages } from '../api/queries';
import { TeamFilter } from '../teams/team-filter';
import { FilterBar, FilterDate, SearchBox } from '../ui/filter-bar';
import { when } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { path } from '../ui/path';
import { searchArgs } from '../ui/search-args';
import { useFilters } from '../ui/use-filters';

export function useConversations() {
  const filters = useFilters({ query: '', team: '', since: '', until: '' });
  return { filters, found: usePages('GET /v1/conversations', 'conversations', searchArgs(filters.values)) };
}

export function ConversationList({ currentId }: { currentId?: string }) {
  const { filters, found } = useConversations();
  const { team, since, until } = filters.values;
  const [opened, setOpened] = useState<boolean>();
  const open = opened ?? Boolean(team || since || until);
  return (
    <div className="conversations">
      <FilterBar filters={filters}>
        <SearchBox filters={filters} name="query" label="Search conversations" placeholder="Search" />
        <button className="icon" aria-label="Filters" aria-expanded={open} onClick={() => setOpened(!open)}>
          <ListFilter />
        </button>
        {open && (
          <>
            <TeamFilter filters={filters} others={[[MANAGER_TEAM, 'Manager and standalone agents']]} />
            <FilterDate filters={filters} name="since" label="From" />
            <FilterDate filters={filters} name="until" label="To" />
          </>
        )}
      </FilterBar>
      <nav aria-label="Conversations" aria-busy={found.isPlaceholderData}>
        <Loaded
          query={found}
          empty={
            <small role="status">
              {filters.active ? 'No conversation matches.' : 'Your conversations will be listed here.'}
            </small>
          }
        >
          {(all) =>
            all.map((each) => (
              <Link
                key={each.id}
                className="entry"
                href={path`/chat/${each.id}` + filters.suffix}
                title={each.title}
                aria-current={each.id === currentId}
              >
                <strong className="clip">{each.title}</strong>
                <small className="clip">{each.team ?? each.agent}</small>
                <small className="clip">{when(each.updated_at)}</small>
              </Link>
            ))
          }
        </Loaded>
      </nav>
    </div>
  );
}
