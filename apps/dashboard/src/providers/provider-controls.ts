import type { Control, Fields, Section } from '../ui/controls/control';
import { objectOf, pairs } from '../ui/controls/pairs';

/** The keys of a provider that have no control. A form leaves them as they are. */
export const NOT_IN_FORM = {
  api_key_env: 'It is the same as env:NAME in API key.',
  script: "A script is a test's fixture, and belongs in its team file.",
  default_ref: 'It is accepted from other systems, and has no effect.',
};

const number = (path: string, label: string, hint?: string): Control => ({
  path,
  label,
  hint,
  kind: 'number',
  half: true,
});

const PRICES = [
  number('price.input', 'Input price'),
  number('price.output', 'Output price'),
  number('price.cached_input', 'Cached input price', 'Empty: as for input.'),
  number('price.cache_write', 'Cache write price', 'Empty: as for input, or a quarter more at Anthropic.'),
];

const SIZES: Control[] = [
  number('context_window', 'Context window', 'In tokens. Empty: what the server says.'),
  number('max_output_tokens', 'Longest reply', 'In tokens.'),
  {
    path: 'vision',
    label: 'Sees images',
    kind: 'mode',
    half: true,
    choices: [
      ['', "Judge by the model's name"],
      ['yes', 'Yes'],
      ['no', 'No'],
    ],
    read: ({ vision }) => (vision === undefined ? '' : vision ? 'yes' : 'no'),
    sets: { yes: true, no: false },
  },
];

function jsonOrText(text: unknown): unknown {
  try {
    return JSON.parse(String(text));
  } catch {
    return text;
  }
}

const entriesOf = (stored: unknown) => Object.entries((stored ?? {}) as Record<string, Fields>);

/** `address` is the usual one: empty if it is not known here, and undefined if there is none. */
export const connectionControls = (address?: string): Control[] => [
  {
    path: 'base_url',
    label: 'Address',
    kind: 'code',
    required: address === undefined,
    placeholder: address ?? 'https://models.example.org/v1',
    hint: `As Convoke's server reaches it.${address === undefined ? '' : ' Leave it empty for the usual one.'}`,
  },
  {
    path: 'api_key',
    label: 'API key',
    kind: 'secret',
    hint: 'It is stored encrypted, and never shown again.',
  },
];

export const PROVIDER_SECTIONS: Section[] = [
  {
    title: 'Prices',
    about: 'US dollars for a million tokens. Empty: the bundled price list. Runs under way keep theirs',
    folded: true,
    controls: PRICES,
  },
  {
    title: 'Context and rate limits',
    about: 'For all its models. Runs under way keep theirs',
    folded: true,
    controls: [
      number('requests_per_minute', 'Requests a minute', 'Shared by all runs.'),
      number('tokens_per_minute', 'Tokens a minute', 'Shared by all runs.'),
      ...SIZES,
      { path: 'timeout', label: 'Longest silence', kind: 'duration', half: true, placeholder: '4m' },
    ],
  },
  {
    title: 'Single models',
    about: 'Prices and sizes that differ from the above',
    folded: true,
    controls: [
      {
        path: 'models',
        label: 'Models',
        kind: 'rows',
        noun: 'model',
        of: [{ path: 'name', label: 'Model name', kind: 'code', required: true }, ...PRICES, ...SIZES],
        shape: {
          split: (stored) => entriesOf(stored).map(([name, settings]) => ({ name, ...settings })),
          join: (rows) => objectOf(rows.map(({ name, ...settings }) => [name, settings])),
        },
      },
    ],
  },
  {
    title: 'Requests',
    about: 'The API, headers and options',
    folded: true,
    controls: [
      {
        path: 'kind',
        label: 'API',
        kind: 'choice',
        choices: [
          ['', 'As its name and address suggest'],
          ['openai-compatible', 'OpenAI Chat Completions'],
          ['openai-responses', 'OpenAI Responses'],
          ['anthropic', 'Anthropic Messages'],
        ],
      },
      pairs({ path: 'headers', label: 'Headers', noun: 'header', secret: true }),
      {
        path: 'options',
        label: 'Options',
        hint: 'Added to every request, such as temperature. A value may be JSON.',
        kind: 'rows',
        noun: 'option',
        inline: true,
        of: [
          { path: 'name', label: 'Name', kind: 'code', required: true },
          { path: 'value', label: 'Value', kind: 'code', required: true },
        ],
        shape: {
          split: (stored) =>
            entriesOf(stored).map(([name, value]) => ({ name, value: JSON.stringify(value) })),
          join: (rows) => objectOf(rows.map(({ name, value }) => [name, jsonOrText(value)])),
        },
      },
    ],
  },
];
