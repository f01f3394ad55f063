// The model plays a script, so this proves the runtime and not the answers.
import { teamSchema, type Recording, type RunView } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { storeAsEarlierRelease } from './support/earlier-release';
import { Stack, teamOf } from './support/stack';

const agents = [{ name: 'solo', check: 'false', max_attempts: 1 }];
const checked = teamSchema.parse(teamOf(agents));
const unchecked = teamSchema.parse(teamOf(agents, { policies: { accept_unchecked_work: true } }));

test("only an evaluation's trial skips checks, and a stored team or recording that asks for it still opens", async () => {
  const stack = await Stack.start([], { solo: ['Done.'] });
  const { api, bus } = stack;
  const refusal = /400.*only `convoke eval` can skip checks/;
  await expect(stack.apply(unchecked)).rejects.toThrow(refusal);
  await expect(api.post('/v1/apply', { documents: [unchecked] })).rejects.toThrow(refusal);
  await expect(api.start('Work', { team: undefined, definition: unchecked })).rejects.toThrow(refusal);

  await storeAsEarlierRelease(bus, unchecked);
  expect(await api.get('/v1/teams/team')).toMatchObject({ name: 'team' });
  expect((await api.finish()).status).toBe('failed');

  const evaluation = { unchecked: true };
  const trial = { team: undefined, definition: checked, evaluation };
  await expect(api.start('Work', { evaluation })).rejects.toThrow(/400.*definition of its own/);
  await expect(api.start('Work', { ...trial, conversation: 'c' })).rejects.toThrow(/400.*no conversation/);
  await expect((await api.human('olga')).start('Work', trial)).rejects.toThrow('403');
  const { id, status } = await api.finish('Work', trial);
  expect(status).toBe('completed');

  await stack.quiet(id);
  const recording = await api.get<Recording>(`/v1/runs/${id}/recording`);
  const replay = await api.post<RunView>('/v1/replays', {
    recording: { ...recording, snapshot: { teams: [unchecked] } },
  });
  expect((await api.ended(replay.id)).status).toBe('completed');
});
