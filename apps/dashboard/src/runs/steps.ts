import { isAcpStep, shownArguments, wishOf, withWholeMessages, type RunEvent } from '@convoke/contracts';
import { count, tokensOf } from '../ui/format';
import { forScreen } from './screen-wording';

/** One row of the timeline: a call together with its outcome, or something that happened to the run. */
export interface Step {
  id: string;
  kind: 'model' | 'tool' | 'note';
  at: string;
  endedAt?: string;
  who: string;
  what: string;
  status?: string;
  arguments?: Record<string, unknown>;
  text?: string;
}

/** No actor's id has a bracket. */
const SETUP = '(setup)';
const MAX_SETUP_CHARS = 20_000;

function noteOn({
  type,
  data,
}: RunEvent): Pick<Step, 'who' | 'what' | 'text' | 'status' | 'arguments'> | undefined {
  switch (type) {
    case 'run.requested':
      return { who: data.by, what: 'asked', text: data.task };
    case 'run.steered':
      return { who: data.by, what: 'steered', text: data.text };
    case 'run.paused':
      return {
        who: data.by ?? 'Convoke',
        what: 'paused the run',
        text: data.by ? undefined : forScreen(data.reason),
      };
    case 'run.resumed':
      return { who: data.by, what: 'resumed the run' };
    case 'run.retried':
      return { who: data.by, what: 'retried the run' };
    case 'run.notice':
      return { who: 'Convoke', what: 'notice', text: forScreen(data.text) };
    case 'run.ended':
      return {
        who: 'Convoke',
        what: 'ended the run',
        status: data.status,
        text: forScreen(data.reason ?? ''),
      };
    case 'agent.messaged':
      return { who: data.from, what: `to ${data.to}`, text: data.text };
    case 'acp.progress':
      return { who: data.agent, what: 'progress', text: data.text };
    case 'acp.message':
      return { who: data.agent, what: 'wrote', text: data.text.trim() };
    // Only an outside agent's steps come here. Their calls, and what it wrote before them, have rows of their own.
    case 'model.replied':
      return data.calls.length === 0 ? { who: data.agent, what: 'answered', text: data.text } : undefined;
    case 'model.failed':
      return { who: data.agent, what: 'stopped', status: 'failed', text: forScreen(data.reason) };
    case 'history.compacted':
      return {
        who: data.agent,
        what: data.how === 'outputs' ? 'dropped old tool output' : 'compacted its history',
      };
    case 'task.judged':
      return {
        who: 'Convoke',
        what: `${data.evidence.kind} of ${data.task}`,
        status: data.evidence.passed ? 'passed' : 'failed',
        text: data.evidence.detail,
      };
    case 'approval.opened':
      return {
        who: data.approval.agent,
        what: wishOf(data.approval),
        arguments: shownArguments(data.approval),
      };
    case 'approval.changed':
      return {
        who: data.approval.decisions.at(-1)?.by ?? 'Convoke',
        what: `decided on ${data.approval.tool}`,
        status: data.approval.status,
      };
    default:
      return undefined;
  }
}

/** Such as "read_file, write_file × 3". */
function tally(names: string[]): string {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${name} × ${count}` : name)).join(', ');
}

export function stepsOf(events: RunEvent[]): Step[] {
  const steps: Step[] = [];
  const open = new Map<string, Step>();
  const begin = (key: string, step: Step) => {
    // The same call began before, and was lost in a crash.
    const earlier = open.get(key);
    if (earlier) earlier.status = 'unknown';
    open.set(key, step);
    steps.push(step);
  };
  /** A call that is refused ends without having begun. */
  const end = (key: string, step: Step) => {
    const begun = open.get(key);
    if (begun) Object.assign(begun, { status: step.status, text: step.text, endedAt: step.at });
    else steps.push(step);
    open.delete(key);
  };
  const addNote = (event: RunEvent) => {
    const note = noteOn(event);
    if (note) steps.push({ id: event.id, at: event.at, kind: 'note', ...note });
  };

  for (const event of withWholeMessages(events)) {
    const { id, at, type, data } = event;
    const setup = { id, at, kind: 'tool', who: 'Convoke', what: 'setup' } as const;
    if (isAcpStep(event)) addNote(event);
    else if (type === 'setup.started')
      begin(SETUP, { ...setup, status: 'running', arguments: { command: data.command } });
    else if (type === 'setup.output') {
      const running = open.get(SETUP);
      if (running) running.text = `${running.text ?? ''}${data.text.trimEnd()}\n`.slice(-MAX_SETUP_CHARS);
    } else if (type === 'setup.finished')
      end(SETUP, { ...setup, status: data.passed ? 'ok' : 'failed', text: data.output });
    else if (type === 'compaction.called' || type === 'compaction.replied' || type === 'compaction.failed') {
      const call = { id, at, kind: 'model', who: data.agent, what: `${data.model}, to summarize` } as const;
      if (type === 'compaction.called') begin(data.actor, { ...call, status: 'running' });
      else if (type === 'compaction.replied') end(data.actor, { ...call, status: 'ok', text: data.text });
      else end(data.actor, { ...call, status: 'failed', text: forScreen(data.reason) });
    } else if (type === 'proxy.called' || type === 'proxy.replied' || type === 'proxy.failed') {
      const call = { id, at, kind: 'model', who: data.agent, what: data.model } as const;
      if (type === 'proxy.called') begin(data.actor, { ...call, status: 'running' });
      else if (type === 'proxy.failed')
        end(data.actor, { ...call, status: 'failed', text: forScreen(data.reason) });
      else end(data.actor, { ...call, status: 'ok', text: `${count(tokensOf(data.usage))} tokens` });
    } else if (type === 'acp.tool') {
      const { agent: who, kind, title, status, output: text } = data;
      const key = `${data.actor} reported ${data.call_id}`;
      const call = {
        id,
        at,
        kind: 'tool',
        who,
        what: `${kind}, as it reports`,
        arguments: { title },
      } as const;
      const begun = open.get(key);
      // An agent may name its call better once it knows the arguments.
      if (begun) Object.assign(begun, { what: call.what, arguments: call.arguments });
      if (status !== 'started') end(key, { ...call, status, text });
      else if (!begun) begin(key, { ...call, status: 'running' });
    } else if (type === 'model.called')
      begin(data.actor, { id, at, kind: 'model', who: data.agent, what: data.model, status: 'running' });
    else if (type === 'model.replied') {
      const text = data.text || `Calls ${tally(data.calls.map(({ name }) => name))}`;
      end(data.actor, { id, at, kind: 'model', who: data.agent, what: data.model, status: 'ok', text });
    } else if (type === 'model.failed')
      end(data.actor, {
        id,
        at,
        kind: 'model',
        who: data.agent,
        what: data.model,
        status: 'failed',
        text: forScreen(data.reason),
      });
    else if (type === 'tool.started')
      begin(`${data.actor} ${data.call_id}`, {
        id,
        at,
        kind: 'tool',
        who: data.agent,
        what: data.tool,
        status: 'running',
        arguments: shownArguments(data),
      });
    else if (type === 'tool.finished')
      end(`${data.actor} ${data.call_id}`, {
        id,
        at,
        kind: 'tool',
        who: data.agent,
        what: data.tool,
        status: data.outcome,
        text: data.output,
      });
    else {
      addNote(event);
      if (type === 'run.ended') for (const step of open.values()) step.status = 'cancelled';
    }
  }
  return steps;
}
