import * as z from 'zod';
import { costSchema } from './cost';

const text = z.string();

export const SPEND_DIMENSIONS = ['day', 'team', 'agent', 'model', 'person'] as const;
export type SpendDimension = (typeof SPEND_DIMENSIONS)[number];
export const MAX_SPEND_DAYS = 366;

/** What is shown for a dimension that an earlier release did not keep. */
export const NOT_RECORDED = 'not recorded';

const spendAmountsSchema = z.object({
  /** Absent from a row of an agent or a model, since one run has several. */
  runs: z.number().optional(),
  input_tokens: z.number(),
  cached_tokens: z.number(),
  cache_write_tokens: z.number(),
  output_tokens: z.number(),
  ...costSchema.shape,
});

/** It has the dimensions that were asked for. One that was not recorded is null. */
const spendRowSchema = z.object({
  day: text.optional(),
  team: text.optional(),
  agent: text.nullish(),
  model: text.nullish(),
  person: text.nullish(),
  ...spendAmountsSchema.shape,
});
export type SpendRow = z.infer<typeof spendRowSchema>;

const capUseSchema = z.object({
  team: text,
  /** Set if the cap is that of this agent of the team. */
  agent: text.optional(),
  period: z.enum(['daily', 'monthly']),
  cap: z.enum(['max_cost_usd', 'max_tokens']),
  limit: z.number(),
  /** What counts against it today or this month, without what is reserved for calls under way. */
  used: z.number(),
});
export type CapUse = z.infer<typeof capUseSchema>;

export const spendReportSchema = z.object({
  /** The zone of its days, and of the caps'. */
  time_zone: z.literal('UTC'),
  from: text,
  to: text,
  total: spendAmountsSchema,
  rows: z.array(spendRowSchema),
  caps: z.array(capUseSchema),
});
export type SpendReport = z.infer<typeof spendReportSchema>;

const DAY_MS = 86_400_000;

/** The day, in UTC, that is so many after another. */
export const daysAfter = (day: string, days: number): string =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);

/** Both ends count. */
export const countDays = (from: string, to: string): number =>
  (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;

export const daysFrom = (from: string, to: string): string[] =>
  Array.from({ length: countDays(from, to) }, (_, index) => daysAfter(from, index));
