import type { SkillSource, Web } from '@convoke/contracts';
import {
  choicesOf,
  onlyWhen,
  under,
  valueAt,
  type Choice,
  type Control,
  type Section,
} from '../ui/controls/control';
import { pairs } from '../ui/controls/pairs';
import { agentKey, teammateControls } from './agent-controls';
import { approvalRules, approvalTerms, caps, model, network, type Offer } from './common-controls';

export const PROGRESS: Choice[] = [
  ['direct', 'Direct: updates go to the chat'],
  ['leader', 'Leader: the lead decides what to tell'],
  ['off', 'Off'],
];

/** Who can be in a team, with a sentence on those who cannot. */
export interface Candidates {
  leads: string[];
  members: string[];
  leadHint: string;
  memberHint: string;
}

const description: Control = {
  path: 'description',
  label: 'Description',
  kind: 'long',
  hint: 'The Manager reads this to choose a team.',
};

const roster = ({ leads, members, leadHint, memberHint }: Candidates): Control[] => [
  {
    path: 'lead',
    label: 'Lead',
    kind: 'choice',
    required: true,
    choices: [['', 'Choose an agent'], ...choicesOf(leads)],
    hint: leadHint,
  },
  { path: 'members', label: 'Members', kind: 'checks', choices: choicesOf(members), hint: memberHint },
];

const repository: Control[] = [
  {
    path: 'repository.path',
    label: 'Repository',
    kind: 'mode',
    choices: [
      ['none', 'None, unless a request names one'],
      ['path', 'A folder on the server'],
      ['url', 'A git URL'],
    ],
    read: (stored) =>
      (['path', 'url'] as const).find((key) => valueAt(stored, `repository.${key}`)) ?? 'none',
    clears: ['repository.url', 'repository.ref', 'repository.push'],
  },
  {
    path: 'repository.path',
    label: 'Folder',
    kind: 'code',
    required: true,
    when: ['repository.path', 'path'],
    placeholder: '/srv/app',
    hint: 'Each run starts from its last commit, and leaves a branch there.',
  },
  {
    path: 'repository.url',
    label: 'URL',
    kind: 'code',
    required: true,
    when: ['repository.path', 'url'],
    placeholder: 'https://example.org/app.git',
  },
];

const setup: Control[] = [
  {
    path: 'setup',
    label: 'Setup',
    kind: 'script',
    placeholder: 'npm ci',
    hint: 'Makes what commands need and the workspace does not hold.',
  },
  ...network('sandbox.setup_network', 'Network for setup', 'Hosts for setup', 'Ask a human first'),
];

const check: Control = {
  path: 'repository.check',
  label: 'Check',
  kind: 'script',
  placeholder: 'npm test',
  hint: "In a repository, it must pass on each merge and on the run's final files.",
};

const runBudget: Control[] = under('budget', [
  { path: 'max_cost_usd', label: 'Dollars for a run', kind: 'number', half: true, placeholder: 'No limit' },
  { path: 'max_tokens', label: 'Tokens for a run', kind: 'number', half: true, placeholder: '10,000,000' },
  { path: 'max_duration', label: 'Working time for a run', kind: 'duration', half: true, placeholder: '4h' },
  { path: 'max_delegations', label: 'Delegations for a run', kind: 'number', half: true, placeholder: '50' },
]);

const policies: Control[] = under('policies', [
  { path: 'require_plan_approval', label: "A human confirms the lead's plan", kind: 'switch' },
  { path: 'require_approval_for_messages', label: 'A human approves the final answer', kind: 'switch' },
  { path: 'require_approval_for_git_write', label: "A human approves the run's branch", kind: 'switch' },
  { path: 'allow_external_skill_install', label: 'Skills may be installed from outside', kind: 'switch' },
  {
    path: 'require_approval_for_external_skills',
    label: 'A human approves each skill from outside',
    kind: 'switch',
  },
  {
    path: 'approval_mode',
    label: 'Approval mode',
    kind: 'choice',
    choices: [
      ['manual', 'Manual: a human decides'],
      ['auto', 'Auto: every approval is granted at once'],
    ],
  },
  ...approvalTerms('Default'),
]);

const sharing: Control[] = [
  {
    path: 'visibility',
    label: 'Visibility',
    kind: 'choice',
    choices: [
      ['private', 'Private: each conversation is its own'],
      ['team', 'Team: all who reach the team see its conversations'],
    ],
  },
  {
    path: 'workspace.scope',
    label: 'Workspace Scope',
    kind: 'choice',
    half: true,
    choices: [
      ['isolated', 'Isolated: a folder for each conversation'],
      ['shared', 'Shared: one folder for all'],
    ],
  },
  {
    path: 'progress',
    label: 'Progress Notifications',
    kind: 'choice',
    half: true,
    choices: [['', 'As each channel says'], ...PROGRESS],
  },
  {
    path: 'memory.enabled',
    label: 'Memory',
    hint: 'A short record of each run, for the lead of the next.',
    kind: 'mode',
    choices: [
      ['off', 'Off'],
      ['on', 'On'],
    ],
    read: (stored) => (valueAt(stored, 'memory.enabled') ? 'on' : 'off'),
    sets: { on: true, off: false },
  },
  ...onlyWhen(
    ['memory.enabled', 'on'],
    [
      {
        path: 'memory.scope',
        label: 'Memory scope',
        kind: 'choice',
        half: true,
        choices: [
          ['conversation', 'Each conversation apart'],
          ['team', 'Across conversations'],
        ],
      },
      {
        path: 'memory.max_entries',
        label: 'Entries to keep',
        kind: 'number',
        half: true,
        placeholder: '100',
      },
    ],
  ),
];

