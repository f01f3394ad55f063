import { fakeMatrix, latch, until, type FakeMatrix, type Script } from '@convoke/testing';
import { describe, expect, test } from '@jest/globals';
import { after, delegate, read, write } from '../support/plays';
import { LEAD, teamOf } from '../support/stack';
import { chatting, parrot } from './chatting';
import { conformance } from './conformance';

const WORKER = '@convoke_worker:fake.test';
const pair = teamOf([LEAD, 'worker']);

async function onMatrix(
  script: Script,
  { team = teamOf(['solo']), asService = false, given = fakeMatrix() } = {},
) {
  const matrix = await given;
  const channel = asService ? { as_token: matrix.asToken } : {};
  return { matrix, ...(await chatting(() => given, script, { team, channel })) };
}

const tell = (matrix: FakeMatrix, room: string, body: string, fields = {}, from = 'ann') =>
  matrix.emit(room, from, 'm.room.message', { msgtype: 'm.text', body, ...fields });

/** Who said what in the group, and whom it mentioned. */
const talkIn = ({ events, seen }: FakeMatrix) =>
  events
    .filter(({ event_id }) => seen.some(({ id, where }) => id === event_id && where === 'group'))
    .map(({ sender, content }) => [sender, content.body, content['m.mentions']?.user_ids ?? []]);

conformance(fakeMatrix);

describe('a team room', () => {
  test('shows the delegation and the result under each agent’s own user, and a mention of the worker steers it', async () => {
    const steered = latch();
    const { matrix, stack, hears } = await onMatrix(
      {
        lead: [delegate('worker', 'Write the report'), 'It is ready.'],
        worker: [after(steered.opened, read('notes.md')), 'Le rapport'],
      },
      { team: pair, asService: true },
    );
    await matrix.say({ from: 'ann', in: 'group', text: 'A report, please', mention: true });
    await hears('group', 'Write the report');
    await until('the worker is at work', () => stack.model.of('worker').length > 0);
    tell(matrix, 'group', 'worker: In French', {
      formatted_body: `<a href="https://matrix.to/#/${encodeURIComponent(WORKER)}">worker</a>: In French`,
      'm.mentions': { user_ids: [WORKER] },
    });
    await matrix.say({ from: 'ann', in: 'group', text: '!tasks', mention: true });
    await hears('group', '0 of 1 tasks done');
    steered.open();
    await hears('group', 'It is ready.');

    const lead = '@convoke_lead:fake.test';
    expect(talkIn(matrix)).toEqual([
      [lead, 'worker: Write the report', [WORKER]],
      ['@bot:fake.test', expect.stringContaining('tasks done'), []],
      [WORKER, 'lead: Done: Le rapport', [lead]],
      [lead, `${matrix.ids.ann}: It is ready.`, [matrix.ids.ann]],
    ]);
    expect(matrix.displayNames.get(WORKER)).toBe('worker');
    expect(stack.model.of('worker')[1]?.news).toContain('In French');
    expect(JSON.stringify(stack.model.of('lead'))).not.toContain('In French');
  });

  test('named in team_room shows its own team’s part of a run from elsewhere, and a mention reaches a worker on its second task', async () => {
    const open = { visibility: 'team' };
    const steered = latch();
    const { chat, stack, hears, textsIn } = await chatting(
      fakeMatrix,
      {
        manager: [
          delegate('other', 'A secret errand'),
          delegate('lead', 'Get a report'),
          'For the caller alone.',
        ],
        other: ['Errand run.'],
        lead: [delegate('worker', 'Outline it'), delegate('worker', 'Write it'), 'It is ready.'],
        worker: async ({ task, step, news }) =>
          task.includes('Outline')
            ? 'Outlined.'
            : step === 0
              ? (await steered.opened, read('notes.md'))
              : `Written${news.includes('In French') ? ' in French' : ''}.`,
      },
      { team: { ...pair, ...open }, channel: ({ group }) => ({ team_room: group }) },
    );
    await stack.apply(teamOf(['other'], { name: 'other' }));
    await stack.apply(teamOf([{ name: 'manager', role: 'manager' }], { name: 'manager', ...open }));
    const { id } = await stack.api.post<{ id: string }>('/v1/runs', { task: 'Two things' });
    await hears('group', 'Write it');
    await until('the worker is at work', () => stack.model.of('worker').length > 1);
    await chat.say({ from: 'ann', in: 'group', text: '@worker In French', mention: true });
    await until('it is steered', async () => (await stack.events(id, 'run.steered')).length > 0);
    steered.open();
    await hears('group', 'It is ready.');
    await until('the run ends', async () => (await stack.events(id, 'run.ended')).length > 0);
    await stack.quiet(id);
    await chat.say({ from: 'ann', in: 'group', text: '!tasks', mention: true });
    await hears('group', 'Nothing of yours');
    expect(textsIn('group').slice(0, -1)).toEqual([
      'manager → lead: Get a report',
      'lead → worker: Outline it',
      'worker → lead: Done: Outlined.',
      'lead → worker: Write it',
      'worker → lead: Done: Written in French.',
      'lead → manager: Done: It is ready.',
    ]);
  });

  test('is refused on a channel that has no team, or is not on Matrix', async () => {
    const { chat, stack, definition } = await chatting(fakeMatrix, {});
    const put = (fields: object) =>
      stack.api.send('PUT', '/v1/channels/other', { ...definition, team_room: chat.ids.group, ...fields });
    await expect(put({ team: undefined })).rejects.toThrow('needs the team');
    await expect(put({ kind: 'telegram' })).rejects.toThrow('needs to be a Matrix channel');
  });

  test.each([
    ['there is no application service', false],
    ['the bot may not invite', true],
  ])('has the bot speak for the agents if %s', async (_, asService) => {
    const { matrix, hears } = await onMatrix(
      { lead: [delegate('worker', 'Write it'), 'It is ready.'], worker: ['Written.'] },
      { team: pair, asService },
    );
    matrix.closed.add(matrix.ids.group);
    await matrix.say({ from: 'ann', in: 'group', text: 'Go', mention: true });
    await hears('group', 'It is ready.');
    expect(talkIn(matrix)).toEqual([
      ['@bot:fake.test', 'lead → worker: Write it', []],
      ['@bot:fake.test', 'worker → lead: Done: Written.', []],
      ['@bot:fake.test', `lead → ${matrix.ids.ann}: It is ready.`, [matrix.ids.ann]],
    ]);
  });

  test('is told once that it is encrypted, whatever the thread', async () => {
    const { matrix, hears } = await onMatrix({});
    const inThread = { 'm.relates_to': { rel_type: 'm.thread', event_id: '$root' } };
    for (const fields of [inThread, {}, {}])
      matrix.emit('group', 'ann', 'm.room.encrypted', { ciphertext: 'x', ...fields });
    await matrix.say({ from: 'ann', in: 'group', text: '!help', mention: true });
    await hears('group', 'Tell me what you need');
    expect(matrix.seen.filter(({ text }) => text.includes('encrypted'))).toMatchObject([{ where: 'group' }]);
  });
});

