import { channelSchema, CHAT_KINDS, CHAT_PLATFORMS, Problem, type ChatKind } from '@convoke/contracts';
import { Fragment } from 'react';
import { api } from '../api/gateway';
import { useAgents } from '../api/resources';
import { addresseeOf } from '../chat/addressees';
import { useKept } from '../ui/draft';
import { Editing, unconditionally, type IfUnchanged } from '../ui/editing';
import { Check, Form, Input, Select, type Option, type Values } from '../ui/form';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { BindingField } from './binding-field';
import { PlatformFields, type ChannelView } from './platform-fields';
import { PolicyFields } from './policy-fields';

const PROGRESS: Option[] = [
  ['direct', 'Direct: one message that is kept up to date'],
  ['leader', 'Leader: the lead decides what to tell'],
  ['off', 'Off'],
];

interface Props {
  channel?: ChannelView;
  /** The names that are in use. */
  taken: string[];
  close: () => void;
}

export const ChannelForm = ({ channel, ...rest }: Props) =>
  channel ? (
    <Editing of={channel} reread={() => api.call('GET /v1/channels/:name', { name: channel.name })}>
      {(shown, ifUnchanged) => <Fields channel={shown} ifUnchanged={ifUnchanged} {...rest} />}
    </Editing>
  ) : (
    <Fields ifUnchanged={unconditionally} {...rest} />
  );

function channelIn(values: Values, kind: ChatKind) {
  const { needed, optional } = CHAT_PLATFORMS[kind];
  const { dm_policy, group_policy, progress } = channelSchema.shape;
  return {
    kind,
    ...addresseeOf(values.text('agent')),
    ...Object.fromEntries(
      Object.keys({ ...needed, ...optional }).map((name) => [name, values.optional(name)]),
    ),
    mode: values.checked('mode') ? ('webhook' as const) : undefined,
    allow_from: values.list('allow_from'),
    dm_policy: values.choice('dm_policy', dm_policy),
    group_policy: values.choice('group_policy', group_policy),
    progress: values.choice('progress', progress),
    require_mention: values.checked('require_mention'),
    enabled: values.checked('enabled'),
  };
}

function Fields({ channel, taken, close, ifUnchanged }: Props & { ifUnchanged: IfUnchanged }) {
  const [kind, setKind] = useKept<ChatKind>('kind', channel?.kind ?? 'telegram');
  const { needed, optional, webhookSecrets } = CHAT_PLATFORMS[kind];

  async function save(values: Values): Promise<void> {
    const name = values.text('name');
    if (!channel && taken.includes(name))
      throw new Problem('conflict', `There already is a channel "${name}".`, { field: 'name' });
    const body = channelIn(values, kind);
    await ifUnchanged((options) => api.call('PUT /v1/channels/:name', { name, body }, options));
  }

  return (
    <Loaded query={useAgents()}>
      {(agents) => (
        <Form save={save} close={close}>
          <div className="pair">
            <Select
              label="Channel type"
              name="kind"
              value={kind}
              disabled={!!channel}
              onChange={({ target }) => setKind(target.value as ChatKind)}
              options={CHAT_KINDS.map((each) => [each, words(each)])}
            />
            <Input
              label="Name"
              name="name"
              required
              readOnly={!!channel}
              defaultValue={channel?.name}
              placeholder={`team-${kind}`}
            />
          </div>
          <BindingField agents={agents} bound={channel} />
          <PlatformFields key={kind} labels={needed} channel={channel} required />
          <PolicyFields channel={channel} />
          <details>
            <summary>More settings</summary>
            <div className="form">
              <Select label="Progress" name="progress" defaultValue={channel?.progress} options={PROGRESS} />
              <Check
                label="In groups, answer only when mentioned"
                name="require_mention"
                defaultChecked={channel?.require_mention ?? true}
              />
              <Fragment key={kind}>
                {webhookSecrets && (
                  <Check
                    label="Receive by webhook"
                    name="mode"
                    defaultChecked={channel?.mode === 'webhook'}
                  />
                )}
                <PlatformFields labels={optional} channel={channel} />
              </Fragment>
            </div>
          </details>
          <Check label="Enabled" name="enabled" defaultChecked={channel?.enabled ?? true} />
        </Form>
      )}
    </Loaded>
  );
}
