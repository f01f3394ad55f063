import type { RunEvent } from '@convoke/contracts';

export interface CheckAttempt {
  id: string;
  at: string;
  /** A task's, the agent's own and the repository's run as one. */
  commands: string[];
  status: 'running' | 'passed' | 'failed' | 'stopped';
  output: string;
}

/** The checks of one task's result, or with no task of the run's final files. The latest comes first. */
export interface CheckedWork {
  task: string | null;
  agent: string;
  attempts: [CheckAttempt, ...CheckAttempt[]];
}

/** How the runtime joins several checks into one command. */
const PART = /\(eval '((?:[^']|'\\'')*)'\)/g;

function commandsIn(command: string): string[] {
  const parts = [...command.matchAll(PART)];
  const isJoined = parts.length > 1 && parts.map(([whole]) => whole).join(' && ') === command;
  return isJoined ? parts.map(([, part = '']) => part.replaceAll(`'\\''`, `'`)) : [command];
}

/** The checks that the runtime ran, with those of the final files first. */
export function checksIn(events: RunEvent[]): CheckedWork[] {
  const works = new Map<string | null, CheckedWork>();
  const open = new Map<string, { attempt: CheckAttempt; command: string }>();
  const stop = (actor: string) => {
    const { attempt } = open.get(actor) ?? {};
    if (attempt) attempt.status = 'stopped';
    open.delete(actor);
  };
  for (const { id, at, type, data } of events) {
    if (type === 'run.ended') for (const actor of open.keys()) stop(actor);
    if (type === 'tool.started' && data.tool === 'check') {
      const { actor, task, agent } = data;
      const command = String(data.arguments.command);
      const attempt: CheckAttempt = { id, at, commands: commandsIn(command), status: 'running', output: '' };
      stop(actor);
      open.set(actor, { attempt, command });
      works.set(task, { task, agent, attempts: [attempt, ...(works.get(task)?.attempts ?? [])] });
    }
    if (type === 'tool.finished' && data.tool === 'check') {
      const { attempt, command } = open.get(data.actor) ?? {};
      if (!attempt) continue;
      open.delete(data.actor);
      attempt.status = data.outcome === 'ok' ? 'passed' : data.outcome === 'failed' ? 'failed' : 'stopped';
      attempt.output = data.output.replace(`The check \`${command}\` ${attempt.status}.\n`, '');
    }
  }
  return [...works.values()].sort((a, b) => Number(a.task !== null) - Number(b.task !== null));
}
