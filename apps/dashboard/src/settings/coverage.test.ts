import { agentSchema, agentSettingsSchema, teamSchema, teamSettingsSchema } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { isFields, type Control, type Fields } from '../ui/controls/control';
import { edited, keyOf, patchBetween, type Edits } from '../ui/controls/values';
import { agentSections, newAgentControls } from './agent-controls';
import { newTeamControls, teamSections } from './team-controls';

const NO_EFFECT = 'It is accepted for older files, and has no effect';
const BY_CONVOKE = 'Convoke sets it';

const OF_AN_AGENT = { metadata: NO_EFFECT, 'delegation_policy.require_artifacts': NO_EFFECT };
const within = (path: string, reasons: Record<string, string>) =>
  Object.fromEntries(Object.entries(reasons).map(([key, reason]) => [`${path}.${key}`, reason]));

/** The settings that no screen changes, each with the reason. */
const FILE_ONLY = {
  agent: { ...OF_AN_AGENT, id: BY_CONVOKE, summoning: BY_CONVOKE, created_by: BY_CONVOKE },
  team: {
    ...within('teammates', OF_AN_AGENT),
    id: BY_CONVOKE,
    created_by: BY_CONVOKE,
    'memory.backend': NO_EFFECT,
    'memory.path': NO_EFFECT,
    'policies.accept_unchecked_work': 'It is refused wherever it is written',
  },
};

/** Records of their own, and the screen that edits each. */
const ELSEWHERE = {
  agent: { context_files: "The agent's Files tab" },
  team: {
    agents: 'Agents',
    'models.providers': 'Providers',
    mcp_servers: 'MCP Servers',
    channels: 'Channels',
  },
};

/** Lists add nothing to a path, and a name that the writer chooses is `*`. */
function leavesOf(schema: z.core.$ZodType, path = ''): string[] {
  const at = (key: string) => (path ? `${path}.${key}` : key);
  if (schema instanceof z.ZodObject)
    return Object.entries(schema.shape as z.ZodRawShape).flatMap(([key, each]) => leavesOf(each, at(key)));
  if (schema instanceof z.ZodRecord) return leavesOf(schema.valueType, at('*'));
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((each) => leavesOf(each, path));
  // What wraps a schema, and a list.
  return 'unwrap' in schema ? leavesOf((schema as z.ZodOptional).unwrap(), path) : [path];
}

const TYPED = 'typed';

function leavesIn(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((each) => leavesIn(each, path));
  if (!isFields(value)) return value === undefined ? [] : [path];
  return Object.entries(value).flatMap(([key, each]) =>
    leavesIn(each, [path, key === TYPED ? '*' : key].filter(Boolean).join('.')),
  );
}

/** Every control filled in, with each mode at its choice number `turn`, and those inside rows at `inner`. */
const filled = (controls: Control[], turn: number, inner: number): Edits =>
  Object.fromEntries(controls.map((control) => [keyOf(control), inputFor(control, turn, inner)]));

function inputFor(control: Control, turn: number, inner: number): unknown {
  switch (control.kind) {
    case 'mode':
    case 'choice':
      return control.choices[(control.when ? inner : turn) % control.choices.length]?.[0];
    case 'checks':
      return control.choices.map(([value]) => value);
    case 'switch':
      return !control.usually;
    case 'number':
      return '2';
    case 'rows':
      return [{ id: 0, edits: filled(control.of, inner, inner) }];
    case 'group':
      return filled(control.of, inner, inner);
    default:
      return TYPED;
  }
}

const MOST_CHOICES = 7;

/** The leaves that using these controls really writes. */
function writtenBy(controls: Control[]): string[] {
  const turns = [...Array(MOST_CHOICES).keys()];
  return turns.flatMap((turn) =>
    turns.flatMap((inner) => leavesIn(edited(controls, {}, filled(controls, turn, inner)))),
  );
}

const offer = { providers: [['local', 'local'] as const], servers: ['wiki'], skills: ['review'] };
const candidates = { leads: ['lead'], members: ['coder'], leadHint: '', memberHint: '' };
const ofAgent = agentSections(offer).flatMap(({ controls }) => controls);
const ofTeam = teamSections(offer, ['coder'], candidates).flatMap(({ controls }) => controls);

test.each([
  [
    'agent',
    agentSchema,
    [
      ...writtenBy(ofAgent),
      ...writtenBy(newAgentControls(offer)).flatMap((leaf) => (leaf === 'agent_key' ? 'name' : [])),
    ],
  ],
  [
    'team',
    teamSchema,
    [...writtenBy(ofTeam), ...writtenBy(newTeamControls(candidates)).filter((leaf) => leaf === 'name')],
  ],
] as const)('every %s setting has a control, or a reason for having none', (kind, schema, written) => {
  const excused = Object.keys({ ...FILE_ONLY[kind], ...ELSEWHERE[kind] });
  const isUnder = (leaf: string, path: string) => `${leaf}.`.startsWith(`${path}.`);
  const without = [...new Set(leavesOf(schema))].filter((leaf) => !written.includes(leaf));
  expect(without.filter((leaf) => !excused.some((path) => isUnder(leaf, path)))).toEqual([]);
  expect(excused.filter((path) => !without.some((leaf) => isUnder(leaf, path)))).toEqual([]);
});

test('no control writes a key that the API lacks', () => {
  const strays = (controls: Control[], schema: z.ZodType) =>
    [...new Set(writtenBy(controls))].filter((leaf) => !leavesOf(schema).includes(leaf));
  expect(strays(ofAgent, agentSettingsSchema)).toEqual([]);
  expect(strays(ofTeam, teamSettingsSchema).sort()).toEqual(['lead', 'members']);
});

test('a save holds only what was changed, and an edited row keeps the rest of itself as it was written', () => {
  const rule = {
    tool: 'bank__pay',
    when: { urgent: true, 'payee.iban': 'DE*' },
    unless: { amount: { below: 5 } },
  };
  const stored: Fields = agentSettingsSchema.parse({
    network: ['example.org'],
    allowed_tools: ['wiki__search', 'review'],
    a2a: { url: 'https://example.org', headers: { A: '(kept)', B: '(kept)' } },
    budget: { daily: { max_tokens: 5 } },
    approvals: [rule],
  });
  const patchOf = (edits: Edits) => patchBetween(stored, edited(ofAgent, stored, edits));
  expect(patchOf({ 'network (mode)': 'hosts', goal: '' })).toEqual({});
  expect(patchOf({ 'budget.daily.max_tokens': '', network: 'a.org, b.org' })).toEqual({
    budget: null,
    network: ['a.org', 'b.org'],
  });
  expect(patchOf({ 'a2a.headers': [{ id: 1, from: 1, edits: {} }] })).toEqual({
    a2a: { headers: { A: null } },
  });
  expect(patchOf({ 'acp (mode)': 'codex' })).toEqual({ acp: 'codex', a2a: null });
  expect(patchOf({ allowed_tools: { grants: ['run_command'] } })).toEqual({
    allowed_tools: ['run_command', 'wiki__search', 'review'],
  });
  expect(patchOf({ approvals: [{ id: 0, from: 0, edits: { quorum: '2' } }] })).toEqual({
    approvals: [{ ...rule, approvers: [], quorum: 2 }],
  });
  expect(() => patchOf({ max_turns: '1,00' })).toThrow(
    expect.objectContaining({ errors: [{ field: 'max_turns', detail: expect.any(String) }] }),
  );
});
