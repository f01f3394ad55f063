import type { Position, Topology } from '@convoke/teams';
import { brief, table } from './output';

const traitsOf = ({ acp, tools, skills, read_only, delegates_to_peers }: Position): string[] => [
  ...(acp ? [`acp ${acp}`] : []),
  ...tools,
  ...skills.map((skill) => `skill ${skill}`),
  ...(read_only ? ['read-only'] : []),
  ...(delegates_to_peers ? ['delegates to peers'] : []),
];

export function asText({
  name,
  description,
  lead,
  members,
  channels,
  stages,
  approvals,
  memory,
}: Topology): string {
  const row = (branch: string, agent: Position) => [
    branch + brief(agent.name),
    brief(agent.role),
    agent.model ?? 'default model',
    traitsOf(agent).join(', '),
  ];
  const facts = Object.entries({
    Stages: stages.join(' → '),
    'Waits for approval': approvals.join(', '),
    Channels: channels.map(({ kind, enabled }) => (enabled ? kind : `${kind} (disabled)`)).join(', '),
    Memory: memory && (memory === 'team' ? 'shared by the team' : 'one for each conversation'),
  }).flatMap(([label, value]) => (value ? `${label}: ${value}` : []));
  return [
    description ? `${name}: ${brief(description, 200)}` : name,
    table([
      row('', lead),
      ...members.map((agent, index) => row(index === members.length - 1 ? '└─ ' : '├─ ', agent)),
    ]),
    facts.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Names are the user's, so they never become ids, and whatever Mermaid could read as markup is written as a character code. */
const label = (...lines: string[]) =>
  `"${lines
    .filter(Boolean)
    .map((line) => line.replace(/[^\p{L}\p{N} ,./-]/gu, (character) => `#${character.codePointAt(0)};`))
    .join('<br>')}"`;

export function asMermaid({ lead, members, channels }: Topology): string {
  const node = (id: string, agent: Position) =>
    `${id}[${label(agent.name, agent.role === agent.name ? '' : agent.role, agent.model ?? '', traitsOf(agent).join(', '))}]`;
  return [
    'flowchart TD',
    `human([${label('terminal, API')}]) --> ${node('lead', lead)}`,
    ...channels.flatMap(({ kind, enabled }, index) =>
      enabled ? `channel${index}([${label(kind)}]) <--> lead` : [],
    ),
    ...members.map((agent, index) => `lead --> ${node(`member${index}`, agent)}`),
  ].join('\n  ');
}
