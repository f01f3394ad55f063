import { Problem, type ScheduleView } from '@convoke/contracts';
import { useOne } from '../api/queries';
import { useKept } from '../ui/draft';
import { Input } from '../ui/form';
import { zonedTime } from './zoned-time';

const fieldsIn = (cron: string) => cron.trim().split(/\s+/).length;

/** The API reads a sixth field as seconds, so a line from another scheduler could start a run every second. */
export function refuseSeconds(cron: string, stored?: string): void {
  if (fieldsIn(cron) > 5 && cron.trim() !== stored)
    throw new Problem(
      'invalid',
      `This has ${fieldsIn(cron)} fields, and a schedule takes five: minute, hour, day, month and weekday. Leave out seconds and years.`,
      { field: 'cron' },
    );
}

function Meaning({ cron, time_zone, stored }: { cron: string; time_zone: string; stored?: string }) {
  const isWhole = fieldsIn(cron) === 5 || cron.startsWith('@') || cron === stored;
  const { data, error } = useOne('GET /v1/schedule-times', { cron, time_zone }, { enabled: isWhole });
  if (!isWhole)
    return fieldsIn(cron) > 5
      ? `${fieldsIn(cron)} fields are too many: there is none for seconds or years.`
      : 'Once the line has five fields, this says what it means.';
  if (error) return error instanceof Problem && error.errors[0] ? error.errors[0].detail : error.message;
  if (!data) return 'Reading the line…';
  return (
    <>
      <strong>
        {data.meaning ?? cron}, in {data.time_zone}
      </strong>
      {data.times.length === 0 ? (
        <p>That time never comes.</p>
      ) : (
        <ol aria-label="Next times">
          {data.times.map((time) => (
            <li key={time}>{zonedTime(time, data.time_zone)}</li>
          ))}
        </ol>
      )}
    </>
  );
}

/** A cron line and its zone, with what they mean. */
export function CronFields({ schedule }: { schedule?: ScheduleView }) {
  const [cron, setCron] = useKept('cron', schedule?.cron ?? '');
  const [zone, setZone] = useKept(
    'zone',
    schedule?.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  );
  return (
    <>
      <div className="pair">
        <Input
          label="Cron"
          name="cron"
          className="code"
          required
          value={cron}
          onChange={({ target }) => setCron(target.value)}
          placeholder="0 9 * * 1-5"
          hint="Minute, hour, day, month, weekday."
        />
        <Input
          label="Time zone"
          name="time_zone"
          list="zones"
          required
          value={zone}
          onChange={({ target }) => setZone(target.value)}
        />
      </div>
      <datalist id="zones">
        {Intl.supportedValuesOf('timeZone').map((each) => (
          <option key={each} value={each} />
        ))}
      </datalist>
      <div className="notice cron-meaning" role="status">
        <Meaning cron={cron.trim()} time_zone={zone.trim()} stored={schedule?.cron} />
      </div>
    </>
  );
}
