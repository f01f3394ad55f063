import { expect, it } from '@jest/globals';
import { startFakeModel } from './fake-model';

const user = (text: string) => ({ type: 'message', role: 'user', content: [{ type: 'input_text', text }] });
const CODEX = {
  model: 'fake',
  instructions: 'You are a coding agent.',
  input: [user('<environment_context>'), user('You are "coder". Fix it.')],
  tools: [],
  tool_choice: 'auto',
  store: false,
  stream: true,
};

async function send(body: object, outsideAgents = true) {
  const model = await startFakeModel({ coder: ['Done.'] }, { outsideAgents });
  await (await fetch(`${model.url}/responses`, { method: 'POST', body: JSON.stringify(body) })).text();
  await model.stop();
  return model;
}

it("finds an outside agent's name in its briefing", async () => {
  const { requests, refusals } = await send(CODEX);
  expect(refusals).toEqual([]);
  expect(requests).toMatchObject([{ agent: 'coder', task: 'You are "coder". Fix it.' }]);
});

it("refuses an outside agent's fields unless it is told to serve one, and always from Convoke itself", async () => {
  expect((await send(CODEX, false)).refusals.join()).toContain('tool_choice');
  expect((await send({ ...CODEX, instructions: 'You are "coder".' })).refusals.join()).toContain(
    'tool_choice',
  );
});

it('refuses from an outside agent an unknown field, and a call without its result', async () => {
  expect((await send({ ...CODEX, colour: 'red' })).refusals.join()).toContain('colour');
  const unanswered = { type: 'function_call', call_id: 'c', name: 'a', namespace: 'b', arguments: '{}' };
  const input = [...CODEX.input, unanswered, user('Go on.')];
  expect((await send({ ...CODEX, input })).refusals.join()).toContain('have no tool message');
});
