import { Bus, misfitOf, type Change, type RecordKind } from '@convoke/bus';
import { SERVICES, TOP_ACTOR } from '@convoke/contracts';
import { auditEntries } from '@convoke/domain/access';
import { actors, deliver, halts, inboxes, transcripts } from '@convoke/domain/actors';
import { approvals } from '@convoke/domain/approvals';
import { delegationCounts, tasks } from '@convoke/domain/board';
import { conclusions, runs, snapshots } from '@convoke/domain/runs';
import { journals, runWorkspaces } from '@convoke/domain/workspaces';
import { takeUndeclaredWrites, until } from '@convoke/testing';
import { expect, jest, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { storeEarlierRelease } from './support/earlier-release';
import { delegate } from './support/plays';
import { LEAD, Stack, teamOf } from './support/stack';

test("a service is refused a write that the record's declaration does not allow it, and the test hears of it", async () => {
  const opening = jest.spyOn(Bus, 'open');
  atEnd(() => opening.mockRestore());
  // A stopped worker leaves its task `assigned`.
  const team = teamOf([LEAD, { name: 'worker', state: 'stopped' }]);
  const { api, bus } = await Stack.start(team, { lead: [delegate('worker')] });
  const index = opening.mock.calls.findIndex(([{ service }]) => service === 'worker-runner');
  const runner = (await opening.mock.results[index]?.value) as Bus;
  const id = await api.start();
  const task = await until('the task is assigned', async () => (await bus.read.all(tasks, id))[0]);
  const ref = tasks(id, task.id);
  const putTask = (fields: object) => (change: Change) => change.put(ref, { ...task, ...fields });
  const refused: [(change: Change) => unknown, string][] = [
    [
      putTask({ status: 'completed' }),
      'its owner is the team-leader. The worker-runner may only acknowledge it',
    ],
    [putTask({ status: 'in_progress', check: 'true' }), 'may only acknowledge it'],
    [putTask({ status: 'in_progress', acknowledged_at: 1 }), 'it does not fit its schema'],
    [(change) => change.delete(runs(id)), `may not delete "run:" in ${id}: its owner is the manager.`],
    [(change) => change.trim(inboxes(id, TOP_ACTOR), 1), 'may only fill it'],
    [
      (change) => change.append(transcripts(id, TOP_ACTOR), { role: 'user', text: 'Hi' }),
      'its owner is the team-leader.',
    ],
  ];
  for (const [rule, why] of refused) {
    await expect(runner.transact(id, rule)).rejects.toThrow(why);
    expect(takeUndeclaredWrites()).toContain(why);
  }
  expect(await bus.read.get(ref)).toEqual(task);

  await runner.transact(id, (change) => {
    putTask({ status: 'in_progress', acknowledged_at: change.nowIso })(change);
    deliver(change, { id: TOP_ACTOR, kind: 'lead' }, { type: 'check stopped' }, false);
  });
  expect((await bus.read.get(ref))?.status).toBe('in_progress');
});

test('the schemas accept the runs that release 0.1.0 stored', async () => {
  const { bus } = await Stack.start([], {}, { without: [...SERVICES] });
  const ids = Object.values((await storeEarlierRelease(bus)).runs);
  const kinds = [
    runs,
    snapshots,
    conclusions,
    runWorkspaces,
    tasks,
    delegationCounts,
    actors,
    halts,
    approvals,
    auditEntries,
  ];
  const readers = [
    ...kinds.map((kind: RecordKind<unknown>) => [kind(''), (id: string) => bus.read.all(kind, id)] as const),
    [journals(''), (id: string) => bus.read.items(journals(id))] as const,
    [transcripts(''), (id: string) => bus.read.items(transcripts(id, TOP_ACTOR))] as const,
  ];
  for (const [ref, read] of readers) {
    const values = (await Promise.all(ids.map<Promise<unknown[]>>(read))).flat();
    expect([ref.name, ...new Set(values.map((value) => misfitOf(ref, value) ?? 'fits'))]).toEqual([
      ref.name,
      'fits',
    ]);
  }
});
