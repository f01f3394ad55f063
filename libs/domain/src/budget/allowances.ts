import { worstCostUsd, type ModelSpec } from '@convoke/models';
import { NANO_PER_USD } from './spend';

/** A reply cannot be of use in less. */
const MIN_OUTPUT_TOKENS = 128;
/** With this much room a call goes ahead rather than wait for others' reservations to settle. */
const AMPLE_OUTPUT_TOKENS = 2048;

/** A model call that is yet to be paid for. */
export interface PlannedCall {
  spec: ModelSpec;
  inputTokens: number;
  maxOutputTokens: number;
}

export interface Charge {
  tokens: number;
  nano_usd: number;
}

export const NO_CHARGE: Charge = { tokens: 0, nano_usd: 0 };

export const nanoUsd = (usd: number): number => Math.ceil(usd * NANO_PER_USD);

export const worstCharge = (spec: ModelSpec, inputTokens: number, outputTokens: number): Charge => ({
  tokens: inputTokens + outputTokens,
  nano_usd: nanoUsd(worstCostUsd(spec, inputTokens, outputTokens)),
});

/** One cap of a run or of a team, with what a call would take of it. */
export interface Allowance {
  /** How a human knows it: `max_tokens (500000)`. */
  name: string;
  unit: keyof Charge;
  /** It counts what is spent together with what is reserved. */
  counter: string;
  limit: number;
  forInput: number;
  perOutputToken: number;
}

export function allowancesFor(
  { max_tokens: tokens, max_cost_usd: usd }: { max_tokens?: number; max_cost_usd?: number },
  counters: { tokens: string; cost: string },
  { spec, inputTokens }: PlannedCall,
): Allowance[] {
  const allowances: Allowance[] = [];
  if (tokens)
    allowances.push({
      name: `max_tokens (${tokens})`,
      unit: 'tokens',
      counter: counters.tokens,
      limit: tokens,
      forInput: inputTokens,
      perOutputToken: 1,
    });
  if (usd)
    allowances.push({
      name: `max_cost_usd (${usd})`,
      unit: 'nano_usd',
      counter: counters.cost,
      limit: nanoUsd(usd),
      forInput: worstCostUsd(spec, inputTokens, 0) * NANO_PER_USD,
      perOutputToken: worstCostUsd(spec, 0, 1) * NANO_PER_USD,
    });
  return allowances;
}

function outputRoom({ limit, forInput, perOutputToken }: Allowance, held: number): number {
  const left = limit - held - Math.ceil(forInput);
  return left < 0 ? 0 : perOutputToken > 0 ? Math.floor(left / perOutputToken) : Infinity;
}

/**
 * The one rule of the budget: how long a reply the caps leave room for. A call that would fit but for what others have
 * reserved waits for them. `share` says how much of the room that is left one call may hold.
 */
export function fitCall(
  allowances: Allowance[],
  wanted: number,
  usedOf: (allowance: Allowance) => { held: number; reserved: number },
  share = (room: number) => room,
): { room: number } | { spent: Allowance } | 'wait' {
  let [room, alone] = [wanted, wanted];
  for (const allowance of allowances) {
    const { held, reserved } = usedOf(allowance);
    const left = outputRoom(allowance, held);
    room = Math.min(room, left, share(left));
    alone = Math.min(alone, outputRoom(allowance, held - reserved));
    if (alone < Math.min(MIN_OUTPUT_TOKENS, wanted)) return { spent: allowance };
  }
  return room < Math.min(alone, AMPLE_OUTPUT_TOKENS) ? 'wait' : { room };
}
