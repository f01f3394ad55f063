import { MANAGER_TEAM, type DefaultModelView, type ProviderView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useOne } from '../api/queries';
import { useProviders } from '../providers/use-providers';
import { useKept } from '../ui/draft';
import { Editing, type IfUnchanged } from '../ui/editing';
import { Form, Input, Select, type Option, type Values } from '../ui/form';
import { Loaded } from '../ui/loaded';
import { PROVIDERS } from './known-providers';

/** Its cost is unknown until it is given a price, where one of the known local servers would count as free. */
const OTHER = 'custom';

interface Props {
  close?: () => void;
  then?: () => void;
}

/** Chooses the default model, and connects its provider if need be. */
export function ModelForm(props: Props) {
  const providers = useProviders().data?.filter(({ team }) => team === MANAGER_TEAM) ?? [];
  return (
    <Loaded query={useOne('GET /v1/model')}>
      {(view) => (
        <Editing of={view} reread={() => api.call('GET /v1/model')}>
          {(shown, ifUnchanged) => (
            <Fields current={shown} providers={providers} ifUnchanged={ifUnchanged} {...props} />
          )}
        </Editing>
      )}
    </Loaded>
  );
}

interface FieldsProps extends Props {
  current: DefaultModelView;
  /** Those that every team can use. */
  providers: ProviderView[];
  ifUnchanged: IfUnchanged;
}

function Fields({ current, providers, ifUnchanged, close, then }: FieldsProps) {
  const [first = providers[0]?.name ?? 'openai', ...rest] = current.model?.split('/') ?? [];
  const [chosen, choose] = useKept<string | undefined>('provider', undefined);
  const provider = chosen ?? first;
  const stored = providers.find(({ name }) => name === provider)?.definition;
  const { example, address } = PROVIDERS[provider] ?? {};
  const names = new Set([...providers.map(({ name }) => name), ...Object.keys(PROVIDERS), first, OTHER]);
  const save = async (values: Values) => {
    const body = {
      model: `${provider}/${values.text('model')}`,
      base_url: values.optional('base_url'),
      api_key: values.optional('api_key'),
    };
    await ifUnchanged((options) => api.call('PUT /v1/model', { body }, options));
    then?.();
  };
  return (
    <Form
      submit="Test and save"
      done="The model called a tool, and is now the default."
      save={save}
      close={close}
    >
      <Select
        label="Provider"
        value={provider}
        onChange={({ target }) => choose(target.value)}
        options={[...names].map((name): Option => [
          name,
          name === OTHER ? 'Another OpenAI-compatible server' : (PROVIDERS[name]?.label ?? name),
        ])}
      />
      <Input
        label="Model"
        name="model"
        required
        defaultValue={rest.join('/')}
        placeholder={example}
        hint="It is asked to call a tool, as agents must."
      />
      {(provider === OTHER || (address ?? stored?.base_url)) && (
        <Input
          label="Address"
          name="base_url"
          required={provider === OTHER && !stored}
          placeholder={stored?.base_url ?? address ?? 'https://models.example.org/v1'}
          hint={`As Convoke's server reaches it.${stored ? ' Leave it empty to keep the stored one.' : ''}`}
        />
      )}
      <Input
        label="API key"
        name="api_key"
        type="password"
        autoComplete="new-password"
        hint={
          stored?.api_key
            ? 'Leave it empty to keep the stored one, which a new address does not get.'
            : `${address ? 'Only if your server asks for one. ' : ''}It is stored encrypted, and never shown again.`
        }
      />
    </Form>
  );
}
