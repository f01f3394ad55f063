import { randomInt } from 'node:crypto';
import { call, hang, latch, until, type Reply } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { after, createTask, delegate, echo, shell, wait, write } from './support/plays';
import { processesWith } from './support/processes';
import { LEAD, runner, Stack, teamOf } from './support/stack';

test("while the lead's model call hangs, status and stop answer with no model, and stop hangs up on it", async () => {
  let line: 'hanging' | 'closed' | undefined;
  const hangs: Reply = {
    raw(response) {
      line = 'hanging';
      response.once('close', () => (line = 'closed'));
    },
  };
  const stack = await Stack.start(teamOf([LEAD, 'worker']), { lead: [hangs] });
  const { api, model } = stack;
  const id = await api.start();
  await until('the call hangs', () => line);
  expect((await api.run(id)).status).toBe('running');
  expect(line).toBe('hanging');
  await api.post(`/v1/runs/${id}/cancel`);
  expect(await api.ended(id)).toMatchObject({ status: 'cancelled', reason: 'Cancelled by admin' });
  await until('its connection is closed', () => line === 'closed');
  await stack.quiet(id);
  expect(model.requests).toHaveLength(1);
});

test('the lead answers a human without waiting for its busy worker, and still gets the result', async () => {
  const done = latch();
  const stack = await Stack.start(teamOf([LEAD, 'worker']), {
    lead: [delegate('worker'), 'The worker is on it.', echo],
    worker: [after(done.opened, 'The result.')],
  });
  const id = await stack.api.start();
  await until('the worker is busy', () => stack.model.of('worker').length === 1);
  await stack.api.post(`/v1/runs/${id}/messages`, { text: 'How is it going?' });
  expect(
    await until('the lead answers', async () => (await stack.events(id, 'agent.said'))[0]),
  ).toMatchObject({ text: 'The worker is on it.' });
  expect(stack.model.of('lead')[1]?.news).toMatch(/still running: task-[^]*How is it going\?/);
  done.open();
  expect((await stack.api.ended(id)).answer).toContain('The result.');
});

test('stopping a run of three levels kills its command and the children, and no model is called again', async () => {
  const seconds = randomInt(100_000, 900_000);
  // The command does not spell this out, so it matches the two children and no shell.
  const sleep = `sleep ${seconds}`;
  const stack = await Stack.start(teamOf([LEAD, runner('worker')]), {
    manager: [delegate('team')],
    lead: [delegate('worker')],
    worker: [shell(`s=sleep; setsid $s ${seconds}1 & $s ${seconds}2`)],
  });
  const id = await stack.api.start('Work', { team: undefined });
  await until('the command has its children', async () => (await processesWith(sleep)).length >= 2);
  await stack.api.post(`/v1/runs/${id}/cancel`);
  await until('they are dead', async () => (await processesWith(sleep)).length === 0);
  await stack.quiet(id);
  expect(await stack.api.run(id)).toMatchObject({
    status: 'cancelled',
    tasks: [{ status: 'cancelled' }, { status: 'cancelled' }],
  });
  expect(stack.model.requests).toHaveLength(3);
});

test('a request in a conversation with a live run steers it, and the lead can change its tasks', async () => {
  const { api, model } = await Stack.start(teamOf([LEAD, 'slow', 'quick']), {
    lead: [
      [createTask('Old', 'slow'), wait],
      [call('update_task', { task_id: 'Old', status: 'cancelled' }), delegate('quick')],
      'Done.',
    ],
    slow: [hang],
    quick: ['Done.'],
  });
  const id = await api.start('Do the old thing', { conversation: 'one' });
  await until('it works', () => model.of('slow').length === 1);
  expect(await api.start('No, the new thing', { conversation: 'one' })).toBe(id);
  expect(await api.ended(id)).toMatchObject({
    status: 'completed',
    tasks: [{ status: 'cancelled' }, { status: 'completed' }],
  });
});

test('a human can address one worker', async () => {
  const sent = latch();
  const { api, model } = await Stack.start(teamOf([LEAD, 'worker']), {
    lead: [delegate('worker'), 'Done.'],
    worker: [after(sent.opened, call('list_files')), 'Done.'],
  });
  const id = await api.start();
  await until('it works', () => model.of('worker').length === 1);
  expect(await api.post(`/v1/runs/${id}/messages`, { text: 'Use metres.', to: 'worker' })).toEqual({
    delivered_to: ['worker'],
  });
  sent.open();
  await api.ended(id);
  expect(model.of('worker')[1]?.news).toContain('Message from admin (a human):\nUse metres.');
});

test('a paused run starts nothing until it is resumed', async () => {
  const paused = latch();
  const stack = await Stack.start(teamOf(['solo']), {
    solo: [after(paused.opened, write('a.txt')), 'Done.'],
  });
  const id = await stack.api.start();
  await until('it thinks', () => stack.model.requests.length === 1);
  expect(await stack.api.post(`/v1/runs/${id}/pause`)).toMatchObject({ status: 'paused' });
  paused.open();
  await stack.quiet(id);
  expect(await stack.api.paths(id)).toEqual([]);
  await stack.api.post(`/v1/runs/${id}/resume`);
  await stack.api.ended(id);
  expect(await stack.api.paths(id)).toEqual(['a.txt']);
  expect(stack.model.requests).toHaveLength(2);
});

test('a human retries a failed task with no model, and its dependents follow', async () => {
  let mended = false;
  const { api } = await Stack.start(teamOf([LEAD, { name: 'first', max_attempts: 1 }, 'second']), {
    lead: ({ step, all }) => {
      if (step === 0)
        return [
          createTask('Make', 'first', { deliverables: ['a.txt'] }),
          createTask('Use', 'second', { dependencies: ['Make'] }),
        ];
      if (all.includes('second completed')) return 'Done.';
      return all.includes('failed') && !mended ? call('ask_human', { question: 'What now?' }) : wait;
    },
    first: ({ step }) => (mended && step === 0 ? write('a.txt') : 'Done.'),
    second: ['Used.'],
  });
  const id = await api.start();
  const question = await api.pending(id);
  await api.until(id, 'the first has failed', ({ tasks }) => tasks[0]?.status === 'failed');
  mended = true;
  await api.post(`/v1/runs/${id}/tasks/${(await api.run(id)).tasks[0]?.id}/retry`);
  await api.until(id, 'both are completed', ({ tasks }) =>
    tasks.every(({ status }) => status === 'completed'),
  );
  await api.decide(question, 'answer', { text: 'I retried it.' });
  expect((await api.ended(id)).status).toBe('completed');
});
