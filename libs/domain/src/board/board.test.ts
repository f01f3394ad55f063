import {
  Change,
  STAMP_LENGTH,
  valueOf,
  type ListRef,
  type RecordKind,
  type Ref,
  type Source,
} from '@convoke/bus';
import {
  taskHasEnded,
  taskOrderSchema,
  teamSchema,
  TOP_ACTOR,
  type BoardCommand,
  type Run,
} from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { actors, halts } from '../actors/actors';
import { startActor } from '../actors/starting';
import { runs, snapshots } from '../runs/runs';
import { acknowledgeTask } from './acknowledging';
import { applyToBoard } from './applying';
import { Board, countsFor, type Surroundings } from './board';
import { takeCommands } from './commands';
import { checkDeadline } from './deadlines';
import { links } from './links';
import { delegationCounts, inOrder, NO_DELEGATIONS, taskId, tasks, type Task } from './tasks';

const RUN = 'run-00000';
const LIMIT = 2;
const WORKERS = ['ann', 'bob', 'cat'];
const TEAM = teamSchema.parse({
  name: 'team',
  agents: [
    { name: 'lead', role: 'lead' },
    ...WORKERS.map((name) => ({ name, max_concurrent: LIMIT, max_attempts: 2 })),
  ],
});
const NOBODY_RUNS: Surroundings = {
  recall: () => Promise.resolve(''),
  turnState: () => Promise.resolve({ state: 'queued' }),
  isServed: () => Promise.resolve(false),
};

/** The rules do no I/O, so a map is all that they need. */
class Records implements Source {
  readonly map = new Map<string, string>();
  private readonly lengths = new Map<string, number>();
  private now = 0;

  stored = ({ name }: Ref<unknown>) => Promise.resolve(this.map.get(name) ?? null);
  length = ({ name }: ListRef<unknown>) => Promise.resolve(this.lengths.get(name) ?? 0);
  all = <T>(kind: RecordKind<T>) => Promise.resolve(this.list(kind));
  get = <T>({ name }: Ref<T>) => valueOf<T>(this.map.get(name) ?? null);
  list = <T>({ kind }: RecordKind<T>) =>
    [...this.map].flatMap(([name, stored]) => (name.startsWith(`${kind}:`) ? [valueOf(stored) as T] : []));

  async commit(rule: (change: Change) => unknown): Promise<Change> {
    const change = new Change(RUN, this, (this.now += 3_600_000), () => String(this.now));
    await rule(change);
    for (const write of change.writes) {
      if (write.write === 'put') this.map.set(write.ref.name, '0'.repeat(STAMP_LENGTH) + write.json);
      if (write.write === 'delete') this.map.delete(write.ref.name);
      if (write.write === 'append')
        this.lengths.set(write.list.name, (this.lengths.get(write.list.name) ?? 0) + 1);
    }
    return change;
  }

  apply = (rule: (board: Board) => Promise<unknown>) =>
    this.commit((change) => applyToBoard(change, NOBODY_RUNS, rule));
  ask = (actor: string, call_id: string, command: BoardCommand) =>
    this.apply((board) => takeCommands(board, { actor, commands: [{ call_id, command }] }));
}

async function emptyBoard(): Promise<Records> {
  const records = new Records();
  await records.commit((change) => {
    change.put(runs(RUN), { id: RUN, team: 'team', agent: 'lead', status: 'running' } as Run);
    change.put(snapshots(RUN), { teams: [TEAM] });
    startActor(change, { id: TOP_ACTOR, kind: 'lead', team: 'team', agent: 'lead', task: null }, []);
  });
  return records;
}

const create = (order: object): BoardCommand => ({
  type: 'create',
  wait: false,
  order: taskOrderSchema.parse({ title: 'Work', description: 'Work', ...order }),
});
const submit = (passed: boolean, result = 'ACCEPT'): BoardCommand => ({
  type: 'submit',
  submission: {
    result,
    version: 0,
    files: [],
    evidence: [{ kind: 'check', passed, detail: '', version: 0 }],
  },
});

