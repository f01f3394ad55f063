import type { RunEvent } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { stepsOf } from './steps';

const usage = { input_tokens: 100, cached_tokens: 0, output_tokens: 20 };
const read = { call_id: 'c1', kind: 'read', title: 'sum.js' };
const save = { call_id: 'c2', tool: 'save_changes' };

const LOG = [
  ['proxy.called', { model: 'own/small' }],
  ['acp.message', { text: 'I will ' }],
  ['proxy.replied', { model: 'own/small', usage }],
  ['acp.message', { text: 'read it.' }],
  ['acp.tool', { ...read, status: 'started' }],
  ['acp.tool', { ...read, status: 'ok', output: 'a - b' }],
  ['model.called', { model: 'acp' }],
  ['model.replied', { model: 'acp', text: 'I will read it.', calls: [{ name: 'save_changes' }] }],
  ['tool.started', { ...save, arguments: { files: ['sum.js', 'notes.md'] } }],
  ['tool.finished', { ...save, outcome: 'ok', output: 'Saved.' }],
  ['acp.message', { text: 'Mended.' }],
  ['model.called', { model: 'acp' }],
  ['model.replied', { model: 'acp', text: 'Mended.', calls: [] }],
] as const;

test("an outside agent's timeline has its model calls, whole messages, tools and answer, each once", () => {
  const events = LOG.map(([type, data]) => ({ type, data: { actor: 'a', agent: 'coder', ...data } }));
  expect(stepsOf(events as unknown as RunEvent[])).toMatchObject([
    { kind: 'model', what: 'own/small', status: 'ok', text: '120 tokens' },
    { kind: 'note', what: 'wrote', text: 'I will read it.' },
    { kind: 'tool', status: 'ok', arguments: { title: 'sum.js' }, text: 'a - b' },
    { kind: 'tool', what: 'save_changes', arguments: { files: 'sum.js\nnotes.md' } },
    { kind: 'note', what: 'answered', text: 'Mended.' },
  ]);
});
