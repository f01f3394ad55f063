import { scheduleSchema, type ScheduleView } from '@convoke/contracts';
import type { RequestOptions } from '@convoke/sdk';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { useTeams } from '../api/resources';
import { useKept } from '../ui/draft';
import { Editing, type IfUnchanged } from '../ui/editing';
import { Check, Form, Input, Select, TextArea, type Option, type Values } from '../ui/form';
import { IF_NEW } from '../ui/if-new';
import { CronFields, refuseSeconds } from './cron-fields';

interface Props {
  schedule?: ScheduleView;
  close: () => void;
}

/** What is chosen now stays among the options, even if it is gone or the others have not loaded. */
const optionsOf = (chosen: string | undefined, all: { name: string }[] = []): Option[] =>
  [...new Set([...(chosen ? [chosen] : []), ...all.map(({ name }) => name)])].map((name) => [name, name]);

export const ScheduleForm = ({ schedule, ...rest }: Props) =>
  schedule ? (
    <Editing of={schedule} reread={() => api.call('GET /v1/schedules/:name', { name: schedule.name })}>
      {(shown, ifUnchanged) => <Fields schedule={shown} ifUnchanged={ifUnchanged} {...rest} />}
    </Editing>
  ) : (
    <Fields ifUnchanged={(write) => write(IF_NEW)} {...rest} />
  );

function Fields({ schedule, close, ifUnchanged }: Props & { ifUnchanged: IfUnchanged }) {
  const teams = useTeams().data;
  const channels = useAll('GET /v1/channels', 'channels', { limit: 200 }).data;
  const [channel, setChannel] = useKept('channel', schedule?.deliver_to?.channel ?? '');
  async function save(values: Values, options: RequestOptions): Promise<void> {
    const name = values.text('name');
    refuseSeconds(values.text('cron'), schedule?.cron);
    await api.call(
      'PUT /v1/schedules/:name',
      {
        name,
        body: {
          cron: values.text('cron'),
          time_zone: values.optional('time_zone'),
          team: values.optional('team'),
          task: values.text('task'),
          on_overlap: values.choice('on_overlap', scheduleSchema.shape.on_overlap),
          on_missed: values.choice('on_missed', scheduleSchema.shape.on_missed),
          deliver_to: channel ? { channel, chat: values.text('chat') } : undefined,
          enabled: values.checked('enabled'),
        },
      },
      options,
    );
  }
  return (
    <Form save={(values) => ifUnchanged((options) => save(values, options))} close={close}>
      <div className="pair">
        <Input
          label="Name"
          name="name"
          required
          readOnly={!!schedule}
          defaultValue={schedule?.name}
          placeholder="morning-digest"
        />
        <Select
          label="Team"
          name="team"
          defaultValue={schedule?.team}
          options={[['', 'Manager'], ...optionsOf(schedule?.team, teams)]}
        />
      </div>
      <TextArea label="Task" name="task" required defaultValue={schedule?.task} />
      <CronFields schedule={schedule} />
      <div className="pair">
        <Select
          label="If the last run is still live"
          name="on_overlap"
          defaultValue={schedule?.on_overlap}
          options={[
            ['skip', 'Skip this time'],
            ['queue', 'Start when it ends'],
            ['allow', 'Start anyway'],
          ]}
        />
        <Select
          label="If Convoke was down"
          name="on_missed"
          defaultValue={schedule?.on_missed}
          options={[
            ['run', 'Run once on return'],
            ['skip', 'Skip that time'],
          ]}
        />
        <Select
          label="Send the result to"
          value={channel}
          onChange={({ target }) => setChannel(target.value)}
          options={[
            ['', 'Nowhere: keep it with the run'],
            ...optionsOf(schedule?.deliver_to?.channel, channels),
          ]}
        />
        {channel && <Input label="Chat id" name="chat" required defaultValue={schedule?.deliver_to?.chat} />}
      </div>
      <Check label="Enabled" name="enabled" defaultChecked={schedule?.enabled ?? true} />
    </Form>
  );
}