const maybe = <T>(arbitrary: fc.Arbitrary<T>, freq = 4) => fc.option(arbitrary, { nil: undefined, freq });
const anyTask = fc.integer({ min: 1, max: 6 }).map((number) => taskId(RUN, number));
const anyWorker = fc.constantFrom(...WORKERS);
const byLead = fc.oneof(
  {
    weight: 3,
    arbitrary: fc
      .record({
        title: fc.nat(30).map(String),
        assignee: maybe(anyWorker, 8),
        reviewer: maybe(anyWorker, 2),
        dependencies: fc.array(anyTask, { maxLength: 2, size: 'xsmall' }),
      })
      .map((order) => create({ ...order, description: order.title })),
  },
  fc.record({
    type: fc.constant('update' as const),
    task: anyTask,
    status: maybe(fc.constantFrom('cancelled', 'pending', 'completed', 'blocked', 'failed'), 2),
    assignee: maybe(anyWorker, 2),
    dependencies: maybe(fc.array(anyTask, { maxLength: 2 }), 2),
  }),
  fc.record({ type: fc.constant('message' as const), to: anyWorker, text: fc.constant('Help') }),
);
const byWorker = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.constantFrom(submit(true), submit(true), submit(false), submit(true, 'REJECT')),
  },
  {
    weight: 2,
    arbitrary: fc.constantFrom<BoardCommand>(
      { type: 'acknowledge' },
      { type: 'block', reason: 'Stuck' },
      { type: 'fail', reason: 'Broke' },
    ),
  },
  fc.record({ type: fc.constant('claim' as const), task: anyTask }),
);

/** `actor` picks among all that there have ever been, so commands come late and out of order. */
const anyMove = fc.oneof(
  { weight: 4, arbitrary: fc.record({ lead: byLead }) },
  { weight: 6, arbitrary: fc.record({ actor: fc.nat(50), worker: byWorker }) },
  fc.record({ deadline: anyTask }),
  fc.record({ again: fc.nat(50) }),
);

function expectSound(records: Records, before: Task[]): void {
  const all = inOrder(records.list(tasks));
  const byId = new Map(all.map((task) => [task.id, task]));
  for (const task of before.filter(({ status }) => status === 'completed'))
    expect(byId.get(task.id)?.status).toBe('completed');

  for (const task of all) {
    const dependencies = task.dependencies.map((id) => byId.get(id) as Task);
    const atWork = ['assigned', 'in_progress', 'in_review'].includes(task.status);
    if (atWork || task.status === 'completed')
      expect(dependencies.filter(({ status }) => status !== 'completed')).toEqual([]);
    if (task.status === 'completed')
      expect(task.evidence.at(-1)).toMatchObject({ passed: true, kind: task.reviewer ? 'review' : 'check' });
    if (taskHasEnded(task.status)) expect([task.actor, task.place]).toEqual([null, null]);
    if (atWork) expect(task.place?.queued_at).toBeNull();
    // Nothing waits without a reason.
    if (task.status === 'pending' && task.assigned_to && !task.place)
      expect(dependencies.map(({ status }) => status)).toEqual(
        expect.arrayContaining([expect.stringMatching(/pending|assigned|in_/)]),
      );
    const earlier = new Set(task.dependencies);
    for (const id of earlier) for (const next of byId.get(id)?.dependencies ?? []) earlier.add(next);
    expect(earlier).not.toContain(task.id);
  }

  for (const link of new Set(all.flatMap(({ place }) => place?.link ?? []))) {
    const on = all.filter(({ place }) => place?.link === link);
    const active = on.filter(({ place }) => place?.queued_at === null).length;
    expect([active, records.get(links(RUN, link))?.active]).toEqual([Math.min(on.length, LIMIT), active]);
  }
  const sum = (count: 'open' | 'moving') => all.reduce((total, task) => total + countsFor(task)[count], 0);
  expect(records.get(delegationCounts(RUN, TOP_ACTOR)) ?? NO_DELEGATIONS).toMatchObject({
    open: sum('open'),
    moving: sum('moving'),
  });
  const working = records.list(actors).filter(({ id }) => id !== TOP_ACTOR && !records.get(halts(RUN, id)));
  expect(working.map(({ id }) => id).sort()).toEqual(all.flatMap(({ actor }) => actor?.id ?? []).sort());
}

