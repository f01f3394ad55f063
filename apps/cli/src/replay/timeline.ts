import { isStep, spelledOut, wishOf, type RunEvent } from '@convoke/contracts';
import { brief, elapsed, spend } from '../terminal/output';

const MAX_BRIEF_CHARS = 140;

/** Who did what, with its text; nothing for an event that only moves the machinery. */
export function entryOf({ type, data }: RunEvent): [heading: string, text?: string | null] | undefined {
  switch (type) {
    case 'run.requested':
      return [`${data.by} asks ${data.team}`, data.task];
    case 'model.replied': {
      const calls = data.calls.map(({ name, arguments: args }) => `${name} ${args}`);
      const cost = spend(data.usage.input_tokens + data.usage.output_tokens, data.cost_usd);
      return [`${data.agent} replies (${cost})`, [data.text.trim(), ...calls].filter(Boolean).join('\n')];
    }
    case 'model.failed':
      return [`${data.agent}'s call of ${data.model} failed`, data.reason];
    case 'tool.finished':
      return [`${data.agent}'s ${data.tool} ${data.outcome}`, data.output];
    case 'task.changed': {
      const { id, status, assigned_to: agent, title, reason } = data.task;
      return status === 'in_progress' && !reason
        ? undefined
        : [`${id} ${status}${agent ? ` (${agent})` : ''}`, reason ?? title];
    }
    case 'approval.opened':
      return [`${data.approval.agent} ${wishOf(data.approval)}`, JSON.stringify(data.approval.arguments)];
    case 'approval.changed': {
      const last = data.approval.decisions.at(-1);
      return [`${data.approval.id} ${data.approval.status}${last ? ` (${last.by})` : ''}`, last?.note];
    }
    case 'run.steered':
      return [`${data.by} writes to ${data.actor}`, data.text];
    case 'agent.messaged':
      return [`${data.from} writes to ${data.to}`, data.text];
    case 'history.compacted':
      return [`${data.agent}'s history is compacted`];
    case 'run.notice':
      return ['notice', data.text];
    case 'run.paused':
      return ['paused', data.reason];
    case 'run.resumed':
      return [`${data.by} resumes`];
    case 'run.ended':
      return [data.status, data.reason ?? data.answer];
    default:
      return undefined;
  }
}

/** A run's log for reading: each step's number, the time since the start, and what happened. */
export function timelineOf(events: RunEvent[], { full = false } = {}): string {
  const startMs = Date.parse(events[0]?.at ?? '');
  let steps = 0;
  const lines = events.flatMap((event) => {
    const entry = entryOf(event);
    if (!entry) return [];
    const [heading, text] = entry;
    const margin =
      `${isStep(event) ? ++steps : ''}`.padStart(4) + elapsed(Date.parse(event.at) - startMs).padStart(8);
    if (!text) return `${margin}  ${heading}`;
    return full
      ? `${margin}  ${heading}\n${text.replace(/^/gm, ' '.repeat(margin.length + 4))}`
      : `${margin}  ${heading}: ${brief(text, MAX_BRIEF_CHARS)}`;
  });
  return spelledOut(['STEP    TIME', ...lines].join('\n'));
}
