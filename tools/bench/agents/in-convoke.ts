import type { Acp, Provider, RunEvent, RunView } from '@convoke/contracts';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { attach, Client } from '../../../test/support/client';
import type { Server } from '../../set-up/server';
import type { Worked } from './bare';

export const MODEL = 'bench';

/** Has a scripted lead give an outside agent one task. `ms` is from the task's creation to its acceptance. */
export async function runInConvoke(
  { url, token }: Server,
  acp: Acp,
  provider: Provider,
  files: Record<string, string>,
  task: string,
): Promise<Worked & { runMs: number }> {
  const api = new Client(url, token);
  const lead = [{ calls: [{ tool: 'delegate', arguments: { agent: 'coder', task } }] }, { say: 'Done.' }];
  const definition = {
    name: 'bench',
    models: {
      default_model: 'lead/scripted',
      providers: { lead: { kind: 'mock', script: { lead } }, own: provider },
    },
    agents: [
      { name: 'lead', role: 'lead' },
      { name: 'coder', acp, model: `own/${MODEL}`, allowed_tools: ['run_command'] },
    ],
  };
  const { id } = await api.post<{ id: string }>('/v1/runs', { definition, task, ...attach(files) });
  const { body } = await api.fetch('GET', `/v1/runs/${id}/events`);
  let text = '';
  // Polling would take CPU from what is measured.
  const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const message of events ?? []) {
    const { type, data } = JSON.parse(message.data) as RunEvent;
    if (type === 'model.replied' && data.agent === 'coder') ({ text } = data);
    if (['run.paused', 'approval.opened', 'proxy.failed'].includes(type)) throw new Error(message.data);
  }
  const run = await api.run(id);
  const {
    status,
    reason,
    tasks: [given],
  } = run;
  if (status !== 'completed' || !given) throw new Error(`The run is ${status}: ${given?.reason ?? reason}`);
  return { text, ms: lengthOf(given), runMs: lengthOf(run) };
}

const lengthOf = ({ created_at, ended_at }: Pick<RunView, 'created_at' | 'ended_at'>) =>
  Date.parse(ended_at ?? '') - Date.parse(created_at);
