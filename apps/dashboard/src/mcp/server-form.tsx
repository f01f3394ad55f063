import { MANAGER_TEAM, type McpServer, type McpServerView } from '@convoke/contracts';
import type { RequestOptions } from '@convoke/sdk';
import { api } from '../api/gateway';
import { useTeams } from '../api/resources';
import { keptHeaders, SKIP_TEST, teamControl, textOfDefinition } from '../providers/connection-controls';
import type { Control, Fields } from '../ui/controls/control';
import { ControlsForm } from '../ui/controls/controls-form';
import { heldBy } from '../ui/controls/values';
import { Editing } from '../ui/editing';
import { plural } from '../ui/format';
import { IF_NEW } from '../ui/if-new';
import { Origin } from '../ui/origin';
import { toast } from '../ui/toasts';
import { CONNECTION, HOW_IT_RUNS, NAME, REMOTE, TOOLS } from './server-controls';

type Filled = McpServer & { team: string; skip_test?: boolean };

async function testAndSave({ team, skip_test, ...server }: Filled, options: RequestOptions): Promise<void> {
  const { name } = server;
  const tested = skip_test
    ? undefined
    : await api.call('POST /v1/mcp-servers/:name/test', { name, team, body: { server } });
  await api.call('PUT /v1/mcp-servers/:name', { name, team, body: server }, options);
  if (!tested) return toast('Saved, with no test.');
  toast(
    `Saved. ${name} ${tested.needs_sign_in ? 'needs a sign-in' : `has ${plural(tested.tools.length, 'tool')}`}.`,
  );
}

interface FieldsProps {
  naming?: Control[];
  stored: Fields;
  save: (filled: Filled) => Promise<void>;
  close: () => void;
}

const ServerFields = ({ naming = [], stored, save, close }: FieldsProps) => (
  <ControlsForm
    submit="Test and save"
    sections={(edits) => [
      { title: '', about: '', controls: [...naming, ...CONNECTION, SKIP_TEST] },
      TOOLS,
      ...(heldBy(HOW_IT_RUNS, stored, edits) === 'url' ? [REMOTE] : []),
    ]}
    stored={stored}
    save={(_, value) => save(value as Filled)}
    close={close}
  />
);

export function NewServerForm({ close }: { close: () => void }) {
  const teams = useTeams().data?.map(({ name }) => name) ?? [];
  return (
    <ServerFields
      naming={[NAME, teamControl('Any agent', teams)]}
      stored={{ team: MANAGER_TEAM }}
      save={(filled) => testAndSave(filled, IF_NEW)}
      close={close}
    />
  );
}

export function ServerForm({ server, close }: { server: McpServerView; close: () => void }) {
  const { name, team } = server;
  return (
    <Editing
      of={server}
      reread={() => api.call('GET /v1/mcp-servers/:name', { name, team })}
      textOf={textOfDefinition}
    >
      {({ origin, definition }, ifUnchanged) => (
        <>
          <Origin of={origin} what="MCP server" team={team} />
          <ServerFields
            stored={{ ...definition, headers: keptHeaders(definition.headers), team }}
            save={(filled) => ifUnchanged((options) => testAndSave(filled, options))}
            close={close}
          />
        </>
      )}
    </Editing>
  );
}
