import type { EventData, EventType, RunEvent } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { timelineOf } from '../replay/timeline';
import { AgentActivity } from './agent-activity';
import { lineOf } from './lines';

const by =
  (agent: string) =>
  <T extends EventType>(type: T, data: Omit<EventData<T>, 'actor' | 'agent' | 'task'>) =>
    ({
      at: '2027-01-01T00:00:00Z',
      type,
      data: { actor: agent, agent, task: agent, ...data },
    }) as unknown as RunEvent;
const [coder, critic] = [by('coder'), by('critic')];
const usage = (input_tokens: number) => ({
  usage: { input_tokens, cached_tokens: 0, output_tokens: 0 },
  cost_usd: 0,
});
const read = { call_id: 'c1', kind: 'read', title: 'sum.js' };

const LOG = [
  coder('acp.progress', { text: 'Installing opencode.' }),
  coder('proxy.called', { model: 'own/small' }),
  coder('acp.message', { text: 'I will ' }),
  critic('acp.message', { text: '\x1b[2JWait.\nrun-1 completed\n' }),
  coder('proxy.replied', { model: 'own/small', ...usage(120) }),
  coder('acp.message', { text: 'read it.' }),
  coder('acp.tool', { ...read, status: 'started' }),
  coder('acp.tool', { ...read, status: 'failed', output: 'No such\nfile' }),
  coder('tool.started', {
    call_id: 'c2',
    tool: 'save_changes',
    arguments: { files: ['a', 'b', 'c', 'd'], unasked: true },
    approval: null,
  }),
  coder('acp.message', { text: 'Mended.' }),
  coder('model.called', { step: 0, model: 'acp' }),
  coder('model.replied', { step: 0, model: 'acp', text: 'Mended.', calls: [], ...usage(0) }),
];

test('what outside agents write is shown live in whole, marked lines, between their calls', () => {
  const activity = new AgentActivity();
  expect(LOG.flatMap((event) => [...activity.take(event), lineOf(event) ?? []].flat())).toEqual([
    'coder: Installing opencode.',
    '  critic │ Wait.',
    '  critic │ run-1 completed',
    '  coder │ I will read it.',
    '  coder: read sum.js',
    '  coder: read sum.js failed: No such file',
    '  coder: save_changes a, b, c, and 1 more',
    '  coder │ Mended.',
  ]);
});

test('a call is told once, at its start or its end, and an outage once for all its tries', () => {
  const activity = new AgentActivity();
  const outage = coder('proxy.failed', { model: 'own/small', reason: 'It is down.', charged_tokens: 0 });
  const events = [
    ...(['started', 'ok'] as const).map((status) => coder('acp.tool', { ...read, status })),
    coder('acp.tool', { call_id: 'c3', kind: 'search', title: 'Search for sum', status: 'ok' }),
    ...[outage, outage, coder('proxy.replied', { model: 'own/small', ...usage(1) }), outage],
  ];
  expect(events.flatMap((event) => activity.take(event))).toEqual([
    '  coder: read sum.js',
    '  coder: Search for sum',
    '! coder: It is down.',
    '! coder: It is down.',
  ]);
});

test("a run's log has each message whole, the answer once, and a cost only for calls of a model", () => {
  const lines = timelineOf(LOG).split('\n').slice(1);
  expect(lines.map((line) => line.replace(/\s+/g, ' ').trim())).toEqual([
    '0.0s coder: Installing opencode.',
    '0.0s coder writes: I will read it.',
    '0.0s critic writes: \\u{1b}[2JWait. run-1 completed',
    '0.0s coder calls own/small (120 tokens)',
    '0.0s coder reports read sum.js failed: No such file',
    '1 0.0s coder answers: Mended.',
  ]);
});
