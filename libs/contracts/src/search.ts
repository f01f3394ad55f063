import * as z from 'zod';

const DAY_MS = 86_400_000;
const LATEST_MS = Date.UTC(9999, 11, 31);

/** A time with its zone, or a day in UTC, which `until` includes whole. */
const bound = (daysLater: number) =>
  z
    .union([z.literal(''), z.iso.date(), z.iso.datetime({ offset: true })], {
      error: 'Write a day such as 2026-03-31, or a time such as 2026-03-31T09:00:00Z.',
    })
    .transform((text) => {
      const ms = Date.parse(text) + (text.includes('T') ? 0 : daysLater * DAY_MS);
      return text ? new Date(Math.min(ms, LATEST_MS)).toISOString() : undefined;
    })
    .optional();

/** What narrows a list of runs or of conversations. */
export const searchSchema = z.object({
  query: z.string().max(500).optional(),
  team: z.string().max(100).optional(),
  requested_by: z.string().max(200).optional(),
  since: bound(0),
  until: bound(1),
});
export const SEARCH = ['query', 'team', 'requested_by', 'since', 'until'] as const;

export const conversationChangesSchema = z.strictObject({
  title: z.string().trim().min(1, 'Write a title.').max(200),
});
