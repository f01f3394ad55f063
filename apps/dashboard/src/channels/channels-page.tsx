import { Radio } from 'lucide-react';
import { api } from '../api/gateway';
import { useAll } from '../api/queries';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { Status } from '../ui/status';
import { Table } from '../ui/table';
import { ChannelForm } from './channel-form';
import { FileChannel } from './file-channel';
import { Pairings } from './pairings';
import { Undelivered } from './undelivered';

/** No event tells of a connection's state. */
const POLL_MS = 2000;

export function ChannelsPage() {
  const channels = useAll('GET /v1/channels', 'channels', { limit: 200 }, { refetchInterval: POLL_MS });
  const taken = channels.data?.map(({ name }) => name) ?? [];
  return (
    <Page
      title="Channels"
      about="Where people reach your agents."
      actions={
        <Opener title="Add channel" className="primary">
          {(close) => <ChannelForm taken={taken} close={close} />}
        </Opener>
      }
    >
      <Loaded
        query={channels}
        empty={
          <Empty icon={Radio} title="No channels yet">
            Connect a Telegram, Matrix, Feishu, Slack or Discord bot. It answers at once, with no restart.
          </Empty>
        }
      >
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ name }) => name}
            columns={{
              Channel: ({ name, kind }) => (
                <>
                  <strong className="name">{name}</strong>
                  <small>{words(kind)}</small>
                </>
              ),
              Status: ({ status, fault }) => (
                <>
                  <Status of={status} /> {fault && <small>{fault}</small>}
                </>
              ),
              'Answered by': ({ team, agent }) => team ?? agent ?? 'Manager',
              'DM policy': ({ dm_policy }) => words(dm_policy),
              Actions: (channel) =>
                channel.from_team_file ? (
                  <FileChannel channel={channel} />
                ) : (
                  <>
                    <Opener title={`Edit ${channel.name}`} label="Edit">
                      {(close) => <ChannelForm channel={channel} taken={taken} close={close} />}
                    </Opener>
                    <Delete
                      what={channel.name}
                      remove={() =>
                        api.call(
                          'DELETE /v1/channels/:name',
                          { name: channel.name },
                          { ifMatch: channel.etag },
                        )
                      }
                      dependents={() => api.call('GET /v1/channels/:name/dependents', { name: channel.name })}
                    >
                      Its bot stops answering, and its credentials are forgotten.
                    </Delete>
                  </>
                ),
            }}
          />
        )}
      </Loaded>
      <Pairings />
      <Undelivered />
    </Page>
  );
}
