import { onlyWhen, type Control, type Section } from '../ui/controls/control';
import { pairs } from '../ui/controls/pairs';

export const NAME: Control = {
  path: 'name',
  label: 'Name',
  kind: 'code',
  half: true,
  required: true,
  placeholder: 'tracker',
  hint: 'Its tools are then called name__tool.',
};

export const HOW_IT_RUNS: Control = {
  path: 'command',
  label: 'Kind',
  kind: 'mode',
  choices: [
    ['url', 'A remote server, at an address'],
    ['command', 'A program that Convoke starts'],
  ],
  read: ({ command }) => (command ? 'command' : 'url'),
  clears: ['url', 'headers', 'transport', 'oauth', 'args', 'env', 'cwd'],
};

export const CONNECTION: Control[] = [
  HOW_IT_RUNS,
  ...onlyWhen(
    ['command', 'url'],
    [
      {
        path: 'url',
        label: 'Address',
        kind: 'code',
        required: true,
        placeholder: 'https://tracker.example.org/mcp',
      },
      pairs({
        path: 'headers',
        label: 'Headers',
        noun: 'header',
        secret: true,
        hint: 'For a key, such as Authorization with Bearer and the key. With none, you can sign in once it is saved.',
      }),
    ],
  ),
  ...onlyWhen(
    ['command', 'command'],
    [
      {
        path: 'command',
        label: 'Command',
        kind: 'code',
        required: true,
        placeholder: 'npx',
        hint: "The program alone. It runs on the runner's machine with Convoke's rights, outside any sandbox.",
      },
      {
        path: 'args',
        label: 'Arguments',
        kind: 'list',
        verbatim: true,
        hint: 'One on each line. A stored one that may be secret shows as (kept).',
      },
      pairs({ path: 'env', label: 'Variables', noun: 'variable', secret: true }),
      { path: 'cwd', label: 'Working folder', kind: 'code' },
    ],
  ),
];

const TOOLS_HINT = 'Names or patterns such as get_*, one on each line.';

export const TOOLS: Section = {
  title: 'Tools',
  about: 'Which ones agents can be given, and how they are called',
  folded: true,
  controls: [
    { path: 'include_tools', label: 'Only these tools', kind: 'list', half: true, hint: TOOLS_HINT },
    { path: 'exclude_tools', label: 'Never these tools', kind: 'list', half: true, hint: TOOLS_HINT },
    { path: 'repeatable', label: 'Safe to repeat after a crash', kind: 'list', half: true, hint: TOOLS_HINT },
    { path: 'timeout', label: 'Time limit of a call', kind: 'duration', half: true, placeholder: '2m' },
    {
      path: 'trust_hints',
      label: 'Believe it when it says that a tool only reads, or is safe to repeat',
      kind: 'switch',
    },
  ],
};

export const REMOTE: Section = {
  title: 'Sign-in and transport',
  about: 'Most servers need none of this',
  folded: true,
  controls: [
    {
      path: 'oauth.client_id',
      label: 'Client id',
      kind: 'code',
      half: true,
      hint: 'If the server gave you one.',
    },
    { path: 'oauth.client_secret', label: 'Client secret', kind: 'secret', half: true },
    { path: 'oauth.scopes', label: 'Scopes', kind: 'list', half: true, hint: 'One on each line.' },
    {
      path: 'oauth.callback_port',
      label: 'Callback port',
      kind: 'number',
      half: true,
      hint: 'Only for signing in from the command line.',
    },
    {
      path: 'transport',
      label: 'Transport',
      kind: 'choice',
      choices: [
        ['', 'Streamable HTTP, or else SSE'],
        ['http', 'Streamable HTTP'],
        ['sse', 'SSE'],
      ],
    },
  ],
};
