import { until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import OpenAI from 'openai';
import type { Client } from '../support/client';
import { PNG } from '../support/documents';
import { teamOf } from '../support/stack';
import { runsOf, startTeams } from './plays';

type Message = OpenAI.ChatCompletionMessageParam;

const clientOf = ({ url, token }: Client, options: object = {}) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey: token, maxRetries: 0, ...options });
const user = (content: string): Message => ({ role: 'user', content });

async function say(api: Client, messages: Message[], options?: object) {
  const completion = await clientOf(api).chat.completions.create({ model: 'solo', messages }, options);
  const reply = completion.choices[0]?.message as OpenAI.ChatCompletionMessage;
  return {
    text: reply.content,
    chat: [...messages, reply],
    run: await api.run(completion._request_id as string),
  };
}

test('a team answers as a model, whole or streamed with its progress, and reports what the run used', async () => {
  const { api } = await startTeams();
  const { chat, models } = clientOf(api);
  expect((await models.list()).data.map(({ id }) => id)).toEqual(['solo', 'team', 'manager']);
  expect(await models.retrieve('TEAM')).toMatchObject({ id: 'team', description: 'Writes reports.' });

  const whole = await chat.completions.create({ model: 'team', messages: [user('Report.')], temperature: 0 });
  const { usage } = await api.run(whole._request_id as string);
  expect(whole.choices).toMatchObject([
    { message: { content: 'The report is done.' }, finish_reason: 'stop' },
  ]);
  expect(whole.usage?.total_tokens).toBe(usage.input_tokens + usage.output_tokens);

  let progress = '';
  const streamed = await chat.completions
    .stream({ model: 'team', messages: [user('Report.')], stream_options: { include_usage: true } })
    .on(
      'chunk',
      ({ choices }) =>
        (progress += (choices[0]?.delta as { reasoning_content?: string })?.reasoning_content ?? ''),
    )
    .finalChatCompletion();
  expect(streamed.choices[0]?.message.content).toBe('The report is done.');
  expect(streamed.usage?.completion_tokens).toBe(80);
  expect(progress).toBe('writer: Write the report (in progress)\nwriter: Write the report (completed)\n');
});

test("a chat keeps its files from turn to turn, and an edited chat or another caller's starts afresh", async () => {
  const { api } = await startTeams();
  const first = await say(api, [{ role: 'system', content: 'Be brief.' }, user('WRITE a.txt')]);
  expect(first.run.task).toBe("The caller's instructions:\nBe brief.\n\nThe request:\nWRITE a.txt");
  const stranger = await say(await api.human('bob'), [...first.chat, user('READ a.txt')]);
  expect(stranger.text).toContain('There is no file');

  const second = await say(api, [...first.chat, user('READ a.txt')]);
  expect(second.text).toContain('written');
  expect(second.run.conversation).toBe(first.run.conversation);
  expect(second.run.task).not.toContain('WRITE');

  const edited = await say(api, [...first.chat, user('Hello.')]);
  expect(edited.run.conversation).not.toBe(first.run.conversation);
  expect(edited.run.task).toContain('The conversation so far:\nuser: WRITE a.txt\nassistant: Heard');
});

test('pictures and files become the workspace', async () => {
  const { api } = await startTeams();
  const { run, text } = await say(api, [
    {
      role: 'user',
      content: [
        { type: 'text', text: 'READ notes.txt' },
        { type: 'image_url', image_url: { url: `data:image/png;base64,${PNG.toString('base64')}` } },
        {
          type: 'file',
          file: {
            filename: 'notes.txt',
            file_data: `data:text/plain;charset=utf-8;base64,${btoa('my notes')}`,
          },
        },
      ],
    },
  ]);
  expect(text).toContain('my notes');
  expect(await api.paths(run.id)).toEqual(['attachment-1.png', 'notes.txt']);
});

test("an agent's question is the reply, and the next message answers it in the same run", async () => {
  const { api } = await startTeams();
  const asked = await say(api, [user('ASK')]);
  expect(asked.text).toMatch(/^solo asks: Which colour\?.*Red or blue\?$/);
  const answered = await say(api, [...asked.chat, user('Blue.')]);
  expect(answered.run.id).toBe(asked.run.id);
  expect(answered.text).toContain('(Sent by a program for admin; no human may have seen it.) Blue.');
});

