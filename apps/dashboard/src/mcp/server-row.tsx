import { MANAGER_TEAM, MCP_LOGIN_STATES, type McpLoginView, type McpServerView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { Action, Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { when } from '../ui/format';
import { Status } from '../ui/status';
import { ServerForm } from './server-form';
import { ServerTools } from './server-tools';
import { beginSignIn } from './sign-in';

/** A program has no login, and a server that only a run's team file names is not stored. */
export interface ServerRow {
  name: string;
  server?: McpServerView;
  login?: McpLoginView;
}

export function SignInState({ login }: ServerRow) {
  if (!login) return <span className="muted">Needs none</span>;
  const { state, fault, signed_in_by, signed_in_at } = login;
  return (
    <>
      <Status of={state} label={MCP_LOGIN_STATES[state]} />
      <small>{fault ?? (signed_in_at && `By ${signed_in_by}, ${when(signed_in_at)}`)}</small>
    </>
  );
}

const LoginActions = ({ id, state, signed_in_at }: McpLoginView) => (
  <>
    {(state === 'signed_out' || state === 'needed') && (
      <Action className={state === 'needed' ? 'primary' : undefined} act={() => beginSignIn(id)}>
        Sign in
      </Action>
    )}
    {signed_in_at && (
      <Action act={() => api.call('DELETE /v1/mcp-logins/:id', { id })} done="Signed out.">
        Sign out
      </Action>
    )}
  </>
);

function StoredActions(server: McpServerView) {
  const { name, team, etag, origin } = server;
  const label = team === MANAGER_TEAM ? name : `${name} of ${team}`;
  return (
    <>
      <Opener title={`Test ${label}`} label="Test" wide>
        {() => <ServerTools name={name} team={team} />}
      </Opener>
      <Opener title={`Edit ${label}`} label="Edit" wide>
        {(close) => <ServerForm server={server} close={close} />}
      </Opener>
      <Delete
        what={label}
        remove={() => api.call('DELETE /v1/mcp-servers/:name', { name, team }, { ifMatch: etag })}
        dependents={() => api.call('GET /v1/mcp-servers/:name/dependents', { name, team })}
      >
        Agents lose its tools, and the approval rules that name them are removed. Runs under way keep it.
        {origin === 'file' && ' It comes back when its team file is next applied.'}
      </Delete>
    </>
  );
}

export const ServerActions = ({ server, login }: ServerRow) => (
  <>
    {login && <LoginActions {...login} />}
    {server && <StoredActions {...server} />}
  </>
);
