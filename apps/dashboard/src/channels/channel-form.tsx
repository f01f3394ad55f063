import {
  CHANNEL_SECRETS,
  channelSchema,
  CHAT_KINDS,
  CHAT_PLATFORMS,
  type Channel,
  type ChatKind,
} from '@convoke/contracts';
import type { ReplyOf, RequestOptions } from '@convoke/sdk';
import { useState } from 'react';
import { api } from '../api/gateway';
import { isManager, useAgents } from '../api/resources';
import { addresseeOf, valueOf } from '../chat/addressees';
import { PROGRESS } from '../teams/team-form';
import { Editing, unconditionally, type IfUnchanged } from '../ui/editing';
import { Check, Form, Input, Select, type Option, type Values } from '../ui/form';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';

/** `credentials` names those that are set. */
export type ChannelView = ReplyOf<'GET /v1/channels/:name'>;

type Field = [name: keyof Channel, label: string, shown?: 'shown'];

const fieldsOf = (labels: Record<string, string>) =>
  Object.entries(labels).map(
    ([name, label]) =>
      [name, label, CHANNEL_SECRETS.some((each) => each === name) ? undefined : 'shown'] as Field,
  );

const POLICIES: Option[] = [
  ['allowlist', 'Only those listed'],
  ['open', 'Anyone'],
  ['disabled', 'Nobody'],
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

function Fields({ channel, taken, close, ifUnchanged }: Props & { ifUnchanged: IfUnchanged }) {
  const [kind, setKind] = useState(channel?.kind ?? 'telegram');
  const platform = CHAT_PLATFORMS[kind];
  const [needed, more] = [fieldsOf(platform.needed), fieldsOf(platform.optional)];
  const hookable = platform.webhookSecrets !== undefined;
  const bound = valueOf(channel ?? {});

  async function save(values: Values, options: RequestOptions): Promise<void> {
    const name = values.text('name');
    if (!channel && taken.includes(name)) throw new Error(`There already is a channel "${name}".`);
    await api.call(
      'PUT /v1/channels/:name',
      {
        name,
        body: {
          kind,
          ...addresseeOf(values.text('to')),
          ...Object.fromEntries([...needed, ...more].map(([field]) => [field, values.optional(field)])),
          mode: values.checked('webhook') ? 'webhook' : undefined,
          allow_from: values.list('allow_from'),
          dm_policy: values.choice('dm_policy', channelSchema.shape.dm_policy),
          group_policy: values.choice('group_policy', channelSchema.shape.group_policy),
          progress: values.choice('progress', channelSchema.shape.progress),
          require_mention: values.checked('require_mention'),
          enabled: values.checked('enabled'),
        },
      },
      options,
    );
  }

  const input =
    (required: boolean) =>
    ([name, label, shown]: Field) => {
      const kept = channel?.credentials.includes(name);
      return (
        <Input
          key={kind + name}
          label={label}
          name={name}
          type={shown ? 'text' : 'password'}
          required={required && !kept}
          defaultValue={channel?.[name] as string | undefined}
          placeholder={kept ? 'Stored. Leave empty to keep it.' : undefined}
        />
      );
    };

  return (
    <Loaded query={useAgents()}>
      {(agents) => {
        // Only a lead or a standalone agent faces a channel: members get their work by delegation.
        const targets = agents.flatMap((agent): Option[] => {
          const { agent_key, team, leads } = agent;
          if (isManager(agent) || (team && !leads)) return [];
          return [
            team ? [valueOf({ team }), `${agent_key} (${team})`] : [valueOf({ agent: agent_key }), agent_key],
          ];
        });
        if (bound && !targets.some(([value]) => value === bound))
          targets.push([bound, channel?.team ?? channel?.agent ?? '']);
        return (
          <Form save={(values) => ifUnchanged((options) => save(values, options))} close={close}>
            <div className="pair">
              <Select
                label="Channel type"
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
            <Select
              label="Agent"
              name="to"
              defaultValue={bound}
              options={[['', 'Manager'], ...targets]}
              hint="Who answers. A lead answers for its team."
            />
            {needed.map(input(true))}
            <div className="pair">
              <Select
                label="DM policy"
                name="dm_policy"
                defaultValue={channel?.dm_policy}
                options={[['pairing', 'Strangers ask to be paired'], ...POLICIES]}
              />
              <Select
                label="Group policy"
                name="group_policy"
                defaultValue={channel?.group_policy}
                options={POLICIES}
              />
            </div>
            <Input
              label="Allowed users and chats"
              name="allow_from"
              defaultValue={channel?.allow_from.join(', ')}
              hint="Their ids on the platform, with commas between."
            />
            <details>
              <summary>More settings</summary>
              <div className="form">
                <Select
                  label="Progress"
                  name="progress"
                  defaultValue={channel?.progress}
                  options={PROGRESS}
                />
                <Check
                  label="In groups, answer only when mentioned"
                  name="require_mention"
                  defaultChecked={channel?.require_mention ?? true}
                />
                {hookable && (
                  <Check
                    label="Receive by webhook"
                    name="webhook"
                    defaultChecked={channel?.mode === 'webhook'}
                  />
                )}
                {more.map(input(false))}
              </div>
            </details>
            <Check label="Enabled" name="enabled" defaultChecked={channel?.enabled ?? true} />
          </Form>
        );
      }}
    </Loaded>
  );
}
