import { Change, STAMP_LENGTH } from '@convoke/bus';
import { scheduleSchema, SYSTEM } from '@convoke/contracts';
import { scheduleNamed } from '@convoke/domain/definitions';
import { expect, test } from '@jest/globals';
import { fire, nextTime } from './schedules';

const at = (time: string) => Date.parse(time);
const daily = (fields: object = {}) =>
  scheduleSchema.parse({
    name: 's',
    cron: '30 2 * * *',
    time_zone: 'Europe/Berlin',
    task: 'Work',
    ...fields,
  });

/** What a manager that looks at `now` makes of a schedule that was due at half past one. */
async function lookAt(now: string, fields: object, live = false) {
  const record = { ...daily(fields), next_at: '2027-01-10T01:30:00.000Z', last: null, running: 'run-1' };
  const source = {
    stored: () => Promise.resolve('0'.repeat(STAMP_LENGTH) + JSON.stringify(record)),
    length: () => Promise.resolve(0),
    all: () => Promise.resolve([]),
  };
  const change = new Change(SYSTEM, source, at(now), () => 'id');
  await fire(change, 's', () => Promise.resolve(live));
  const after = await change.get(scheduleNamed('s'));
  return [
    change.writes.filter(({ write }) => write === 'emit').length,
    after?.last?.outcome,
    after?.next_at?.slice(5, 10),
  ];
}

test('a time that a change of the clocks skips or repeats comes once', () => {
  for (const [from, days] of [
    ['2027-03-27T00:00:00Z', ['03-27', '03-28', '03-29']],
    ['2027-10-30T00:00:00Z', ['10-30', '10-31', '11-01']],
  ] as const) {
    let time: string = from;
    expect(days.map(() => (time = nextTime(daily(), at(time)) ?? '').slice(5, 10))).toEqual(days);
  }
});

test('days of missed times run once or not at all, and a queued time stays due', async () => {
  expect(await lookAt('2027-01-13T12:00:00Z', {})).toEqual([1, 'started', '01-14']);
  expect(await lookAt('2027-01-13T12:00:00Z', { on_missed: 'skip' })).toEqual([0, 'missed', '01-14']);
  expect(await lookAt('2027-01-10T01:30:01Z', { on_missed: 'skip' })).toEqual([1, 'started', '01-11']);
  expect(await lookAt('2027-01-10T01:30:01Z', { on_overlap: 'queue' }, true)).toEqual([
    0,
    'overlapped',
    '01-10',
  ]);
});