test('answers nothing from before its first start or before it joined, and an invitation that fails holds up nothing', async () => {
  const given = fakeMatrix();
  tell(await given, 'ann', 'before the start');
  const { matrix, stack, hears } = await onMatrix({ solo: parrot }, { given });
  matrix.unreachable.add('!far:fake.test');
  matrix.setMember('far', 'bot', 'invite');
  matrix.setMember('new', 'ann', 'join');
  tell(matrix, 'new', 'before the join');
  matrix.setMember('new', 'bot', 'invite');
  await until('it has joined', () => matrix.membership('new', 'bot') === 'join');
  matrix.unreachable.clear();
  tell(matrix, 'new', 'after the join');
  await matrix.say({ from: 'ann', text: 'after the start' });
  await hears('ann', 'Heard after the start');
  await until('the new room hears', () => matrix.seen.some(({ text }) => text === 'Heard after the join'));
  expect(JSON.stringify(stack.model.requests)).not.toMatch(/before the (start|join)/);
  expect(matrix.membership('far', 'bot')).toBe('join');
});

test('takes everything that was written while it was away, in order, across a change of its own name', async () => {
  const { matrix, stack, hears, textsIn } = await onMatrix({});
  await stack.stop('gateway');
  const commands = [...'abcdefghijklm'].map((letter) => `/x${letter}`);
  for (const command of commands) tell(matrix, 'ann', command);
  matrix.setMember('ann', 'bot', 'join');
  await stack.add('gateway');
  await hears('ann', '/xm');
  expect(textsIn('ann').map((text) => /\/x\w/.exec(text)?.[0])).toEqual(commands);
});

test('ignores edits, notices, malformed events and agents; agents do not make a room a group, and a third person does', async () => {
  const { matrix, hears, textsIn } = await onMatrix({}, { asService: true });
  matrix.setMember('ann', 'convoke_solo', 'join');
  tell(matrix, 'ann', '!edit', { 'm.relates_to': { rel_type: 'm.replace', event_id: '$root' } });
  tell(matrix, 'ann', '!notice', { msgtype: 'm.notice' });
  tell(matrix, 'ann', '!marked', { 'convoke.message': {} });
  tell(matrix, 'ann', '', { body: 7, 'm.mentions': [], 'm.relates_to': 'x' });
  tell(matrix, 'ann', '!agent', {}, 'convoke_solo');
  tell(matrix, 'ann', '!direct');
  const { id } = await hears('ann', '/direct');
  matrix.setMember('ann', 'bob', 'invite');
  tell(matrix, 'ann', '!chatter');
  tell(matrix, 'ann', '> <@bot:fake.test> There is\n\n!reply', {
    'm.relates_to': { 'm.in_reply_to': { event_id: id } },
  });
  await hears('ann', '/reply');
  expect(textsIn('ann')).toHaveLength(2);
});

test('a reaction decides nothing on a message that only copies the bot’s buttons', async () => {
  const team = teamOf(['solo'], { approvals: [{ tool: 'write_file' }] });
  const { matrix, hears, textsIn } = await onMatrix({ solo: [write('a.md'), 'Left out.'] }, { team });
  await matrix.say({ from: 'ann', in: 'thread', text: 'Go', mention: true });
  const asking = await hears('thread', 'wants to call write_file');
  const { content } = matrix.events.find(({ event_id }) => event_id === asking.id) ?? {};
  const copy = matrix.emit('group', 'bob', 'm.room.message', { ...content, body: 'Lunch?' });
  await matrix.press('ann', { ...asking, id: copy }, 'Approve');
  await matrix.press('ann', asking, 'Reject');
  await until('it is decided', () => textsIn('thread').some((text) => /: (approved|rejected)\./.test(text)));
  expect(textsIn('thread')).toContain(`${matrix.ids.ann}: rejected.`);
});

test('a delivery to a user goes to their direct room, which is made if there is none', async () => {
  const { matrix, stack, definition, hears } = await onMatrix({ solo: ['The answer'] });
  matrix.setMember('bob', 'bob', 'leave');
  await stack.api.post(`/v1/runs/${(await stack.api.finish()).id}/deliver`, {
    channels: [{ ...definition, name: 'chat' }],
  });
  await hears('ann', 'The answer');
  const { where } = await until('Bob is written to', () => matrix.seen.find((each) => each.where !== 'ann'));
  expect(matrix.membership(where, 'bob')).toBe('invite');
});