const stages = (agents: string[]): Control => ({
  path: 'stages',
  label: 'Stages',
  noun: 'stage',
  kind: 'rows',
  of: [
    { path: 'name', label: 'Name', kind: 'text', required: true },
    {
      path: 'agents',
      label: 'Who works in it',
      kind: 'checks',
      choices: choicesOf(agents),
      hint: 'With none ticked, everyone.',
    },
    { path: 'approval', label: 'A human confirms its plan and its end', kind: 'switch', usually: true },
  ],
});

const sandbox: Control[] = under('sandbox', [
  { path: 'timeout', label: 'Time limit for a command', kind: 'duration', half: true, placeholder: '10m' },
  { path: 'memory_mb', label: 'Memory in MB', kind: 'number', half: true, placeholder: '4096' },
  { path: 'max_processes', label: 'Processes', kind: 'number', half: true, placeholder: '256' },
  pairs({
    path: 'env',
    label: 'Variables',
    noun: 'variable',
    hint: 'A value, or env:NAME. Agents can read them.',
  }),
  {
    path: 'mounts',
    label: 'Mounts',
    kind: 'list',
    verbatim: true,
    half: true,
    placeholder: '/opt/sdk',
    hint: "The runner's files and folders that commands can read, one on a line.",
  },
  {
    path: 'setup_files',
    label: 'Files that setup depends on',
    kind: 'list',
    half: true,
    hint: 'Globs. A change to one runs setup again.',
  },
  {
    path: 'credentials',
    label: 'Credentials',
    hint: 'Servers that commands use with a token that they never see.',
    noun: 'credential',
    kind: 'rows',
    of: [
      {
        path: 'variable',
        label: 'Variable',
        kind: 'code',
        half: true,
        required: true,
        hint: 'Holds an address in the sandbox.',
      },
      {
        path: 'url',
        label: 'Server',
        kind: 'code',
        half: true,
        required: true,
        hint: 'What is sent to that address goes on to here.',
      },
      pairs({ path: 'headers', label: 'Headers', noun: 'header', secret: true }),
    ],
  },
  {
    path: 'run_commands_without_sandbox',
    label: 'Run commands without a sandbox',
    kind: 'switch',
    hint: 'Agents then have all the rights of the user who runs Convoke, and can read its keys.',
  },
]);

const web: Control[] = under('web', [
  {
    path: 'allowed_domains',
    label: 'Allowed domains',
    kind: 'list',
    half: true,
    hint: 'One on a line. With none, every public address. A private one must be listed.',
  },
  { path: 'timeout', label: 'Time limit for a page', kind: 'duration', half: true, placeholder: '30s' },
  {
    path: 'search',
    label: 'Search engine',
    kind: 'mode',
    choices: [
      ['none', 'None of its own'],
      ['searxng', 'SearXNG'],
      ['brave', 'Brave'],
    ],
    read: ({ search }) => (search as Web['search'])?.kind ?? 'none',
    sets: { searxng: { kind: 'searxng' }, brave: { kind: 'brave' } },
  },
  ...onlyWhen(
    ['search', 'searxng', 'brave'],
    [
      {
        path: 'search.base_url',
        label: "The engine's address",
        kind: 'code',
        half: true,
        hint: 'Brave needs none.',
      },
      { path: 'search.api_key', label: "The engine's key", kind: 'secret', half: true },
    ],
  ),
]);

const skills = (offer: Offer): Control => ({
  path: 'skills',
  label: 'Versions and sources',
  hint: 'An agent is given a skill in its own settings.',
  noun: 'skill',
  kind: 'rows',
  of: [
    { path: 'name', label: 'Skill', kind: 'code', half: true, required: true, suggestions: offer.skills },
    { path: 'version', label: 'Version', kind: 'code', half: true, placeholder: 'Such as 1.2.0 or ^1.2' },
    {
      path: 'source',
      label: 'Source',
      kind: 'mode',
      choices: [
        ['none', 'Installed here'],
        ['local', 'A folder or a ZIP on the server'],
        ['git', 'A git repository'],
        ['registry', 'A registry'],
      ],
      read: ({ source }) => (source as SkillSource | undefined)?.type ?? 'none',
      sets: { local: { type: 'local' }, git: { type: 'git' }, registry: { type: 'registry' } },
    },
    {
      path: 'source.url',
      label: 'Git URL',
      kind: 'code',
      half: true,
      required: true,
      when: ['source', 'git'],
    },
    { path: 'source.ref', label: 'Ref', kind: 'code', half: true, when: ['source', 'git'] },
    { path: 'source.path', label: 'Path', kind: 'code', when: ['source', 'local', 'git'] },
    {
      path: 'source.registry',
      label: 'Registry',
      kind: 'code',
      half: true,
      when: ['source', 'registry'],
      placeholder: 'builtin',
      hint: 'Or the address of another Convoke.',
    },
    { path: 'source.token', label: 'Token', kind: 'secret', half: true, when: ['source', 'registry'] },
  ],
});

