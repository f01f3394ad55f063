import { latch, until, type RedisGroup } from '@convoke/testing';
import { expect } from '@jest/globals';
import { after, delegate, write } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';

const RUNS = 12;

/**
 * Brings a dozen runs to where each worker has written one file and waits for its model, lets `fault` happen, and
 * sees them all finish. The models play scripts, so this proves the runtime and not the answers.
 */
export async function finishesThrough(group: RedisGroup, fault: (stack: Stack) => Promise<unknown>) {
  const begun = latch();
  const stack = await Stack.start(
    teamOf([LEAD, 'worker']),
    {
      lead: [delegate('worker'), 'Done.'],
      worker: [write('before.md'), after(begun.opened, write('after.md')), 'Written.'],
    },
    { env: { REDIS_URL: group.url } },
  );
  const runs = await Promise.all(Array.from({ length: RUNS }, () => stack.api.start()));
  await until('every worker waits', () => stack.model.of('worker').length === 2 * RUNS);
  await fault(stack).finally(begun.open);

  for (const id of runs) {
    await until('the run can be read', async () => (await stack.api.fetch('GET', `/v1/runs/${id}`)).ok);
    expect(await stack.api.ended(id)).toMatchObject({ status: 'completed', answer: 'Done.' });
    expect(await stack.api.paths(id)).toEqual(['after.md', 'before.md']);
    expect(await stack.events(id, 'run.ended')).toHaveLength(1);
  }
  const firstSteps = stack.model.requests.filter(({ step }) => step === 0);
  expect(firstSteps).toHaveLength(2 * RUNS);
  expect(await stack.api.finish()).toMatchObject({ status: 'completed' });
  return stack;
}
