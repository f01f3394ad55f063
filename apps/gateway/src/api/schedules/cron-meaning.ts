import cronstrue from 'cronstrue';

/** A cron line in words. Null for the few that the scheduler takes and the wording does not. */
export function meaningOf(cron: string): string | null {
  try {
    // A time comes when either of the day and the weekday fits.
    const words = cronstrue.toString(cron, {
      use24HourTimeFormat: true,
      logicalAndDayFields: cron.includes('+'),
    });
    return cron.trim().split(/\s+/).length > 5
      ? `${words} (with over five fields, the first is seconds)`
      : words;
  } catch {
    return null;
  }
}