const limits: Control[] = [
  {
    path: 'deadlines.acknowledge',
    label: 'Deadline to acknowledge a task',
    kind: 'duration',
    half: true,
    placeholder: '2m',
  },
  {
    path: 'deadlines.progress',
    label: 'Deadline to make a step',
    kind: 'duration',
    half: true,
    placeholder: '20m',
  },
  {
    path: 'workspace.max_file_mb',
    label: 'Largest file in MB',
    kind: 'number',
    half: true,
    placeholder: '8192',
  },
  {
    path: 'workspace.max_step_mb',
    label: 'Most that a command writes, in MB',
    kind: 'number',
    half: true,
    placeholder: '16384',
  },
  { path: 'workspace.max_files', label: 'Most files', kind: 'number', half: true, placeholder: '100,000' },
];

const teammates = (offer: Offer): Control[] => [
  {
    path: 'teammates',
    label: 'Spawning',
    hint: 'Only in a repository, where each teammate works on a branch of its own. It gets these settings unless a member has its name.',
    kind: 'mode',
    choices: [
      ['off', 'The lead has only its members'],
      ['on', 'The lead may spawn teammates'],
    ],
    read: ({ teammates }) => (teammates ? 'on' : 'off'),
    sets: { on: {} },
  },
  ...onlyWhen(['teammates', 'on'], under('teammates', teammateControls(offer))),
];

/** `agents` are those in the team. The Manager has no `candidates`, since its members are the standalone agents. */
export const teamSections = (offer: Offer, agents: string[], candidates?: Candidates): Section[] => [
  {
    title: 'General',
    about: candidates ? 'Who is in it' : 'The model of every agent that names none',
    controls: [
      ...(candidates ? [description, ...roster(candidates)] : []),
      model('models.default_model', offer, candidates && 'For its agents that name no model.'),
    ],
  },
  {
    title: 'Repository and checks',
    about: 'What it works on, and when work counts as done',
    folded: !candidates,
    controls: [
      ...repository,
      {
        path: 'repository.ref',
        label: 'Branch, tag or commit',
        kind: 'code',
        half: true,
        when: ['repository.path', 'path', 'url'],
        placeholder: 'HEAD',
      },
      {
        path: 'repository.push',
        label: "Push the run's branch, once a human has approved it",
        kind: 'switch',
        when: ['repository.path', 'url'],
      },
      ...setup,
      check,
    ],
  },
  {
    title: 'Budget',
    about: 'Days and months are by UTC. A spent budget pauses the run',
    controls: [...caps, ...runBudget],
  },
  { title: 'Approvals', about: 'Calls that wait for a human', controls: [approvalRules(offer, agents)] },
  { title: 'Conversations', about: 'Visibility, files, progress and memory', controls: sharing },
  {
    title: 'Policies',
    about: 'Plans, answers and branches that wait for a human',
    folded: true,
    controls: policies,
  },
  {
    title: 'Stages',
    about: 'Work in a fixed order, with a gate after each part',
    folded: true,
    controls: [stages(agents)],
  },
  {
    title: 'Sandbox',
    about: 'Limits, variables and credentials for commands',
    folded: true,
    controls: sandbox,
  },
  { title: 'Web', about: 'What agents may fetch, and how they search', folded: true, controls: web },
  { title: 'Skills', about: 'Which version, and from where', folded: true, controls: [skills(offer)] },
  { title: 'Deadlines and sizes', about: 'For tasks and the workspace', folded: true, controls: limits },
  {
    title: 'Teammates',
    about: 'Agents that the lead spawns for one run',
    folded: true,
    controls: teammates(offer),
  },
];

/** `agents` says whether a lead and a coder are created with it. */
export const newTeamControls = (candidates: Candidates): Control[] => [
  { path: 'name', label: 'Name', kind: 'text', required: true },
  description,
  {
    path: 'agents',
    label: 'Start with',
    kind: 'mode',
    choices: [
      ['existing', 'Agents that I have created'],
      ['new', 'A new lead, and a new coder who runs commands'],
    ],
    read: ({ agents }) => agents as string,
    sets: { existing: 'existing', new: 'new' },
  },
  ...onlyWhen(['agents', 'existing'], roster(candidates)),
  ...onlyWhen(
    ['agents', 'new'],
    [
      agentKey('new_agents.0.agent_key', "The lead's key"),
      agentKey('new_agents.1.agent_key', "The coder's key"),
    ],
  ),
  ...under('settings', [...repository, ...onlyWhen(['repository.path', 'path', 'url'], [...setup, check])]),
];
