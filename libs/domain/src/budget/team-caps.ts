import { always, recordKind, type Bus, type Change, type Lease, type Stored } from '@convoke/bus';
import { MANAGER_TEAM, SERVICES, type Agent, type Team } from '@convoke/contracts';
import { MODEST_OUTPUT_TOKENS, unpricedCap } from '@convoke/models';
import { z } from 'zod';
import { teamKey } from '../conversations/conversations';
import { nextIds } from '../definitions/identity';
import { accountOfAgent } from './agent-caps';
import { allowancesFor, fitCall, NO_CHARGE, worstCharge, type Charge, type PlannedCall } from './allowances';
import { appliedCaps, type CapOrigins } from './spent-cap';

/** A call may hold this share of what is left, so that a large output cap does not shut out the calls beside it. */
const SHARE_FOR_ONE_REPLY = 1 / 8;

const shareOf = (room: number) => Math.max(MODEST_OUTPUT_TOKENS, Math.floor(room * SHARE_FOR_ONE_REPLY));

/** `settle` puts a call's real cost, or none, in place of what was charged. A team without caps has nothing to settle. */
export interface TeamHold {
  maxOutputTokens: number;
  settle?: (cost?: Charge) => Promise<void>;
}

/** With `unpriced`, no raise helps: a cap on money cannot count the call. */
export type TeamGrant = TeamHold | { spent: string; unpriced?: true } | 'wait';

/** Caps, with the space in which what is spent under them is counted. `owner` names them in a pause's reason. */
interface Account {
  owner: string;
  space: string;
  caps: NonNullable<Agent['budget']>;
}

interface Caller {
  snapshot: CapOrigins;
  team: Team;
  agent: Agent;
}

async function accountOfTeam(
  bus: Bus,
  snapshot: CapOrigins,
  team: Pick<Team, 'name' | 'uid' | 'budget'>,
): Promise<Account> {
  const { name, budget } = team;
  // The caps are the team's, not the run's: raising or removing one lets a paused run go on.
  const applied = (budget.daily ?? budget.monthly) && (await appliedCaps(bus, name, snapshot));
  return { owner: `team "${name}"`, space: teamKey(team), caps: applied ?? budget };
}

const managerCapsOf = ({ name, manager_caps }: Team) => (name === MANAGER_TEAM ? undefined : manager_caps);

export const hasCaps = ({ team, agent }: Caller): boolean =>
  Boolean(agent.budget ?? team.budget.daily ?? team.budget.monthly ?? managerCapsOf(team));

/** The names of the counters of one day or month. They count what is spent together with what is reserved. */
const periodSchema = () =>
  z.object({
    tokens: z.string(),
    cost: z.string(),
  });
type Period = Stored<typeof periodSchema>;

/** What a call under way has reserved, for as long as its turn has the lease that it took at `leased_at`. */
const holdSchema = () =>
  z.object({
    tokens: z.number(),
    nano_usd: z.number(),
    id: z.string(),
    turn: z.object({ service: z.enum(SERVICES), run: z.string(), actor: z.string() }).optional(),
    leased_at: z.number(),
    periods: z.array(periodSchema()),
  });
type Hold = Stored<typeof holdSchema>;
const holds = recordKind('hold', {
  owner: 'manager',
  schema: holdSchema,
  exceptions: [
    {
      by: ['team-leader', 'worker-runner'],
      may: "reserve for an actor's model call, and settle any that is over",
      when: always,
    },
  ],
});

/** The counter for the part of another that is only reserved. */
export const reservedOf = (counter: string) => `reserved ${counter}`;

export const periodOf = (date: string): Period => ({ tokens: `tokens ${date}`, cost: `nano_usd ${date}` });

function count(
  change: Change,
  periods: Period[],
  { tokens, nano_usd }: Charge,
  named = (name: string) => name,
) {
  for (const period of periods) {
    change.add(named(period.tokens), tokens);
    change.add(named(period.cost), nano_usd);
  }
}

const less = (a: Charge, b: Charge): Charge => ({
  tokens: a.tokens - b.tokens,
  nano_usd: a.nano_usd - b.nano_usd,
});

/** From here on, whatever the counters keep of the hold is spent. */
async function release(change: Change, hold: Hold): Promise<void> {
  if (!(await change.get(holds(change.space, hold.id)))) return;
  change.delete(holds(change.space, hold.id));
  count(change, hold.periods, less(NO_CHARGE, hold), reservedOf);
}

