import { MANAGER_TEAM, type BoardTask, type TaskStatus } from '@convoke/contracts';
import { Kanban } from 'lucide-react';
import { useMemo, useState } from 'react';
import { useCan } from '../api/resources';
import { useInbox } from '../inbox/use-inbox';
import { TaskStatus as TaskStatusOf } from '../runs/waiting-status';
import { SearchBox } from '../ui/filter-bar';
import { Loaded } from '../ui/loaded';
import { Empty } from '../ui/page';
import { useFilters } from '../ui/use-filters';
import { VirtualList } from '../ui/virtual-list';
import { BulkActions } from './bulk-actions';
import { TaskDialog } from './task-dialog';
import { keyOfTask, useBoard } from './use-board';

const CARD_PX = 92;
const COLUMNS = ['To-Do', 'In-Progress', 'Done'] as const;
const COLUMN_OF: Record<TaskStatus, (typeof COLUMNS)[number]> = {
  pending: 'To-Do',
  assigned: 'To-Do',
  blocked: 'To-Do',
  in_progress: 'In-Progress',
  in_review: 'In-Progress',
  completed: 'Done',
  failed: 'Done',
  cancelled: 'Done',
};

const timeOf = ({ ended_at, created_at }: BoardTask) => ended_at ?? created_at;
const latestFirst = (a: BoardTask, b: BoardTask) =>
  timeOf(a) > timeOf(b) ? -1 : timeOf(a) < timeOf(b) ? 1 : 0;

/** One team's tasks, or without `team` everyone's. */
export function Board({ team }: { team?: string }) {
  const board = useBoard(team);
  const operator = useCan('operator');
  const filters = useFilters({ query: '' });
  const filter = filters.values.query;
  // The inbox is loaded anyway, and has the runs that wait. Asking for each card's run would slow a busy board.
  const waiting = new Map(
    useInbox().data?.items.flatMap((item) =>
      item.kind === 'waiting' ? [[item.run.id, item.run] as const] : [],
    ),
  );
  const [selected, select] = useState(new Set<string>());
  const [opened, open] = useState<BoardTask>();

  const shown = useMemo(() => {
    const sought = filter.trim().toLowerCase();
    return (board.data ?? [])
      .filter(
        ({ title, assigned_to }) => !sought || `${title} ${assigned_to ?? ''}`.toLowerCase().includes(sought),
      )
      .sort(latestFirst);
  }, [board.data, filter]);
  const isSelected = (task: BoardTask) => selected.has(keyOfTask(task));
  const chosen = selected.size > 0 ? shown.filter(isSelected) : [];

  function mark(tasks: BoardTask[], on: boolean): void {
    const next = new Set(selected);
    for (const task of tasks) next[on ? 'add' : 'delete'](keyOfTask(task));
    select(next);
  }
  const checkbox = (label: string, tasks: BoardTask[]) =>
    operator && (
      <input
        type="checkbox"
        aria-label={label}
        disabled={tasks.length === 0}
        checked={tasks.length > 0 && tasks.every(isSelected)}
        onChange={({ target }) => mark(tasks, target.checked)}
      />
    );

  const card = (task: BoardTask) => (
    <div className={isSelected(task) ? 'task selected' : 'task'}>
      {checkbox(`Select ${task.title}`, [task])}
      <button className="bare grow" onClick={() => open(task)}>
        <span className="task-title">{task.title}</span>
        <span className="task-foot">
          <small className="clip">
            {task.assigned_to ?? 'Unassigned'}
            {!team && task.team !== MANAGER_TEAM && ` · ${task.team}`}
          </small>
          <TaskStatusOf run={waiting.get(task.run_id) ?? { id: task.run_id }} task={task} />
        </span>
      </button>
    </div>
  );

  return (
    <Loaded
      query={board}
      empty={
        <Empty icon={Kanban} title="No tasks yet">
          When a lead delegates, its tasks appear here and move as the work goes on. Ask a team for something
          in Chat.
        </Empty>
      }
    >
      {() => (
        <>
          <div className="toolbar">
            <SearchBox
              filters={filters}
              name="query"
              label="Filter tasks"
              placeholder="Filter by title or agent"
            />
            {chosen.length > 0 && <BulkActions tasks={chosen} select={select} />}
          </div>
          <div className="board">
            {COLUMNS.map((column) => {
              const tasks = shown.filter(({ status }) => COLUMN_OF[status] === column);
              return (
                <section key={column} className="column" aria-label={column}>
                  <div className="column-head">
                    {checkbox(`Select all in ${column}`, tasks)}
                    <h2>{column}</h2>
                    <span className="muted">{tasks.length.toLocaleString('en')}</span>
                  </div>
                  <VirtualList label={`${column} tasks`} items={tasks} rowPx={CARD_PX} keyOf={keyOfTask}>
                    {card}
                  </VirtualList>
                </section>
              );
            })}
          </div>
          {opened && <TaskDialog task={opened} close={() => open(undefined)} />}
        </>
      )}
    </Loaded>
  );
}
