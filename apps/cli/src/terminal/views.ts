import {
  isAcpStep,
  isPaidReply,
  plural,
  totalCost,
  type EventData,
  type RunEvent,
  type RunView,
  type TaskStatus,
  type Todo,
} from '@convoke/contracts';
import { createLogUpdate } from 'log-update';
import { AgentActivity } from './agent-activity';
import { describeCall, describeReport, describeTodo, lineOf, noticeOf } from './lines';
import { brief, elapsed, paint, say, spend } from './output';

const FRAME_MS = 100;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

export interface View {
  /** `old` events happened before this command began. */
  take(event: RunEvent, old: boolean): void;
  /** Leaves the terminal to `work` for a while. */
  aside<T>(work: () => Promise<T>): Promise<T>;
  close(): void;
}

const plainView = (activity = new AgentActivity()): View => ({
  take(event, old) {
    if (old) return;
    for (const line of [...activity.take(event), lineOf(event)]) if (line) say(line);
  },
  aside: (work) => work(),
  close() {},
});

export const viewFor = (run: RunView): View =>
  process.stderr.isTTY && process.env.TERM !== 'dumb' ? new TreeView(run) : plainView();

type Task = EventData<'task.changed'>['task'];
const MARKS: Partial<Record<TaskStatus, string>> = {
  pending: paint('dim', '○'),
  blocked: paint('yellow', '!'),
  completed: paint('green', '✔'),
  failed: paint('red', '✘'),
  cancelled: paint('dim', '–'),
};

/** A live tree of tasks, each with what it is doing, its tokens and its time. */
class TreeView implements View {
  private readonly draw = createLogUpdate(process.stderr, { showCursor: true });
  private readonly timer = setInterval(() => this.held || this.draw(this.frame()), FRAME_MS);
  private readonly tasks = new Map<string, Task>();
  /** By task; the top agent's are under null. */
  private readonly doing = new Map<string | null, string>();
  private readonly todos = new Map<string | null, Todo[]>();
  private readonly tokens = new Map<string | null, number>();
  private readonly total = { tokens: 0, cost: totalCost([]) };
  private readonly activity = new AgentActivity(false);
  private held: string[] | undefined;
  private closed = false;
  private ending = '•';

  constructor(private readonly run: RunView) {}

  take(event: RunEvent, old: boolean): void {
    const { type, data } = event;
    if (type === 'task.changed') this.tasks.set(data.task.id, data.task);
    if (type === 'run.ended')
      this.ending = MARKS[data.status === 'completed' ? 'completed' : 'failed'] as string;
    if (type === 'todos.updated') this.todos.set(data.task, data.todos);
    if (type === 'proxy.called' || (type === 'model.called' && !isAcpStep(event)))
      this.doing.set(data.task, 'thinking');
    if (type === 'acp.progress') this.doing.set(data.task, data.text);
    if (type === 'acp.tool') this.doing.set(data.task, describeReport(data));
    if (type === 'model.failed' || type === 'proxy.failed')
      this.doing.set(data.task, `waiting: ${data.reason}`);
    if (type === 'tool.started')
      this.doing.set(
        data.task,
        data.tool === 'delegate' ? 'waiting for its tasks' : describeCall(data.tool, data.arguments),
      );
    if (isPaidReply(event)) {
      const { task, usage, cost_usd } = event.data;
      const used = usage.input_tokens + usage.output_tokens;
      // An outside agent may have begun a call before its model's reply is logged.
      if (type !== 'proxy.replied' || this.doing.get(task) === 'thinking') this.doing.delete(task);
      this.tokens.set(task, (this.tokens.get(task) ?? 0) + used);
      this.total.tokens += used;
      this.total.cost = totalCost([this.total.cost, { cost_usd }]);
    }
    for (const notice of old ? [] : [...this.activity.take(event), noticeOf(event)]) {
      if (notice && this.held) this.held.push(notice);
      else if (notice) this.above(notice);
    }
  }

  async aside<T>(work: () => Promise<T>): Promise<T> {
    const held: string[] = (this.held = []);
    this.draw.clear();
    try {
      return await work();
    } finally {
      this.held = undefined;
      for (const notice of held) this.above(notice);
    }
  }

  close(): void {
    clearInterval(this.timer);
    this.closed = true;
    this.draw(this.frame());
    this.draw.done();
  }

  private above(notice: string): void {
    this.draw.clear();
    say(notice);
  }

  private frame(): string {
    const { columns, rows } = process.stderr;
    const width = columns || 80;
    const spinner = this.closed
      ? this.ending
      : paint('cyan', SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length] as string);
    const line = (lead: string, mark: string, name: string, text: string, figures: string) => {
      const room = Math.max(10, width - lead.length - name.length - figures.length - 8);
      return `${paint('dim', lead)}${mark} ${paint('bold', name)}  ${brief(text, room)}  ${paint('dim', figures)}`;
    };
    // One line for an agent's list: how far it is, and what it is at.
    const progress = (task: string | null, indent: string): string[] => {
      const todos = this.todos.get(task) ?? [];
      const open = todos.filter(({ status }) => status !== 'done');
      const current = open.find(({ status }) => status === 'in_progress') ?? open[0];
      if (!current) return [];
      const text = `${todos.length - open.length}/${todos.length} ${describeTodo(current)}`;
      return [paint('dim', `${indent}  ${brief(text, Math.max(10, width - indent.length - 4))}`)];
    };
    const children = new Map<string | null, Task[]>();
    for (const task of this.tasks.values())
      children
        .set(task.parent, children.get(task.parent) ?? [])
        .get(task.parent)
        ?.push(task);
    const under = (parent: string | null, indent: string): string[] =>
      (children.get(parent) ?? []).flatMap((task, index, siblings) => {
        const last = index === siblings.length - 1;
        const mark = MARKS[task.status];
        const time = task.acknowledged_at
          ? `, ${elapsed((Date.parse(task.ended_at ?? '') || Date.now()) - Date.parse(task.acknowledged_at))}`
          : '';
        const detail =
          task.status === 'in_review' ? 'in review' : mark ? task.reason : this.doing.get(task.id);
        const text = detail ? `${brief(task.title, 32)} › ${detail}` : task.title;
        const own = line(
          indent + (last ? '└ ' : '├ '),
          mark ?? spinner,
          brief(task.assigned_to ?? 'unassigned', 24),
          text,
          plural(this.tokens.get(task.id) ?? 0, 'token') + time,
        );
        const inner = indent + (last ? '  ' : '│ ');
        return [own, ...(mark ? [] : progress(task.id, inner)), ...under(task.id, inner)];
      });

    const figures = `${spend(this.total.tokens, this.total.cost)}, ${elapsed(Date.now() - Date.parse(this.run.created_at))}`;
    const top = line(
      '',
      spinner,
      brief(this.run.agent, 24),
      (!this.closed && this.doing.get(null)) || this.run.task,
      figures,
    );
    const all = [...(this.closed ? [] : progress(null, '')), ...under(null, '')];
    const room = Math.max(5, (rows || 24) - 3);
    // What has completed is the first to give way on a small screen.
    const shown =
      all.length <= room
        ? all
        : all.filter((each) => !each.includes(MARKS.completed as string)).slice(0, room - 1);
    return [
      top,
      ...shown,
      ...(shown.length < all.length ? [paint('dim', `  and ${all.length - shown.length} more lines`)] : []),
    ].join('\n');
  }
}
