import { presetOf, type Acp, type AcpPreset } from '@convoke/contracts';
import { choicesOf, type Choice, type Control, type Fields, type Section } from '../ui/controls/control';
import { pairs } from '../ui/controls/pairs';
import { approvalRules, caps, model, network, type Offer } from './common-controls';

export const PRESETS: Record<AcpPreset, string> = { opencode: 'opencode', codex: 'Codex', claude: 'Claude' };

/** The tools that an agent has only if it is granted them. */
const GRANTS: Choice[] = [
  ['run_command', 'Run commands'],
  ['web_search', 'Search the web'],
  ['web_fetch', 'Fetch web pages'],
];
const isGrant = (tool: string) => GRANTS.some(([name]) => name === tool);

const serverControls = (server: string): Control[] => [
  {
    path: `servers.${server}`,
    label: `MCP server ${server}`,
    kind: 'mode',
    choices: [
      ['none', 'None of its tools'],
      ['all', 'All of its tools'],
      ['some', 'Only listed tools'],
    ],
    read({ servers }) {
      const tools = (servers as Record<string, string[] | undefined>)[server] ?? [];
      return tools.includes('*') ? 'all' : tools.length > 0 ? 'some' : 'none';
    },
    sets: { all: ['*'] },
  },
  {
    path: `servers.${server}`,
    label: `Tools of ${server}`,
    kind: 'list',
    required: true,
    when: [`servers.${server}`, 'some'],
    hint: "Names or globs, one on a line. A server's test, under MCP Servers, lists its tools.",
  },
];

/** `allowed_tools`, in three parts: the usual grants, each MCP server's tools, and the rest. */
const tools = ({ servers }: Offer, withOthers: boolean): Control => ({
  path: 'allowed_tools',
  label: 'Tools',
  kind: 'group',
  of: [
    {
      path: 'grants',
      label: 'It may also',
      kind: 'checks',
      choices: GRANTS,
      hint: 'Every agent can read and write files. A lead delegates commands to its members.',
    },
    ...servers.flatMap(serverControls),
    ...(withOthers
      ? [
          {
            path: 'others',
            label: 'Other tools',
            kind: 'list',
            hint: `Names or globs, one on a line.${servers.length > 0 ? '' : ' A server that is added under MCP Servers gets a choice of its own here.'}`,
          } as const,
        ]
      : []),
  ],
  shape: {
    split(stored) {
      const all = (stored ?? []) as string[];
      const toolsOf = (server: string) =>
        all.flatMap((tool) => (tool.startsWith(`${server}__`) ? tool.slice(server.length + 2) : []));
      return {
        grants: all.filter(isGrant),
        servers: Object.fromEntries(servers.map((server) => [server, toolsOf(server)])),
        others: all.filter((tool) => !isGrant(tool) && !servers.some((each) => tool.startsWith(`${each}__`))),
      };
    },
    join(parts) {
      const {
        grants = [],
        servers = {},
        others = [],
      } = parts as { grants?: string[]; servers?: Record<string, string[]>; others?: string[] };
      const ofServers = Object.entries(servers).flatMap(([server, tools]) =>
        tools.map((tool) => (tool.startsWith(`${server}__`) ? tool : `${server}__${tool}`)),
      );
      return [...new Set([...grants, ...ofServers, ...others])];
    },
  },
});

function runnerOf({ acp, a2a }: Fields): string {
  if (a2a) return 'remote';
  return (
    presetOf(acp as Acp) ?? (acp === undefined ? 'convoke' : typeof acp === 'string' ? 'line' : 'program')
  );
}

const runBy = (canBeRemote: boolean): Control[] => [
  {
    path: 'acp',
    label: 'Run by',
    hint: 'An outside coding agent works in the sandbox, on the model above. Only an agent that Convoke runs can lead members.',
    kind: 'mode',
    choices: [
      ['convoke', 'Convoke'],
      ...Object.entries(PRESETS),
      ['line', 'Another outside agent (ACP), by a command line'],
      ['program', 'Another outside agent (ACP), with arguments and variables'],
      ...(canBeRemote ? [['remote', 'A remote agent (A2A)'] as const] : []),
    ],
    read: runnerOf,
    clears: ['a2a'],
    sets: Object.fromEntries(Object.keys(PRESETS).map((preset) => [preset, preset])),
  },
  {
    path: 'acp',
    label: 'Command line',
    kind: 'code',
    required: true,
    when: ['acp', 'line'],
    placeholder: 'node agent.mjs',
  },
  { path: 'acp.command', label: 'Program', kind: 'code', required: true, when: ['acp', 'program'] },
  {
    path: 'acp.args',
    label: 'Arguments',
    kind: 'list',
    verbatim: true,
    when: ['acp', 'program'],
    hint: 'One on a line.',
  },
  pairs({
    path: 'acp.env',
    label: "The program's variables",
    noun: 'variable',
    when: ['acp', 'program'],
    hint: 'A value, or env:NAME. The agent can read them.',
  }),
];

const remote: Control[] = [
  {
    path: 'a2a.url',
    label: 'Address',
    kind: 'code',
    required: true,
    when: ['acp', 'remote'],
    placeholder: 'https://agent.example.org',
    hint: 'That of its card, or the one above .well-known.',
  },
  pairs({ path: 'a2a.headers', label: 'Headers', noun: 'header', secret: true, when: ['acp', 'remote'] }),
  {
    path: 'a2a.timeout',
    label: 'Time limit for a task',
    kind: 'duration',
    half: true,
    when: ['acp', 'remote'],
    placeholder: '15m',
  },
];

