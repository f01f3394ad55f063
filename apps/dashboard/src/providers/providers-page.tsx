import { MANAGER_TEAM, type DefaultModelView } from '@convoke/contracts';
import { Cpu } from 'lucide-react';
import { useOne } from '../api/queries';
import { useAgents } from '../api/resources';
import { ModelForm } from '../model/model-form';
import { Opener } from '../ui/dialog';
import { Loaded } from '../ui/loaded';
import { Card, Empty, Page } from '../ui/page';
import { Table } from '../ui/table';
import { SOURCES } from './connection-controls';
import { FailedCall, useFailedCalls } from './failed-calls';
import { NewProviderForm } from './provider-form';
import { Address, Key, ProviderActions, type ProviderRow } from './provider-row';
import { usePresets, useProviders } from './use-providers';

const DEFAULT_SOURCES: Record<NonNullable<DefaultModelView['origin']>, string> = {
  api: '',
  file: "It comes from the Manager's team file, which sets it again each time it is applied.",
  environment: 'It comes from the environment. One that you choose here holds in its place.',
  team: "None is chosen, so the Manager uses that of a team's lead.",
};

function useRows(usual: string | null | undefined) {
  const [providers, presets] = [useProviders(), usePresets()];
  const agents = useAgents().data ?? [];
  const refs = [usual ?? '', ...agents.map(({ provider, model }) => `${provider}/${model}`)];
  const rowOf = (row: Omit<ProviderRow, 'model'>): ProviderRow => ({
    ...row,
    preset: presets.data?.find(({ name }) => name === row.name),
    model:
      refs.find((ref) => ref.startsWith(`${row.name}/`))?.slice(row.name.length + 1) ??
      Object.keys(row.stored?.definition.models ?? {})[0],
  });
  const isReplaced = (name: string) =>
    providers.data?.some((each) => each.name === name && each.team === MANAGER_TEAM);
  const data = providers.data &&
    presets.data && [
      ...providers.data.map((stored) => rowOf({ name: stored.name, team: stored.team, stored })),
      ...presets.data
        .filter(
          ({ name, variables }) =>
            !isReplaced(name) && (variables.length > 0 || usual?.startsWith(`${name}/`)),
        )
        .map(({ name }) => rowOf({ name, team: MANAGER_TEAM })),
    ];
  const refetch = () => Promise.all([providers.refetch(), presets.refetch()]);
  return { data, error: providers.error ?? presets.error, refetch };
}

function DefaultModel({ model, origin }: DefaultModelView) {
  return (
    <Card
      title="Default model"
      actions={
        <Opener title={model ? 'Change model' : 'Connect a model'}>
          {(close) => <ModelForm close={close} />}
        </Opener>
      }
    >
      <p>
        <strong className="name">{model ?? 'None is connected'}</strong>
        <small>
          For the Manager, and every agent that names no model. {origin && DEFAULT_SOURCES[origin]}
        </small>
      </p>
    </Card>
  );
}

export function ProvidersPage() {
  const usual = useOne('GET /v1/model');
  const rows = useRows(usual.data?.model);
  const failedCalls = useFailedCalls(rows.data);
  return (
    <Page
      title="Providers"
      about="Where agents' models run. Runs that wait for a key or an address go on as soon as you mend it."
      actions={
        <Opener title="Add provider" className="primary" wide>
          {(close) => <NewProviderForm close={close} />}
        </Opener>
      }
    >
      <Loaded query={usual}>{(view) => <DefaultModel {...view} />}</Loaded>
      <Loaded
        query={rows}
        empty={
          <Empty icon={Cpu} title="No providers yet">
            Add a hosted service with its key, or a server of your own with its address.
          </Empty>
        }
      >
        {(all) => (
          <>
            <Table
              rows={all}
              keyOf={({ name, team }) => `${team}/${name}`}
              columns={{
                Provider: (row) => (
                  <>
                    <strong className="name">{row.name}</strong>
                    <small>
                      <Address {...row} />
                    </small>
                    <FailedCall among={failedCalls(row)} />
                  </>
                ),
                For: ({ team }) => (team === MANAGER_TEAM ? 'Every team' : `Team ${team}`),
                Key: (row) => <Key {...row} />,
                Source: ({ stored, preset }) =>
                  stored ? SOURCES[stored.origin] : preset?.variables.length ? 'The environment' : 'Built in',
                Actions: (row) => <ProviderActions {...row} />,
              }}
            />
            {all.some(({ stored }) => stored?.origin === 'file') && (
              <p className="muted">
                An edit of what comes from a team file lasts until that file is applied again, so change the
                file too.
              </p>
            )}
            {all.some(({ stored, preset }) => !stored && preset?.variables.length) && (
              <p className="muted">
                To change what comes from the environment, set its variables and restart Convoke, or use Edit
                to save settings that hold in their place.
              </p>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
