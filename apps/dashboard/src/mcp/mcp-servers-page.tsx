import { MANAGER_TEAM, type McpLoginView, type McpServerView } from '@convoke/contracts';
import { Plug } from 'lucide-react';
import { useEffect } from 'react';
import { reload, useAll } from '../api/queries';
import { SOURCES } from '../providers/connection-controls';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Empty, Page } from '../ui/page';
import { Table } from '../ui/table';
import { toast } from '../ui/toasts';
import { NewServerForm } from './server-form';
import { ServerActions, SignInState, type ServerRow } from './server-row';
import { finishSignIn } from './sign-in';

const POLL_MS = 10_000;

/** A team that was granted one of the Manager's servers lists that very record, which is not a second server. */
function withoutBrought(servers: McpServerView[]): McpServerView[] {
  const managers = new Set(servers.flatMap(({ id, team }) => (team === MANAGER_TEAM ? id : [])));
  return servers.filter(({ id, team }) => team === MANAGER_TEAM || !managers.has(id));
}

const rowsOf = (servers: McpServerView[], logins: McpLoginView[]): ServerRow[] => [
  ...withoutBrought(servers).map((server) => ({
    name: server.name,
    server,
    login: logins.find(
      ({ name, teams }) => name.toLowerCase() === server.name.toLowerCase() && teams.includes(server.team),
    ),
  })),
  ...logins.filter(({ teams }) => teams.length === 0).map((login) => ({ name: login.name, login })),
];

export function McpServersPage() {
  const servers = useAll('GET /v1/mcp-servers', 'mcp_servers', { limit: 200 });
  const logins = useAll('GET /v1/mcp-logins', 'mcp_logins', { limit: 200 }, { refetchInterval: POLL_MS });
  useEffect(() => {
    void finishSignIn()
      ?.then(
        ({ name }) => toast(`Signed in to ${name}.`),
        ({ message }: Error) => toast(message, true),
      )
      .then(() => reload('/v1/mcp-logins'));
  }, []);
  return (
    <Page
      title="MCP Servers"
      about="Servers that give agents tools. An agent gets them in its settings."
      actions={
        <Opener title="Add MCP server" className="primary" wide>
          {(close) => <NewServerForm close={close} />}
        </Opener>
      }
    >
      <Loaded
        query={{
          data: servers.data && logins.data && rowsOf(servers.data, logins.data),
          error: servers.error ?? logins.error,
          refetch: () => reload('/v1/mcp-'),
        }}
        empty={
          <Empty icon={Plug} title="No MCP servers yet">
            Add one to let agents work with your tracker, your wiki or a database.
          </Empty>
        }
      >
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ server, login }) => (server ? `${server.team}/${server.name}` : (login?.id ?? ''))}
            columns={{
              Server: ({ name, server, login }) => (
                <>
                  <strong className="name">{name}</strong>
                  <small>{server?.definition.command ?? login?.host}</small>
                </>
              ),
              For: ({ server }) =>
                !server
                  ? 'No applied team'
                  : server.team === MANAGER_TEAM
                    ? 'Any agent'
                    : `Team ${server.team}`,
              Source: ({ server }) => (server ? SOURCES[server.origin] : 'Only its sign-in is stored'),
              'Sign-in': (row) => <SignInState {...row} />,
              Actions: (row) => <ServerActions {...row} />,
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}
