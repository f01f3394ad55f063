import { hasEnded, isTrouble, oneLine, type RunEvent, type RunView } from '@convoke/contracts';

const MAX_LINE_CHARS = 500;
const TOLD = ['in_progress', 'completed', 'failed', 'blocked'];

/** A line of progress. It is never an agent's draft, which may yet need a human's approval. */
export function progressIn({ type, data }: RunEvent): string | undefined {
  if (type === 'run.notice' || type === 'agent.said') return oneLine(data.text, MAX_LINE_CHARS);
  if (type !== 'task.changed' || !TOLD.includes(data.task.status)) return undefined;
  const { assigned_to, title, status } = data.task;
  return oneLine(`${assigned_to ?? 'Unassigned'}: ${title} (${status.replace('_', ' ')})`, MAX_LINE_CHARS);
}

export function describeWait(run: string, { kind, description }: RunView['waiting_on'][number]): string {
  if (kind === 'question') return description;
  if (isTrouble({ kind })) return `${description} ${run} keeps trying, and goes on by itself.`;
  const step = kind === 'approval' ? 'decide it' : 'resume it';
  return `${description.replace(/\.$/, '')}. A human must ${step}, in Convoke's dashboard or command line (${run}).`;
}

/** The answer with whatever it fell short of, or else why there is none. */
export function outcomeOf({ id, status, answer, reason, waiting_on }: RunView): string {
  if (answer !== null) return status === 'completed' || !reason ? answer : `${answer}\n\nNot done: ${reason}`;
  if (hasEnded(status)) return `${id} ended as ${status}${reason ? `: ${reason}` : '.'}`;
  return waiting_on.map((wait) => describeWait(id, wait)).join('\n') || `${id} is still running.`;
}

/** Where the API serves a run's file. */
export const filePathOf = (run: string, path: string): string =>
  `/v1/runs/${run}/files/${path.split('/').map(encodeURIComponent).join('/')}`;
