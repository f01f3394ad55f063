import { CalendarClock } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useCan } from '../api/resources';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { LastRun } from './last-run';
import { ScheduleForm } from './schedule-form';
import { zonedTime } from './zoned-time';

const POLL_MS = 5000;

export function SchedulesPage() {
  const admin = useCan('admin');
  const schedules = useAll(
    'GET /v1/schedules',
    'schedules',
    { limit: 200 },
    {
      refetchInterval: POLL_MS,
    },
  );
  return (
    <Page
      title="Schedules"
      about="Runs that start by the clock."
      actions={
        admin && (
          <Opener title="Create Schedule" className="primary">
            {(close) => <ScheduleForm close={close} />}
          </Opener>
        )
      }
    >
      <Loaded
        query={schedules}
        empty={
          <Empty icon={CalendarClock} title="No schedules yet">
            A team can write a digest each morning, say, and send it to a chat.
          </Empty>
        }
      >
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            columns={{
              Schedule: ({ name, task }) => (
                <>
                  <strong className="name">{name}</strong>
                  <small className="clamp">{task}</small>
                </>
              ),
              Team: ({ team }) => team ?? 'Manager',
              When: ({ cron, time_zone, meaning }) => (
                <>
                  <span className="name">{meaning}</span>
                  <small>
                    <code>{cron}</code> in {time_zone}
                  </small>
                </>
              ),
              Next: ({ enabled, next_at, time_zone }) =>
                enabled && next_at ? zonedTime(next_at, time_zone) : <Status of="disabled" />,
              Last: ({ last }) => <LastRun last={last} />,
              Actions: (schedule) =>
                admin && (
                  <>
                    <Opener title={`Edit ${schedule.name}`} label="Edit">
                      {(close) => <ScheduleForm schedule={schedule} close={close} />}
                    </Opener>
                    <Delete
                      what={schedule.name}
                      remove={() =>
                        api.call(
                          'DELETE /v1/schedules/:name',
                          { name: schedule.name },
                          { ifMatch: schedule.etag },
                        )
                      }
                    >
                      It starts no more runs.
                    </Delete>
                  </>
                ),
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
