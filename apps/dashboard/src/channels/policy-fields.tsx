import type { Channel } from '@convoke/contracts';
import { Input, Select, type Option } from '../ui/form';

export const POLICY_NAMES = {
  pairing: 'Strangers ask to be paired',
  allowlist: 'Only those listed',
  open: 'Anyone',
  disabled: 'Nobody',
};
const POLICIES: Option[] = Object.entries(POLICY_NAMES);

/** Who may write on a channel. */
export const PolicyFields = ({ channel }: { channel?: Channel }) => (
  <>
    <div className="pair">
      <Select label="DM policy" name="dm_policy" defaultValue={channel?.dm_policy} options={POLICIES} />
      <Select
        label="Group policy"
        name="group_policy"
        defaultValue={channel?.group_policy}
        options={POLICIES.filter(([policy]) => policy !== 'pairing')}
      />
    </div>
    <Input
      label="Allowed users and chats"
      name="allow_from"
      defaultValue={channel?.allow_from.join(', ')}
      hint="Their ids on the platform, with commas between."
    />
  </>
);
