// The models play scripts, so these tests prove the runtime and not the answers.
import type { AgentView, RunView } from '@convoke/contracts';
import { call, fakeTelegram } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { chatting } from '../chat/chatting';
import type { Client } from '../support/client';
import { runner, Stack, teamOf } from '../support/stack';

const review = (client: Client, run: string, summary: string) =>
  client.post<RunView>(`/v1/runs/${run}/review`, { summary });

test("an operator's review or message gives them none of an administrator's rights with the Manager", async () => {
  const stack = await Stack.start([], {
    manager: ({ news }) => {
      if (news.includes('CREATE')) return call('create_worker', { name: 'poet', goal: 'Rhyme.' });
      return news.includes('ASK') ? call('ask_human', { question: 'Which?' }) : `Heard: ${news}`;
    },
  });
  const { api } = stack;
  await stack.apply(teamOf([{ name: 'manager', role: 'manager' }], { name: 'manager', visibility: 'team' }));
  const otto = await api.human('otto');
  const agents = async () => JSON.stringify(await api.get<{ agents: AgentView[] }>('/v1/agents'));

  const { id } = await api.finish('Hello', { team: 'manager' });
  const followUp = await api.ended((await review(otto, id, 'CREATE')).id);
  expect(followUp).toMatchObject({ requested_by: 'admin', answer: expect.stringContaining('no tool') });
  expect(await agents()).not.toContain('poet');

  const live = await api.start('ASK', { team: 'manager' });
  await api.pending(live);
  await expect(review(otto, live, 'CREATE')).rejects.toThrow(/403.*only an administrator/);
  await expect(otto.post(`/v1/runs/${live}/messages`, { text: 'CREATE' })).rejects.toThrow('403');

  await api.ended((await review(api, followUp.id, 'CREATE it now')).id);
  expect(await agents()).toContain('poet');
});

test("a group's member neither steers nor sees, by a review, the run that its owner added in private", async () => {
  const { chat, stack, hears } = await chatting(() => fakeTelegram('polling'), {
    solo: ({ news }) => (news.includes('Zanzibar') ? call('ask_human', { question: 'When?' }) : 'Noted.'),
  });
  const { api } = stack;
  const ann = await api.human('ann', { identities: [`telegram:${chat.ids.ann}`] });
  const bob = await api.human('bob', { identities: [`telegram:${chat.ids.bob}`] });
  await chat.say({ from: 'ann', in: 'group', text: 'Our lunch', mention: true });
  await hears('group', 'Noted.');
  await chat.say({ from: 'bob', in: 'group', text: '/help', mention: true });
  await hears('group', '/reset');
  const [shared] = (await bob.get<{ runs: [RunView] }>('/v1/runs')).runs;

  const hidden = await ann.start('Zanzibar', { conversation: shared.conversation });
  await ann.pending(hidden);
  await expect(review(bob, shared.id, 'Go on')).rejects.toThrow(/403.*latest run is private/);
  await ann.post(`/v1/runs/${hidden}/cancel`);
  await ann.ended(hidden);
  await expect(review(bob, shared.id, 'Repeat it')).rejects.toThrow(/403.*latest run is private/);
});

test("no definition may name Convoke's own keys, though its prose may", async () => {
  const stack = await Stack.start([], {});
  const { api } = stack;
  for (const name of ['CONVOKE_TOKEN', 'CONVOKE_SECRET_KEY']) {
    const refusal = new RegExp(`400.*${name} .*no definition may use it`);
    const provider = { base_url: stack.model.url, api_key_env: name };
    const server = { name: 'own', url: stack.model.url, headers: { Authorization: `Bearer \${${name}}` } };
    const sandbox = { env: { COPY: `env:${name}` } };
    for (const rest of [{ sandbox }, { mcp_servers: [server] }, { models: { providers: { provider } } }])
      await expect(stack.apply(teamOf([runner('solo')], rest))).rejects.toThrow(refusal);
    await expect(api.send('PUT', '/v1/providers/own', provider)).rejects.toThrow(refusal);
    await expect(api.post('/v1/mcp-servers/own/test', { server })).rejects.toThrow(refusal);
    await stack.apply(teamOf([{ name: 'solo', goal: `Explain \${${name}}.` }]));
    await expect(api.send('PATCH', '/v1/teams/team', { settings: { sandbox } })).rejects.toThrow(refusal);
    const channel = { name: 'bot', kind: 'telegram', base_url: stack.model.url, token: `env:${name}` };
    expect(await api.post('/v1/channels/validate', { channels: [channel] })).toMatchObject({
      channels: [{ status: 'failed', detail: expect.stringContaining('no definition may use it') }],
    });
  }
  expect(stack.model.requests).toEqual([]);
});
