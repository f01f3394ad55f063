import { Opener } from '../ui/dialog';
import { words } from '../ui/format';
import { Origin } from '../ui/origin';
import { Facts } from '../ui/page';
import type { ChannelView } from './platform-fields';
import { POLICY_NAMES } from './policy-fields';

const Source = ({ file_of, kind }: ChannelView) =>
  file_of ? (
    <Origin of="file" what="channel" team={file_of}>
      It cannot be edited or deleted here. Change or remove it under <code>channels</code> in that file, and
      run <code>convoke apply -f FILE</code>.
    </Origin>
  ) : (
    <p className="notice" role="note">
      This channel comes from the <code>{kind.toUpperCase()}_</code> variables that Convoke was started with.
      It cannot be edited or deleted here. Change or unset them, and restart.
    </p>
  );

/** What stands in place of Edit and Delete, for a channel that is defined elsewhere. */
export const FileChannel = ({ channel }: { channel: ChannelView }) => (
  <>
    <small className="from-file">
      {channel.file_of
        ? `Comes from the file of team ${channel.file_of}. Change it there, and apply the file again.`
        : "Comes from Convoke's environment. Change it there, and restart."}
    </small>
    <Opener title={`View ${channel.name}`} label="View">
      {() => (
        <>
          <Source {...channel} />
          <Facts
            of={[
              ['DM policy', POLICY_NAMES[channel.dm_policy]],
              ['Group policy', POLICY_NAMES[channel.group_policy]],
              ['Allowed users and chats', channel.allow_from.join(', ') || 'None'],
              ['In groups, answers', channel.require_mention ? 'Only when mentioned' : 'Every message'],
              ['Progress', words(channel.progress)],
              ['Credentials that are set', channel.credentials.join(', ')],
            ]}
          />
        </>
      )}
    </Opener>
  </>
);
