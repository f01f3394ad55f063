import { messageOf, Problem, type Schedule } from '@convoke/contracts';
import { Cron } from 'croner';

function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** Fewer than `count` if there are no more. */
export function nextTimes(
  { cron, time_zone: timezone }: Pick<Schedule, 'cron' | 'time_zone'>,
  afterMs: number,
  count: number,
): string[] {
  try {
    if (cron.includes(':')) throw new Error('it is a date');
    return new Cron(cron, { timezone }).nextRuns(count, new Date(afterMs)).map((time) => time.toISOString());
  } catch (error) {
    const cause = messageOf(error).replace(/^Cron\w+: |\.$/g, '');
    const fields = cron.trim().split(/\s+/).length;
    const detail =
      fields === 5
        ? 'One of its fields is wrong. They are minute (0-59), hour (0-23), day (1-31), month (1-12) and weekday (0-7).'
        : 'This takes five fields, as in "0 9 * * 1-5": minute, hour, day, month and weekday.';
    throw new Problem(
      'invalid',
      `"${cron}" in zone "${timezone}" is no schedule: ${cause}. Write one such as "0 9 * * 1-5" in "Europe/Berlin".`,
      {
        errors: [
          isZone(timezone)
            ? { field: 'cron', detail }
            : { field: 'time_zone', detail: 'This is no time zone. Write one such as Europe/Berlin.' },
        ],
      },
    );
  }
}
