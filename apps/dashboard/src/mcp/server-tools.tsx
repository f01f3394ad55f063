import type { McpServerView } from '@convoke/contracts';
import { useQuery } from '@tanstack/react-query';
import { api } from '../api/gateway';
import { plural } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Table } from '../ui/table';

/** Tests a server once each time it is shown. */
export function ServerTools({ name, team }: Pick<McpServerView, 'name' | 'team'>) {
  const query = useQuery({
    queryKey: ['test of', team, name],
    queryFn: () => api.call('POST /v1/mcp-servers/:name/test', { name, team, body: {} }),
    gcTime: 0,
    staleTime: Infinity,
    retry: false,
  });
  return (
    <Loaded query={query}>
      {({ needs_sign_in, tools }) =>
        needs_sign_in ? (
          <p className="notice warn" role="status">
            It answers, and lists its tools once you have signed in.
          </p>
        ) : (
          <>
            <p role="status">
              A runner connected, and found {plural(tools.length, 'tool')}.
              {tools.length > 0 && " Give them out in an agent's settings."}
            </p>
            {tools.length > 0 && (
              <Table
                rows={tools}
                keyOf={(tool) => tool.name}
                columns={{
                  Tool: (tool) => (
                    <>
                      <strong className="name">{tool.name}</strong>
                      <small>{tool.description}</small>
                    </>
                  ),
                  'Granted as': ({ grant }) => (grant ? <code>{grant}</code> : 'Left out by its settings'),
                }}
              />
            )}
          </>
        )
      }
    </Loaded>
  );
}
