import { KEPT_SECRET, MANAGER_TEAM, type PresetView, type ProviderView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { Delete } from '../ui/actions';
import { Opener } from '../ui/dialog';
import { Form, Input, type Values } from '../ui/form';
import { toast } from '../ui/toasts';
import { NewProviderForm, ProviderForm } from './provider-form';

/** A provider that is stored, or one that only the environment sets up. */
export interface ProviderRow {
  name: string;
  team: string;
  stored?: ProviderView;
  preset?: PresetView;
  /** One of its models that is in use. */
  model?: string;
}

const variableIn = (value?: string) => /^env:\s*(.+)/.exec(value ?? '')?.[1];
const From = ({ variable }: { variable: string }) => (
  <>
    From <code>{variable}</code>
  </>
);

export function Address({ stored, preset }: ProviderRow) {
  const { base_url, kind } = stored?.definition ?? {};
  const variable = base_url
    ? variableIn(base_url)
    : preset?.variables.find((each) => each.endsWith('_BASE_URL'));
  if (kind === 'mock') return 'A script';
  if (variable) return <From variable={variable} />;
  return base_url === KEPT_SECRET
    ? 'Hidden, since it holds a credential'
    : (base_url ?? preset?.base_url ?? "The vendor's");
}

export function Key({ stored, preset }: ProviderRow) {
  const { api_key, api_key_env, base_url } = stored?.definition ?? {};
  if (api_key === KEPT_SECRET) return 'Stored';
  const isUsual = !base_url || base_url === preset?.base_url;
  const variable =
    variableIn(api_key) ??
    api_key_env ??
    (isUsual && preset?.variables.find((each) => each.endsWith('_KEY')));
  return variable ? <From variable={variable} /> : 'None';
}

export function ProviderActions({ name, team, stored, preset, model }: ProviderRow) {
  const label = team === MANAGER_TEAM ? name : `${name} of ${team}`;
  async function test(values: Values): Promise<void> {
    const body = { model: values.text('model') };
    const tested = await api.call('POST /v1/providers/:name/test', { name, team, body });
    toast(`${tested.model} answered, and called a tool.`);
  }
  return (
    <>
      <Opener title={`Test ${label}`} label="Test">
        {(close) => (
          <Form submit="Test" save={test} close={close}>
            <Input
              label="Model"
              name="model"
              required
              defaultValue={model}
              hint="It is asked to call a tool, which costs a few tokens."
            />
          </Form>
        )}
      </Opener>
      <Opener title={`Edit ${label}`} label="Edit" wide>
        {(close) =>
          stored ? (
            <ProviderForm provider={stored} model={model} close={close} />
          ) : (
            <NewProviderForm overriding={name} model={model} close={close} />
          )
        }
      </Opener>
      {stored && (
        <Delete
          what={label}
          remove={() => api.call('DELETE /v1/providers/:name', { name, team }, { ifMatch: stored.etag })}
          dependents={() => api.call('GET /v1/providers/:name/dependents', { name, team })}
        >
          Its key is deleted. Agents keep their models, and{' '}
          {preset
            ? 'go back to the usual address and any key in the environment'
            : 'cannot run until a provider has this name again'}
          .{stored.origin === 'file' && ' It comes back when its team file is next applied.'}
        </Delete>
      )}
    </>
  );
}
