import type { HumanView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { Action } from '../ui/actions';
import { showToken } from './issued';

const Choice = ({ about, ...action }: { about: string } & Parameters<typeof Action>[0]) => (
  <div className="choice-row">
    <p className="grow">{about}</p>
    <Action {...action} />
  </div>
);

/** What gives one person access, or takes all of it away. */
export function AccessChoices({ human, close }: { human: HumanView; close: () => void }) {
  const { name, has_token, revoked } = human;
  const issue = () => api.call('POST /v1/humans/:name/token', { name }).then(showToken).then(close);
  return revoked ? (
    <Choice
      about={`${name} is revoked. This lets them use single sign-on and their chats again. Their earlier token and sessions stay ended.`}
      done="Restored."
      act={() => api.call('POST /v1/humans/:name/restore', { name }).then(close)}
    >
      Restore access
    </Choice>
  ) : (
    <>
      <Choice
        about={`${has_token ? `Replaces the token of ${name}, and` : `${name} has no token. Issuing one`} ends the sessions that a token or a link opened.`}
        act={issue}
      >
        Issue a new token
      </Choice>
      <Choice
        about="Ends their token and every session, and shuts them out of chat and single sign-on until you restore their access."
        className="danger"
        done="Revoked."
        act={() => api.call('DELETE /v1/humans/:name/token', { name }).then(close)}
      >
        Revoke all access
      </Choice>
    </>
  );
}
