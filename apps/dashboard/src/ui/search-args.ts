import { startOfDay } from './filter-bar';

/** Filters as a list of runs or conversations takes them. Their days are those of the visitor's time zone. */
export const searchArgs = (values: Record<'query' | 'team' | 'since' | 'until', string>) => ({
  query: values.query.trim() || null,
  team: values.team || null,
  since: startOfDay(values.since),
  until: startOfDay(values.until, 1),
});