/** Nobody will settle the hold of a call that a crash cut off, and nobody knows what it cost. */
async function chargeLostHolds(bus: Bus, space: string): Promise<void> {
  const all = await bus.read.all(holds, space);
  const states = await Promise.all(all.map(async ({ turn }) => turn && bus.read.turnState(turn)));
  const lost = all.filter(({ leased_at }, index) => {
    const state = states[index];
    return state?.state !== 'running' || state.since !== leased_at;
  });
  for (const hold of lost) await bus.transact(space, (change) => release(change, hold));
}

/**
 * Daily and monthly caps span runs, so they are charged apart from the run's commit: in full before
 * the call, and corrected after it. A crash in between can only count too much. A call that would fit but for what
 * others have reserved waits for them. A call outside any run has no lease, so its charge counts as spent at once.
 */
async function charge(
  bus: Bus,
  { owner, space, caps }: Account,
  call: PlannedCall,
  lease?: Lease,
): Promise<TeamGrant> {
  const { daily = {}, monthly = {} } = caps;
  if (!call.spec.price && (daily.max_cost_usd ?? monthly.max_cost_usd))
    return { spent: unpricedCap(call.spec.ref), unpriced: true };
  const today = new Date().toISOString();
  const [day, month] = [periodOf(today.slice(0, 10)), periodOf(today.slice(0, 7))];
  const allowances = [
    ...allowancesFor(daily, day, call).map((each) => ({ ...each, name: `daily ${each.name}` })),
    ...allowancesFor(monthly, month, call).map((each) => ({
      ...each,
      name: `monthly ${each.name}`,
    })),
  ];

  const grant = await bus.transact(
    space,
    async (change): Promise<{ spent: string } | 'wait' | { room: number; hold: Hold }> => {
      const counted = await bus.read.counters(space);
      const fit = fitCall(
        allowances,
        call.maxOutputTokens,
        ({ counter }) => ({ held: counted(counter), reserved: counted(reservedOf(counter)) }),
        shareOf,
      );
      if (fit === 'wait') return fit;
      if ('spent' in fit) return { spent: `${owner} has reached its ${fit.spent.name}` };
      const worst = worstCharge(call.spec, call.inputTokens, fit.room);
      for (const { counter, limit, unit } of allowances)
        change.guard({
          guard: 'at most',
          space,
          counter,
          limit: Math.max(limit - worst[unit], counted(counter)),
        });
      const { turn: holder, token = '' } = lease ?? {};
      const hold: Hold = {
        id: change.newId(),
        turn: holder,
        leased_at: Number.parseInt(token),
        periods: [day, month],
        ...worst,
      };
      count(change, hold.periods, hold);
      if (!holder) return { room: fit.room, hold };
      change.put(holds(space, hold.id), hold);
      count(change, hold.periods, hold, reservedOf);
      return { room: fit.room, hold };
    },
  );
  if (grant === 'wait') await chargeLostHolds(bus, space);
  if (grant === 'wait' || 'spent' in grant) return grant;

  const { room, hold } = grant;
  return {
    maxOutputTokens: room,
    settle: (actual = NO_CHARGE) =>
      bus.transact(space, (change) => {
        count(change, hold.periods, less(actual, hold));
        return release(change, hold);
      }),
  };
}

/** Charges a call to its agent's caps, to its team's and, if the Manager created that team, to the Manager's as well. */
export async function chargeCaps(
  bus: Bus,
  { snapshot, team, agent }: Caller,
  call: PlannedCall,
  lease?: Lease,
): Promise<TeamGrant> {
  const budget = managerCapsOf(team);
  const accounts = await Promise.all([
    ...(agent.budget ? [accountOfAgent(bus, snapshot, team, agent)] : []),
    accountOfTeam(bus, snapshot, team),
    ...(budget
      ? [
          accountOfTeam(bus, snapshot, {
            name: MANAGER_TEAM,
            uid: await bus.read.get(nextIds(MANAGER_TEAM)),
            budget,
          }),
        ]
      : []),
  ]);
  const held: TeamHold[] = [];
  const settle = async (cost?: Charge) =>
    void (await Promise.all(held.map(async (each) => each.settle?.(cost))));
  let { maxOutputTokens } = call;
  for (const account of accounts.filter(({ caps }) => caps.daily ?? caps.monthly)) {
    const grant = await charge(bus, account, { ...call, maxOutputTokens }, lease);
    if (grant === 'wait' || 'spent' in grant) {
      await settle();
      return grant;
    }
    held.push(grant);
    ({ maxOutputTokens } = grant);
  }
  return { maxOutputTokens, settle: held.length > 0 ? settle : undefined };
}
