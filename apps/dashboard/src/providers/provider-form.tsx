import { KEPT_SECRET, MANAGER_TEAM, Problem, type Provider, type ProviderView } from '@convoke/contracts';
import type { RequestOptions } from '@convoke/sdk';
import { api } from '../api/gateway';
import { useTeams } from '../api/resources';
import { PROVIDERS } from '../model/known-providers';
import type { Control, Fields } from '../ui/controls/control';
import { ControlsForm } from '../ui/controls/controls-form';
import { Editing } from '../ui/editing';
import { IF_NEW } from '../ui/if-new';
import { Origin } from '../ui/origin';
import { toast } from '../ui/toasts';
import { keptHeaders, SKIP_TEST, teamControl, textOfDefinition } from './connection-controls';
import { connectionControls, PROVIDER_SECTIONS } from './provider-controls';
import { usePresets } from './use-providers';

type Filled = Provider & {
  preset?: string;
  name?: string;
  team: string;
  model?: string;
  skip_test?: boolean;
};

const OTHER = 'other';
const CONNECTION = ['base_url', 'api_key', 'headers', 'kind', 'options'];

const testControls = (preset: string): Control[] => [
  {
    path: 'model',
    label: 'Model',
    kind: 'code',
    placeholder: PROVIDERS[preset]?.example,
    hint: "The test asks this model to call a tool. Agents can use any of the provider's models.",
  },
  SKIP_TEST,
];

async function testAndSave(name: string, filled: Filled, needsTest: boolean, options: RequestOptions) {
  const { preset, name: typed, team, model, skip_test, ...provider } = filled;
  if (needsTest && !model && !skip_test)
    throw new Problem('invalid', 'Name a model to test it with.', { field: 'model' });
  const isTested = model !== undefined && !skip_test;
  if (isTested) await api.call('POST /v1/providers/:name/test', { name, team, body: { model, provider } });
  await api.call('PUT /v1/providers/:name', { name, team, body: provider }, options);
  toast(isTested ? `Saved. ${name}/${model} answered, and called a tool.` : 'Saved, with no test.');
}

interface Props {
  /** One of its models that is in use, if any is known. */
  model?: string;
  close: () => void;
}

/** With `overriding`, it takes the place of what the environment says of that provider. */
export function NewProviderForm({ overriding, model, close }: Props & { overriding?: string }) {
  const presets = usePresets().data ?? [];
  const teams = useTeams().data?.map(({ name }) => name) ?? [];
  const stored = { preset: overriding ?? 'openai', team: MANAGER_TEAM, model };

  function sections(edits: Fields) {
    const preset = (edits.preset as string | undefined) ?? stored.preset;
    const known = presets.find(({ name }) => name === preset);
    const moved = known?.variables.find((each) => each.endsWith('_BASE_URL'));
    const naming: Control[] = [
      {
        path: 'preset',
        label: 'Provider',
        kind: 'choice',
        choices: [
          ...Object.entries(PROVIDERS).map(([name, { label }]) => [name, label] as const),
          [OTHER, 'Another service or gateway'],
        ],
      },
      {
        path: 'name',
        label: 'Name',
        kind: 'code',
        half: true,
        required: preset === OTHER,
        placeholder: preset === OTHER ? 'house' : preset,
        hint: 'A model is then written name/model.',
      },
      teamControl('Every team', teams),
    ];
    const controls = [
      ...(overriding ? [] : naming),
      ...connectionControls(preset === OTHER ? undefined : moved ? `env:${moved}` : (known?.base_url ?? '')),
      ...testControls(preset),
    ];
    return [{ title: '', about: '', controls }, ...PROVIDER_SECTIONS];
  }

  function save(_: Fields, value: Fields) {
    const filled = value as Filled;
    const { preset = '', name = preset } = filled;
    // Under another name, only its address says whose service it is.
    const usual = name === preset ? undefined : presets.find((each) => each.name === preset)?.base_url;
    return testAndSave(name, { ...filled, base_url: filled.base_url ?? usual }, true, IF_NEW);
  }

  return (
    <>
      {overriding && (
        <p className="notice" role="note">
          This provider comes from the environment. What you save here holds in its place, with no restart. A
          new address gets only a key that you type with it.
        </p>
      )}
      <ControlsForm submit="Test and save" sections={sections} stored={stored} save={save} close={close} />
    </>
  );
}

export function ProviderForm({ provider, model, close }: Props & { provider: ProviderView }) {
  const { name, team } = provider;
  const usual = usePresets().data?.find((each) => each.name === name)?.base_url;
  return (
    <Editing
      of={provider}
      reread={() => api.call('GET /v1/providers/:name', { name, team })}
      textOf={textOfDefinition}
    >
      {({ origin, definition: { api_key_env, ...definition } }, ifUnchanged) => {
        const api_key = (definition.api_key ?? api_key_env) && KEPT_SECRET;
        const address = usual ?? (definition.base_url ? undefined : '');
        const controls = [...connectionControls(address), ...testControls(name)];
        return (
          <>
            <Origin of={origin} what="provider" team={team} />
            <ControlsForm
              submit="Test and save"
              sections={() => [{ title: '', about: '', controls }, ...PROVIDER_SECTIONS]}
              stored={{ ...definition, api_key, headers: keptHeaders(definition.headers), team, model }}
              save={(patch, value) =>
                ifUnchanged((options) =>
                  testAndSave(
                    name,
                    value as Filled,
                    CONNECTION.some((key) => key in patch),
                    options,
                  ),
                )
              }
              close={close}
            />
          </>
        );
      }}
    </Editing>
  );
}
