import {
  deletes,
  recordKind,
  type Bus,
  type Change,
  type Stored,
  type Timer,
  type TimerRule,
} from '@convoke/bus';
import {
  SERVICES,
  TROUBLE_KINDS,
  troubleSourceSchema,
  type RunView,
  type ServiceName,
} from '@convoke/contracts';
import { z } from 'zod';
import { conclusions } from '../runs/runs';
import { actorAddressSchema, halts, ownActor, turnOf, type ActorAddress } from './actors';

/** What an actor waits for, as people see it. It is there from a failed try until a model writes or the actor gets further. */
const shownTroubleSchema = () =>
  z.object({
    actor: actorAddressSchema(),
    agent: z.string(),
    kind: z.enum(TROUBLE_KINDS),
    description: z.string(),
    since: z.string(),
    next_try_at: z.string().optional(),
    source: troubleSourceSchema.optional(),
    team: z.string().optional(),
  });
export type ShownTrouble = Stored<typeof shownTroubleSchema>;

/** By actor. */
export const troubles = recordKind('trouble', {
  owner: ownActor,
  schema: shownTroubleSchema,
  exceptions: [
    { by: SERVICES, may: 'clear it away when it has all waiting actors try again', when: deletes },
  ],
});
/** When a run's people were last told of each trouble. A run that never waited has no such record. */
export const troubleNotices = recordKind('trouble-notices', {
  owner: 'manager',
  schema: () => z.record(z.string(), z.number()),
  exceptions: [
    {
      by: ['team-leader', 'worker-runner'],
      may: 'note what its actor has told',
      when: (write) => write.action !== 'delete',
    },
  ],
});

export const RETRY_TIMER = 'next-try';
/** Members are `<run> <actor>`. */
const WAITING_INDEX = 'waiting';
const PAGE = 500;

const timerOf = (run: string, actor: ActorAddress): Timer => ({
  service: turnOf(run, actor).service,
  kind: RETRY_TIMER,
  run,
  id: actor.id,
});

/** A timer wakes the actor, so until then it holds nothing, and its run can end without it. */
export function showTrouble(change: Change, trouble: ShownTrouble, retryInMs: number): void {
  const { space: run } = change;
  const next_try_at = new Date(change.now + retryInMs).toISOString();
  change.put(troubles(run, trouble.actor.id), { ...trouble, next_try_at });
  change.index(WAITING_INDEX, `${run} ${trouble.actor.id}`);
  change.schedule(timerOf(run, trouble.actor), retryInMs);
}

export function hideTrouble(change: Change, actor: ActorAddress): void {
  const { space: run } = change;
  change.delete(troubles(run, actor.id));
  change.unindex(WAITING_INDEX, `${run} ${actor.id}`);
  change.unschedule(timerOf(run, actor));
}

async function tryAgain(change: Change, actor: string): Promise<void> {
  const { space: run } = change;
  const [trouble, concluded, halted] = await Promise.all([
    change.get(troubles(run, actor)),
    change.get(conclusions(run)),
    change.get(halts(run, actor)),
  ]);
  if (!trouble) change.unindex(WAITING_INDEX, `${run} ${actor}`);
  else if (concluded || halted) hideTrouble(change, trouble.actor);
  else change.wake(turnOf(run, trouble.actor));
}

export const retryRule: TimerRule =
  ({ id }) =>
  (change) =>
    tryAgain(change, id);

/** Has every waiting actor, or those of one service, try at once: something has changed that may have mended its trouble. */
export async function retryWaitingActors(bus: Bus, service?: ServiceName): Promise<void> {
  for (let after: string | undefined, more = true; more;) {
    const members = await bus.read.oldest(WAITING_INDEX, PAGE, after);
    for (const member of members) {
      const [run = '', actor = ''] = member.split(' ');
      const trouble = await bus.read.get(troubles(run, actor));
      if (trouble && service && turnOf(run, trouble.actor).service !== service) continue;
      if (await bus.mayAdvance(run)) await bus.transact(run, (change) => tryAgain(change, actor));
    }
    after = members.at(-1);
    more = members.length === PAGE;
  }
}

/** The troubles that a live run waits for, the oldest first. */
export async function troublesOf({ read }: Bus, run: string): Promise<RunView['waiting_on']> {
  if (!(await read.get(troubleNotices(run)))) return [];
  const all = await read.all(troubles, run);
  const halted = await Promise.all(all.map(({ actor }) => read.get(halts(run, actor.id))));
  return all
    .filter((_, index) => !halted[index])
    .sort((a, b) => a.since.localeCompare(b.since))
    .map(({ actor, ...trouble }) => ({ ...trouble, id: null, actor: actor.id }));
}
