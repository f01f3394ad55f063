import * as z from 'zod';

/** The cost of one model call in US dollars, or null if its model has no known price. */
export const callCostSchema = z.number().nullable();

/** The cost of some model calls. */
export const costSchema = z.object({
  /** US dollars, for the calls that had a price. Null in place of a 0 that would leave out the others. */
  cost_usd: z.number().nullable(),
  /** How many calls had no known price. Absent if none. */
  unpriced_calls: z.number().optional(),
});
export type Cost = z.infer<typeof costSchema>;

export const costOf = (usd: number, unpriced_calls: number): Cost =>
  unpriced_calls > 0 ? { cost_usd: usd || null, unpriced_calls } : { cost_usd: usd };

/** Adds up totals, or the events of single calls. */
export function totalCost(costs: Cost[]): Cost {
  let [usd, unpriced] = [0, 0];
  for (const { cost_usd, unpriced_calls = Number(cost_usd === null) } of costs) {
    usd += cost_usd ?? 0;
    unpriced += unpriced_calls;
  }
  return costOf(usd, unpriced);
}

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

export const describeCost = ({ cost_usd, unpriced_calls }: Cost, format = dollars): string =>
  cost_usd === null ? 'unknown' : `${format(cost_usd)}${unpriced_calls ? ' + unknown' : ''}`;

/** What follows a count of tokens in a line of text. Calls that were free add nothing. */
export const costAfterTokens = (cost: Cost): string =>
  cost.cost_usd === 0 ? '' : `, ${cost.cost_usd === null ? 'cost ' : ''}${describeCost(cost)}`;