test("a stream names the approval that it waits for, and holds the answer back until a human's decision", async () => {
  const stack = await startTeams();
  await stack.apply(teamOf(['solo'], { policies: { require_approval_for_messages: true } }));
  const stream = await clientOf(stack.api).chat.completions.create({
    model: 'team',
    messages: [user('Secret draft')],
    stream: true,
  });
  const seen: string[] = [];
  const reading = (async () => {
    for await (const chunk of stream) seen.push(JSON.stringify(chunk));
  })();
  await until('the wait is named', () => seen.some((chunk) => chunk.includes('A human must decide it')));
  expect(seen.join()).not.toContain('Secret draft');
  await stack.api.decide(await stack.api.pending((await runsOf(stack))[0] as string));
  await reading;
  expect(seen.join()).toContain('Heard: Secret draft');
});

test("the client's retry, or a repeated key, joins the first run, and the same words sent anew start another", async () => {
  const stack = await startTeams();
  const { api } = stack;
  const hangUp = new AbortController();
  let attempts = 0;
  const retrying = clientOf(api, {
    maxRetries: 1,
    fetch: (url: string, init: RequestInit) =>
      fetch(url, attempts++ === 0 ? { ...init, signal: hangUp.signal } : init),
  });
  const reply = retrying.chat.completions.create({ model: 'solo', messages: [user('DELETE a.txt')] });
  const approval = await api.pending(await until('a run starts', async () => (await runsOf(stack))[0]));
  hangUp.abort();
  await api.decide(approval);
  expect((await reply)._request_id).toBe(approval.run_id);
  expect(attempts).toBe(2);
  expect(await runsOf(stack)).toEqual([approval.run_id]);

  const keyed = { headers: { 'Idempotency-Key': 'one' } };
  const [a, b] = [await say(api, [user('Hi.')], keyed), await say(api, [user('Hi.')], keyed)];
  expect(b.run.id).toBe(a.run.id);
  await expect(say(api, [user('Other.')], keyed)).rejects.toMatchObject({ status: 409 });
  expect((await say(api, [user('Hi.')])).run.id).not.toBe((await say(api, [user('Hi.')])).run.id);
});

test('a failed run, a bad request and a missing right are errors that the client can read', async () => {
  const stack = await startTeams();
  const { api } = stack;
  const ask = (client: Client, fields: object) =>
    clientOf(client).chat.completions.create({ model: 'solo', messages: [user('Hi.')], ...fields });
  const ana = await api.human('ana', { reach: { teams: ['team'] } });
  const picture = { type: 'image_url', image_url: { url: `${api.url}/picture.png` } };
  const refusals: [Client, object, RegExp][] = [
    [api.as('wrong'), {}, /^401 The token is wrong/],
    [await api.human('vic', { role: 'viewer' }), {}, /^403 This takes the role operator/],
    [ana, {}, /^403 .*outside the reach/],
    [ana, { model: 'manager' }, /^403 The Manager is outside/],
    [api, { model: 'gpt-4' }, /^404 There is no team "gpt-4"/],
    [api, { n: 2 }, /^400 n: a team gives one answer/],
    [api, { tool_choice: 'required' }, /^400 tool_choice: a team calls its own/],
    [api, { response_format: { type: 'json_object' } }, /^400 .*answers in text/],
    [api, { messages: [] }, /^400 .*must end with the user's/],
    [api, { messages: [user(' ')] }, /^400 .*is empty/],
    [api, { messages: [{ role: 'user', content: [picture] }] }, /^400 Convoke fetches no image/],
  ];
  for (const [client, fields, message] of refusals)
    await expect(ask(client, fields)).rejects.toThrow(message);
  expect((await clientOf(ana).models.list()).data.map(({ id }) => id)).toEqual(['team']);
  expect(await runsOf(stack)).toEqual([]);

  const failing = { model: 'solo', messages: [user('FAIL')] };
  await expect(ask(api, failing)).rejects.toMatchObject({ status: 502, code: 'run_failed' });
  await expect(clientOf(api).chat.completions.stream(failing).finalContent()).rejects.toThrow(
    /ended as failed/,
  );
});

test('revoking a token ends its wait', async () => {
  const { api } = await startTeams();
  const stream = clientOf(await api.human('ana')).chat.completions.stream({
    model: 'solo',
    messages: [user('DELETE a')],
  });
  const outcome = stream.finalContent().catch(String);
  await stream.emitted('chunk');
  await api.send('DELETE', '/v1/humans/ana/token');
  expect(await outcome).toContain('wrong or revoked');
});
