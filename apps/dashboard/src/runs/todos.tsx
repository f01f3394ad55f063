import type { RunEvent, RunView } from '@convoke/contracts';
import { Card } from '../ui/page';
import { Status } from '../ui/status';

/** A run can have thousands of tasks. */
const MAX_LISTS = 12;

/** The lists that agents have changed most lately, each as it stands now. */
export function Todos({ run, events }: { run: RunView; events: RunEvent[] }) {
  const updates = events.flatMap(({ type, data }) => (type === 'todos.updated' ? [data] : []));
  const latest = new Map(updates.map((update) => [update.actor, update]));
  const shown = new Set(updates.filter((each) => latest.get(each.actor) === each).slice(-MAX_LISTS));
  const lists = [...latest.values()].filter((list) => shown.has(list) && list.todos.length > 0);
  if (lists.length === 0) return null;
  return (
    <Card title="Todo lists">
      {lists.map(({ actor, agent, task, todos }) => (
        <div key={actor} className="todos">
          <p className="eyebrow">
            {[agent, run.tasks.find(({ id }) => id === task)?.title].filter(Boolean).join(': ')}
          </p>
          <ul>
            {todos.map(({ text, status }, index) => (
              <li key={index}>
                <Status of={status} />
                <span>{text}</span>
              </li>
            ))}
          </ul>
        </div>
      ))}
    </Card>
  );
}
