import * as z from 'zod';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const WHOLE = /^(\s*\d+(\.\d+)?\s*(ms|s|m|h|d))+\s*$/i;
const PART = /([\d.]+)\s*(ms|s|m|h|d)/gi;

/** Durations are stored as they are written, so that messages can quote them. */
export const durationSchema = z
  .string()
  .max(40)
  .regex(WHOLE, 'must be a duration with its unit, such as 30s, 15m or 24h');

export function durationMs(duration: string): number {
  let total = 0;
  for (const [, amount = '', unit = ''] of duration.matchAll(PART)) {
    total += Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? 0);
  }
  return Math.round(total);
}
