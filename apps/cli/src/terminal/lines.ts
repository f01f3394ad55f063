import { spelledOut, type RunEvent } from '@convoke/contracts';
import { brief } from './output';

export const SCRIPTED =
  'Scripted run: its replies come from a script, not from a model. It shows the runtime at work, not what a model would answer.';

/** `run_command npm test` */
export function describeCall(tool: string, args: Record<string, unknown>): string {
  const subject = [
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
      return `! ${brief(event.data.agent)}: ${spelledOut(event.data.reason)}`;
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
