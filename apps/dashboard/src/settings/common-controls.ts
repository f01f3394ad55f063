import { Problem, type ArgumentTest } from '@convoke/contracts';
import { choicesOf, valueAt, type Choice, type Control, type Fields } from '../ui/controls/control';
import { objectOf } from '../ui/controls/pairs';

/** What this installation has to choose from. */
export interface Offer {
  providers: Choice[];
  defaultModel?: string;
  servers: string[];
  skills: string[];
}

export const model = (path: string, { providers, defaultModel }: Offer, hint?: string): Control => ({
  path,
  label: 'Model',
  hint,
  kind: 'group',
  of: [
    {
      path: 'provider',
      label: 'Provider',
      kind: 'choice',
      half: true,
      choices: [['', 'The default'], ...providers],
    },
    { path: 'name', label: 'Model', kind: 'code', half: true, placeholder: defaultModel },
  ],
  shape: {
    split(stored) {
      const [provider, ...name] = ((stored ?? '') as string).split('/');
      return { provider, name: name.join('/') };
    },
    join(parts) {
      const { provider, name } = parts as { provider?: string; name?: string };
      if (provider && !name)
        throw new Problem('invalid', 'Name a model of this provider, or choose the default.');
      return provider ? `${provider}/${name}` : name || undefined;
    },
  },
});

export const network = (path: string, label: string, hostsLabel: string, ask: string): Control[] => [
  {
    path,
    label,
    kind: 'mode',
    choices: [
      ['none', 'No network'],
      ['hosts', 'Only listed hosts'],
      ['ask', ask],
      ['all', 'Every host'],
    ],
    read(stored) {
      const grant = valueAt(stored, path);
      if (Array.isArray(grant)) return grant.length > 0 ? 'hosts' : 'none';
      return grant === 'ask' ? grant : grant ? 'all' : 'none';
    },
    sets: { none: false, ask: 'ask', all: true },
  },
  {
    path,
    label: hostsLabel,
    kind: 'list',
    required: true,
    when: [path, 'hosts'],
    placeholder: 'registry.npmjs.org\n*.example.org:8443',
    hint: 'One on a line, with no scheme or path.',
  },
];

const CAP_HINT =
  'A new cap counts from when it is set, and does not hold for runs under way. A changed one does.';

export const caps: Control[] = (['daily', 'monthly'] as const).flatMap((period): Control[] => {
  const name = period === 'daily' ? 'Daily' : 'Monthly';
  const common = { kind: 'number', half: true, placeholder: 'No cap' } as const;
  return [
    {
      ...common,
      path: `budget.${period}.max_cost_usd`,
      label: `${name} cap in dollars`,
      hint: period === 'daily' ? CAP_HINT : undefined,
    },
    { ...common, path: `budget.${period}.max_tokens`, label: `${name} cap in tokens` },
  ];
});

const globsOf = (test: unknown) => [test].flat().map(String);

const condition = (path: string, label: string, noun: string, hint: string): Control => ({
  path,
  label,
  hint,
  noun,
  kind: 'rows',
  of: [
    {
      path: 'argument',
      label: 'Argument',
      kind: 'code',
      half: true,
      required: true,
      suggestions: ['command', 'path', 'url'],
    },
    {
      path: 'globs',
      label: 'Test',
      kind: 'mode',
      half: true,
      choices: [
        ['globs', 'Matches a glob'],
        ['bounds', 'Is above or below a number'],
      ],
      read: ({ test, globs }) => (test !== undefined && !globs ? 'bounds' : 'globs'),
    },
    {
      path: 'globs',
      label: 'Globs',
      kind: 'list',
      verbatim: true,
      required: true,
      when: ['globs', 'globs'],
      placeholder: 'git push*',
      hint: 'One on a line.',
    },
    { path: 'above', label: 'Above', kind: 'number', half: true, when: ['globs', 'bounds'] },
    { path: 'below', label: 'Below', kind: 'number', half: true, when: ['globs', 'bounds'] },
  ],
  shape: {
    split: (stored) =>
      Object.entries((stored ?? {}) as Record<string, ArgumentTest>).map(([argument, test]) =>
        typeof test === 'object' && !Array.isArray(test)
          ? { argument, test, ...test }
          : { argument, test, globs: globsOf(test) },
      ),
    join: (rows) => objectOf(rows.map((row) => [row.argument, testOf(row)])),
  },
});

/** A test that was not edited stays as it was written, which may be as a number. */
function testOf({ test, globs, above, below }: Fields): unknown {
  if (!Array.isArray(globs)) return { above, below };
  return globs.join('\n') === globsOf(test).join('\n') ? test : globs;
}

export const approvalTerms = (whose = ''): Control[] => {
  const named = (label: string) => (whose ? `${whose} ${label.toLowerCase()}` : label);
  return [
    {
      path: 'approvers',
      label: named('Approvers'),
      kind: 'list',
      half: true,
      hint: "Humans' names, one on a line. With none, any operator may decide.",
    },
    {
      path: 'quorum',
      label: named('Quorum'),
      kind: 'number',
      half: true,
      placeholder: '1',
      hint: 'How many must approve.',
    },
    {
      path: 'expires',
      label: named('Expiry'),
      kind: 'duration',
      half: true,
      hint: 'After this long, it is refused.',
    },
    { path: 'remind_every', label: named('Reminder interval'), kind: 'duration', half: true },
  ];
};

const GUARDED = ['run_command', 'write_file', 'edit_file', 'delete_file', 'web_fetch', 'delegate'];

/** With `agents`, a team's rules, each of which can be narrowed to some of them. */
export const approvalRules = ({ servers }: Offer, agents?: string[]): Control => ({
  path: 'approvals',
  label: 'Approval rules',
  hint: 'A call that a rule covers waits for a human. The first such rule sets the terms.',
  kind: 'rows',
  noun: 'rule',
  of: [
    {
      path: 'tool',
      label: 'Tool',
      kind: 'code',
      required: true,
      placeholder: 'run_command',
      suggestions: [...GUARDED, ...servers.map((name) => `${name}__*`)],
      hint: "A name or a glob. An MCP server's tool is server__tool.",
    },
    ...(agents
      ? [
          {
            path: 'agents',
            label: 'Agents',
            kind: 'checks',
            choices: choicesOf(agents),
            hint: 'With none ticked, it holds for all.',
          } as const,
        ]
      : []),
    condition(
      'when',
      'When',
      'condition',
      'Only calls that meet all of these wait. With none, every call does.',
    ),
    condition('unless', 'Unless', 'exception', 'Calls that meet all of these are exempt from this rule.'),
    ...approvalTerms(),
  ],
});
