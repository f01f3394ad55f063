import { taskHasEnded, type RunView, type TaskView } from '@convoke/contracts';
import { plural } from '../ui/format';

/** With more tasks than this, those that one agent got from one node are drawn as one. */
const MAX_SEPARATE_TASKS = 24;

export interface GraphNode {
  id: string;
  agent: string;
  label: string;
  status: string;
  /** Set if the node is one task. */
  task?: TaskView;
  parent?: GraphNode;
  column: number;
  row: number;
}

function groupBy(tasks: TaskView[], keyOf: (task: TaskView) => string): Map<string, TaskView[]> {
  const groups = new Map<string, TaskView[]>();
  for (const task of tasks) {
    const key = keyOf(task);
    if (!groups.get(key)?.push(task)) groups.set(key, [task]);
  }
  return groups;
}

const statusOf = (tasks: TaskView[]) =>
  (
    tasks.find(({ status }) => status === 'in_progress') ??
    tasks.find(({ status }) => !taskHasEnded(status)) ??
    tasks.find(({ status }) => status !== 'completed')
  )?.status ?? 'completed';

/** A tree from left to right: each leaf has a row, and a parent sits level with the middle of its children. */
export function layOut(run: RunView): GraphNode[] {
  const ids = new Set(run.tasks.map(({ id }) => id));
  const under = groupBy(run.tasks, ({ parent }) => (parent && ids.has(parent) ? parent : ''));
  const grouped = run.tasks.length > MAX_SEPARATE_TASKS;
  const nodes: GraphNode[] = [];
  let rows = 0;

  function place(node: GraphNode, own: string[]): void {
    nodes.push(node);
    const first = rows;
    const children = own.flatMap((id) => under.get(id) ?? []);
    for (const tasks of groupBy(children, (task) =>
      grouped ? (task.assigned_to ?? '') : task.id,
    ).values()) {
      const [task] = tasks as [TaskView];
      const done = tasks.filter(({ status }) => status === 'completed').length;
      place(
        {
          id: task.id,
          agent: task.assigned_to ?? 'Unassigned',
          status: statusOf(tasks),
          parent: node,
          column: node.column + 1,
          row: 0,
          ...(tasks.length === 1
            ? { task, label: task.title }
            : { label: `${done} of ${plural(tasks.length, 'task')} done` }),
        },
        tasks.map(({ id }) => id),
      );
    }
    if (rows === first) rows++;
    node.row = (first + rows - 1) / 2;
  }

  place(
    {
      id: '',
      agent: run.agent,
      label: `Asked by ${run.requested_by}`,
      status: run.status,
      column: 0,
      row: 0,
    },
    [''],
  );
  return nodes;
}
