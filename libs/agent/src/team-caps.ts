import { MODEST_OUTPUT_TOKENS, type ModelSpec } from '@convoke/models';
import { teamDefinition, teamKey } from '@convoke/state';
import { allowancesFor, reservationFor, roomIn, tooLittle, type Charge } from './budget';
import type { Turn } from './turn';

const NO_CHARGE = { tokens: 0, nano_usd: 0 };
/** A call may hold this share of what is left, so that a large output cap does not shut out the calls beside it. */
const SHARE_FOR_ONE_REPLY = 1 / 8;

export type TeamGrant = { spent: string } | { maxOutputTokens: number; settle(cost?: Charge): Promise<void> };

/**
 * A team's daily and monthly caps span runs, so they are charged apart from the run's commit: in full before
 * the call, and corrected after it. A crash in between can only count too much.
 */
export async function chargeTeam(
  turn: Turn,
  spec: ModelSpec,
  inputTokens: number,
  wanted: number,
): Promise<TeamGrant> {
  const { bus } = turn.services;
  if (!turn.team.budget.daily && !turn.team.budget.monthly)
    return { maxOutputTokens: wanted, settle: () => Promise.resolve() };
  // The caps are the team's, not the run's: applying a higher one lets a paused run go on.
  const applied = (await bus.read.get(teamDefinition(turn.team.name)))?.budget;
  const { daily, monthly } = applied?.daily || applied?.monthly ? applied : turn.team.budget;
  const today = new Date().toISOString();
  const periods = [
    {
      name: 'daily',
      caps: daily ?? {},
      tokens: `tokens ${today.slice(0, 10)}`,
      cost: `nano_usd ${today.slice(0, 10)}`,
    },
    {
      name: 'monthly',
      caps: monthly ?? {},
      tokens: `tokens ${today.slice(0, 7)}`,
      cost: `nano_usd ${today.slice(0, 7)}`,
    },
  ];
  const space = teamKey(turn.team);

  const grant = await bus.transact(
    space,
    async (change): Promise<{ spent: string } | { room: number; held: Charge }> => {
      const counted = await bus.read.counters(space);
      let room = wanted;
      const allowances = periods.flatMap((period) =>
        allowancesFor(period.caps, period, spec, inputTokens).map((each) => ({ ...each, period })),
      );
      for (const allowance of allowances) {
        const left = roomIn(allowance, counted(allowance.counter));
        room = Math.min(room, left, Math.max(MODEST_OUTPUT_TOKENS, Math.floor(left * SHARE_FOR_ONE_REPLY)));
        if (tooLittle(room, wanted))
          return {
            spent: `team "${turn.team.name}" has reached its ${allowance.period.name} ${allowance.name}`,
          };
      }
      const held = reservationFor(spec, inputTokens, room);
      for (const { counter, limit, period } of allowances) {
        const amount = counter === period.tokens ? held.tokens : held.nano_usd;
        change.guard({ guard: 'at most', space, counter, limit: Math.max(limit - amount, counted(counter)) });
      }
      for (const { tokens, cost } of periods) {
        change.add(tokens, held.tokens);
        change.add(cost, held.nano_usd);
      }
      return { room, held };
    },
  );
  if ('spent' in grant) return grant;

  return {
    maxOutputTokens: grant.room,
    settle: (actual = NO_CHARGE) =>
      bus.transact(space, (change) => {
        for (const { tokens, cost } of periods) {
          change.add(tokens, actual.tokens - grant.held.tokens);
          change.add(cost, actual.nano_usd - grant.held.nano_usd);
        }
      }),
  };
}