test('the board stays sound under any commands, however they are repeated and reordered', async () => {
  const reached = new Set<string>();
  const property = fc.asyncProperty(fc.array(anyMove, { minLength: 30, maxLength: 60 }), async (moves) => {
    const records = await emptyBoard();
    const sent: Parameters<Records['ask']>[] = [];
    for (const move of moves) {
      const before = records.list(tasks);
      const workers = records.list(actors).slice(1).reverse();
      const worker = 'actor' in move ? workers[move.actor % workers.length] : undefined;
      if ('lead' in move) sent.push([TOP_ACTOR, `call-${sent.length}`, move.lead]);
      if ('worker' in move && worker) sent.push([worker.id, `call-${sent.length}`, move.worker]);
      const asking =
        'again' in move ? sent[move.again % sent.length] : 'lead' in move || worker ? sent.at(-1) : undefined;
      const late = asking && records.get(halts(RUN, asking[0]));
      if (asking) await records.ask(...asking);
      if ('deadline' in move && records.get(tasks(RUN, move.deadline)))
        await records.apply((board) => checkDeadline(board, move.deadline));
      if (late) expect(records.list(tasks)).toEqual(before);
      expectSound(records, before);
      for (const { status } of records.list(tasks)) reached.add(status);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 80 });
  expect(reached.size).toBe(8);
});

test('refuses a late acknowledgement after reassignment', async () => {
  const records = await emptyBoard();
  const id = taskId(RUN, 1);
  await records.ask(TOP_ACTOR, 'a', create({ assignee: 'ann' }));
  await records.apply((board) => checkDeadline(board, id));
  await records.ask(`${id}.1`, 'b', { type: 'acknowledge' });
  await records.commit((change) =>
    acknowledgeTask(change, records.get(runs(RUN)) as Run, { teams: [TEAM] }, id, `${id}.1`),
  );
  expect(records.get(tasks(RUN, id))).toMatchObject({
    assigned_to: 'bob',
    status: 'assigned',
    acknowledged_at: null,
  });
});

test("an assignee's own acknowledgement decides all that the board's would, from the task's record alone", async () => {
  const id = taskId(RUN, 1);
  const [own, asked] = await Promise.all([emptyBoard(), emptyBoard()]);
  for (const records of [own, asked]) await records.ask(TOP_ACTOR, 'a', create({ assignee: 'ann' }));
  const acknowledgeAs = (actor: string) =>
    own.commit((change) => acknowledgeTask(change, own.get(runs(RUN)) as Run, { teams: [TEAM] }, id, actor));

  const { guards, writes } = await acknowledgeAs(`${id}.1`);
  const byBoard = await asked.ask(`${id}.1`, 'b', { type: 'acknowledge' });
  expect(own.get(tasks(RUN, id))?.status).toBe('in_progress');
  expect(own.map).toEqual(asked.map);
  expect(writes).toEqual(
    byBoard.writes.filter((write) => !('ref' in write) || write.ref.name === tasks(RUN, id).name),
  );
  expect(guards).toMatchObject([{ guard: 'stamp', ref: { name: tasks(RUN, id).name } }]);
  expect((await acknowledgeAs(`${id}.1`)).writes).toEqual([]);
});

test('counts a submission that comes twice as one attempt', async () => {
  const records = await emptyBoard();
  const id = taskId(RUN, 1);
  await records.ask(TOP_ACTOR, 'a', create({ assignee: 'ann' }));
  for (let n = 0; n < 3; n++) await records.ask(`${id}.1`, 'b', submit(false));
  expect(records.get(tasks(RUN, id))).toMatchObject({ status: 'in_progress', attempts: 1 });
});
