import { CHANNEL_SECRETS } from '@convoke/contracts';
import type { ReplyOf } from '@convoke/sdk';
import { Input } from '../ui/form';

/** `credentials` names those that are set. */
export type ChannelView = ReplyOf<'GET /v1/channels/:name'>;

interface Props {
  /** By the fields' names. */
  labels: Record<string, string>;
  channel?: ChannelView;
  required?: boolean;
}

/** The fields that differ between platforms. */
export const PlatformFields = ({ labels, channel, required }: Props) =>
  Object.entries(labels).map(([name, label]) => {
    const isStored = channel?.credentials.includes(name);
    return (
      <Input
        key={name}
        label={label}
        name={name}
        type={CHANNEL_SECRETS.some((each) => each === name) ? 'password' : 'text'}
        required={required && !isStored}
        defaultValue={channel?.[name as 'base_url']}
        placeholder={isStored ? 'Stored. Leave empty to keep it.' : undefined}
      />
    );
  });
