import type { EventData, RunEvent } from '@convoke/contracts';

export interface CommandRun {
  /** The id of its event. A model can use a call's id twice. */
  id: string;
  callId: string;
  command: string;
  inBackground: boolean;
  status: string;
  output: string;
}

/** What one agent has on its list and has run, in one task. */
export interface AgentWork {
  actor: string;
  agent: string;
  task: string | null;
  todos: EventData<'todos.updated'>['todos'];
  commands: CommandRun[];
  /** Where its latest event stands in the log. */
  changedAt: number;
}

/** In the order in which the agents first did something. */
export function workIn(events: RunEvent[]): AgentWork[] {
  const all = new Map<string, AgentWork>();
  const interrupt = ({ commands }: AgentWork, status: string) => {
    for (const each of commands) if (each.status === 'running') each.status = status;
  };
  events.forEach(({ id, type, data }, index) => {
    if (type === 'run.ended') for (const work of all.values()) interrupt(work, 'cancelled');
    const isCommand = (type === 'tool.started' || type === 'tool.finished') && data.tool === 'run_command';
    if (type !== 'todos.updated' && !isCommand) return;
    const { actor, agent, task } = data;
    const work = all.get(actor) ?? { actor, agent, task, todos: [], commands: [], changedAt: index };
    all.set(actor, work);
    work.changedAt = index;
    if (type === 'todos.updated') work.todos = data.todos;
    else if (type === 'tool.started') {
      // An agent runs one command at a time, so an earlier one was lost in a crash.
      interrupt(work, 'unknown');
      const { command, background } = data.arguments;
      work.commands.push({
        id,
        callId: data.call_id,
        command: String(command),
        inBackground: background === true,
        status: 'running',
        output: '',
      });
    } else {
      const last = work.commands.at(-1);
      if (last?.callId === data.call_id) Object.assign(last, { status: data.outcome, output: data.output });
    }
  });
  return [...all.values()];
}