const displayName: Control = { path: 'display_name', label: 'Display name', kind: 'text', half: true };
const TYPE = {
  label: 'Type',
  kind: 'choice',
  choices: [
    ['predefined', 'Predefined'],
    ['open', 'Open'],
  ],
  hint: 'A predefined agent is the same for everyone, and can be delegated to. An open one keeps context for each user.',
} as const;

export const agentKey = (path: string, label: string): Control => ({
  path,
  label,
  kind: 'text',
  half: true,
  required: true,
  hint: 'Small letters, digits and hyphens.',
});

const general = (offer: Offer): Control[] => [
  displayName,
  {
    path: 'state',
    label: 'Status',
    kind: 'choice',
    half: true,
    choices: [
      ['running', 'Active'],
      ['stopped', 'Inactive: it takes no work'],
    ],
  },
  {
    path: 'goal',
    label: 'Description',
    kind: 'long',
    hint: 'Its standing instructions, which a team file calls its goal.',
  },
  model('model', offer),
  {
    path: 'fallback_models',
    label: 'Fallback models',
    kind: 'list',
    placeholder: 'provider/model',
    hint: 'One on a line, up to 5. They are tried in order when the model keeps failing.',
  },
];

const work = (offer: Offer): Control[] => [
  tools(offer, true),
  ...network('network', 'Network', 'Allowed hosts', 'Ask a human for each command'),
  {
    path: 'check',
    label: 'Check',
    kind: 'script',
    placeholder: 'npm test',
    hint: 'A command that must exit 0 before any result of this agent is accepted.',
  },
  { path: 'required_skills', label: 'Skills', kind: 'checks', choices: choicesOf(offer.skills) },
];

const restrictions: Control[] = [
  {
    path: 'read_only',
    label: 'Read-only',
    kind: 'switch',
    hint: "It may write only in its own task's folder.",
  },
  {
    path: 'only_tools',
    label: 'Only these tools',
    kind: 'list',
    half: true,
    hint: 'Names or globs. It loses every other. Small models need this.',
  },
  {
    path: 'denied_tools',
    label: 'Denied tools',
    kind: 'list',
    half: true,
    hint: 'Names or globs. It never gets these.',
  },
  {
    path: 'max_attempts',
    label: 'Attempts at a task',
    kind: 'number',
    half: true,
    placeholder: '3',
    hint: 'Submissions before the task fails.',
  },
  {
    path: 'max_turns',
    label: 'Turns for a task',
    kind: 'number',
    half: true,
    placeholder: 'No limit',
    hint: 'Replies of its model before the task fails.',
  },
];

const delegation: Control[] = [
  { path: 'type', ...TYPE },
  {
    path: 'description',
    label: 'What its lead reads of it',
    kind: 'long',
    hint: 'For choosing whom to ask. Without it, the start of the description.',
  },
  {
    path: 'role',
    label: 'Role',
    kind: 'text',
    half: true,
    placeholder: 'worker',
    hint: 'A task that misses its deadline goes to a member of the same role.',
  },
  {
    path: 'max_concurrent',
    label: 'Tasks at once',
    kind: 'number',
    half: true,
    placeholder: '3',
    hint: 'From one delegator. The rest queue.',
  },
  {
    path: 'delegation_policy.allow_peer_delegation',
    label: 'It may delegate to other members',
    kind: 'switch',
    hint: 'On a lead, this holds for the whole team.',
  },
  {
    path: 'delegation_policy.max_depth',
    label: 'Levels below the lead',
    kind: 'number',
    half: true,
    placeholder: '2',
  },
];

export const agentSections = (offer: Offer): Section[] => [
  { title: 'General', about: 'Who it is, and its model', controls: general(offer) },
  { title: 'Tools and checks', about: 'Commands, MCP servers, network and skills', controls: work(offer) },
  { title: 'Budget', about: 'Across all its runs, by UTC. A spent cap pauses the run', controls: caps },
  { title: 'Approvals', about: "These hold beside its team's rules", controls: [approvalRules(offer)] },
  {
    title: 'Outside or remote agent',
    about: 'Have another program do the work',
    controls: [...runBy(true), ...remote],
  },
  { title: 'Restrictions', about: 'Fewer tools, attempts and turns', folded: true, controls: restrictions },
  {
    title: 'Delegation',
    about: 'Its type and role, and how it gets tasks',
    folded: true,
    controls: delegation,
  },
];

/** Its paths are those of `POST /v1/agents`. */
export const newAgentControls = (offer: Offer): Control[] => [
  { ...agentKey('agent_key', 'Key'), placeholder: 'researcher' },
  displayName,
  {
    path: 'description',
    label: 'Description',
    kind: 'long',
    hint: 'A predefined agent is summoned from this: its model writes its SOUL.md and IDENTITY.md.',
  },
  model('settings.model', offer),
  { ...tools({ ...offer, servers: [] }, false), path: 'settings.allowed_tools' },
  { path: 'agent_type', ...TYPE },
];

/** An agent's controls, but for what only a member of the team can have. */
export const teammateControls = (offer: Offer): Control[] => [
  ...general(offer),
  ...work(offer),
  ...runBy(false),
  ...restrictions,
  ...delegation,
  pairs({
    path: 'context_files',
    label: 'Context files',
    noun: 'context file',
    long: true,
    hint: 'Markdown for the system prompt, under a name such as SOUL.md.',
  }),
];
