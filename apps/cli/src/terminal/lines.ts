import {
  changedFilesIn,
  listOf,
  spelledOut,
  type EventData,
  type RunEvent,
  type Todo,
} from '@convoke/contracts';
import { quotedLines } from './failures';
import { brief, elapsed } from './output';

const TODO_MARKS: Record<Todo['status'], string> = { pending: '[ ]', in_progress: '[>]', done: '[x]' };

const SCRIPTED =
  'Scripted run: its replies come from a script, not from a model. It shows the runtime at work, not what a model would answer.';

/** `run_command npm test` */
export function describeCall(tool: string, args: Record<string, unknown>): string {
  const files = changedFilesIn({ tool, arguments: args });
  const subject = [
    files && listOf(files, 3),
    args.command,
    args.query,
    args.path,
    args.agent,
    args.title,
    args.url,
    args.target_id,
    args.task_id,
    args.name,
  ].find((each) => typeof each === 'string');
  return brief(`${tool} ${subject ?? ''}`, 80);
}

/** An outside agent's own word for what it does, such as `read src/sum.js`. */
export function describeReport({ kind, title, status, output }: EventData<'acp.tool'>): string {
  const named = kind === 'other' || title.toLowerCase().startsWith(kind) ? title : `${kind} ${title}`;
  const call = brief(named, 80);
  return status === 'failed' ? `${call} failed${output ? `: ${brief(output, 200)}` : ''}` : call;
}

function describeSetupEnd({ command, passed, seconds, output }: EventData<'setup.finished'>): string {
  const time = elapsed(seconds * 1000);
  if (passed) return `Setup finished in ${time}.`;
  const last = output.trimEnd();
  return [
    `! Setup failed after ${time}: ${brief(command, 300)}`,
    ...(last ? [quotedLines(last)] : []),
    "  To run another command, use --setup CMD, or the team file's `setup`.",
  ].join('\n');
}

export const describeTodo = ({ status, text }: Todo): string => `${TODO_MARKS[status]} ${brief(text, 200)}`;

/** What a human should read even when the rest is only a status display. */
export function noticeOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case 'run.started':
      return event.data.scripted ? SCRIPTED : undefined;
    case 'run.notice':
      return `! ${spelledOut(event.data.text)}`;
    case 'agent.said':
      return `${brief(event.data.agent)}: ${spelledOut(event.data.text)}`;
    case 'approval.reminded':
      return `! ${event.data.id} is still waiting for a decision.`;
    case 'model.failed':
      return event.data.again ? undefined : `! ${brief(event.data.agent)}: ${spelledOut(event.data.reason)}`;
    case 'acp.progress':
      return `${brief(event.data.agent)}: ${brief(event.data.text, 300)}`;
    case 'setup.started':
      return `Setup: ${brief(event.data.command, 300)}`;
    case 'setup.output':
      return quotedLines(event.data.text);
    case 'setup.finished':
      return describeSetupEnd(event.data);
    default:
      return undefined;
  }
}

/** One line for each thing that happens, where there is no terminal to draw on. */
export function lineOf(event: RunEvent): string | undefined {
  switch (event.type) {
    case 'task.changed': {
      const { id, assigned_to, status, title, reason } = event.data.task;
      return status === 'assigned'
        ? undefined
        : brief(
            `${id} ${status} (${assigned_to ?? 'unassigned'}): ${brief(title, 60)}${reason ? `; ${reason}` : ''}`,
            300,
          );
    }
    case 'todos.updated':
      return event.data.todos.length === 0
        ? undefined
        : [`  ${brief(event.data.agent)}'s list:`, ...event.data.todos.map(describeTodo)].join('\n    ');
    case 'task.judged':
      return `${event.data.task} ${event.data.evidence.kind} ${event.data.evidence.passed ? 'passed' : 'failed'}`;
    case 'tool.started':
      return `  ${brief(event.data.agent)}: ${describeCall(event.data.tool, event.data.arguments)}`;
    case 'tool.finished':
      return event.data.outcome === 'ok'
        ? undefined
        : `  ${brief(`${event.data.agent}: ${event.data.tool} ${event.data.outcome}: ${event.data.output}`, 300)}`;
    case 'git.finished':
      return event.data.result.failed || !event.data.result.output
        ? undefined
        : `  ${brief(event.data.result.output, 300)}`;
    case 'approval.changed':
      return `${event.data.approval.id} ${event.data.approval.status}`;
    default:
      return noticeOf(event);
  }
}
