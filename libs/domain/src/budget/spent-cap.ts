import type { Bus } from '@convoke/bus';
import { MANAGER_TEAM, type RaisedCap, type Snapshot, type SpentCap, type Team } from '@convoke/contracts';
import type { Definitions } from '../definitions/definitions';
import { teamDefinition } from '../definitions/store';
import { snapshots } from '../runs/runs';
import { accountOfAgent } from './agent-caps';

const OF_AGENT =
  /agent "(.*?)"(?: of team "(.*)")? has reached its (daily|monthly) (max_tokens|max_cost_usd) \((.+?)\)/;
const OF_TEAM = /team "(.*)" has reached its (daily|monthly) (max_tokens|max_cost_usd) \((.+?)\)/;
const OF_RUN = /(max_tokens|max_cost_usd|max_duration) \((.+?)\)/;
const DELEGATIONS = /all (\d+) delegations/;

export type CapOrigins = Pick<Snapshot, 'asked' | 'from_file' | 'teams'>;

/** What a Manager has created is held to that Manager's caps, and it may be from a file and not the applied one. */
const hasCreators = ({ manager_caps, agents }: Team) =>
  manager_caps ?? agents.some(({ created_by }) => created_by);

/** Whether a run has these caps from the applied team alone. A snapshot without `asked` is too old to tell. */
const tookFromApplied = ({ asked, from_file, teams }: CapOrigins, team: string) =>
  asked && !from_file && !(team === MANAGER_TEAM && teams.some(hasCreators));

/**
 * The applied team's caps, which take the place of those that its runs began with. If it has none, that holds only for
 * a run that took its caps from there.
 */
export async function appliedCaps(
  bus: Bus,
  team: string,
  run?: CapOrigins,
): Promise<Team['budget'] | undefined> {
  const budget = (await teamDefinition(bus, team))?.budget;
  return budget?.daily || budget?.monthly || (run && tookFromApplied(run, team)) ? budget : undefined;
}

async function spentCapOfAgent(bus: Bus, run: string, reason: string): Promise<SpentCap | undefined> {
  const [, name, teamName = MANAGER_TEAM, period, limit, value] = OF_AGENT.exec(reason) ?? [];
  const snapshot = name ? await bus.read.get(snapshots(run)) : undefined;
  const team = snapshot?.teams.find((each) => each.name === teamName);
  const agent = team?.agents.find((each) => each.name === name);
  if (!snapshot || !team || !agent) return undefined;
  const cap = { team: teamName, agent: name, period, limit, value: Number(value) } as RaisedCap;
  const { caps } = await accountOfAgent(bus, snapshot, team, agent);
  return (caps[cap.period]?.[cap.limit] ?? Infinity) > cap.value ? { ...cap, lifted: true } : cap;
}

/** The limit that a pause's reason names. The reason is all that a stored run has of it. */
export async function spentCapIn(bus: Bus, run: string, reason: string): Promise<SpentCap | undefined> {
  if (OF_AGENT.test(reason)) return spentCapOfAgent(bus, run, reason);
  const [, team, period, limit, value] = OF_TEAM.exec(reason) ?? [];
  if (team) {
    const cap = { team, period, limit, value: Number(value) } as RaisedCap;
    const applied = await appliedCaps(bus, team, await bus.read.get(snapshots(run)));
    const lifted = applied && (applied[cap.period]?.[cap.limit] ?? Infinity) > cap.value;
    return lifted ? { ...cap, lifted } : cap;
  }
  const own = { team: null, period: 'run' } as const;
  const [, delegations] = DELEGATIONS.exec(reason) ?? [];
  if (delegations) return { ...own, limit: 'max_delegations', value: Number(delegations) };
  const [, name, amount = ''] = OF_RUN.exec(reason) ?? [];
  if (!name) return undefined;
  return {
    ...own,
    limit: name as SpentCap['limit'],
    value: name === 'max_duration' ? amount : Number(amount),
  };
}

/** It never lowers a cap or adds one, so a raise that comes late undoes nobody's change. */
export function raiseCap(caps: Team['manager_caps'], { period, limit, value }: RaisedCap): void {
  const cap = caps?.[period];
  if (cap?.[limit] !== undefined) cap[limit] = Math.max(cap[limit], value);
}

/** The stored caps that a raise is for. Here `agent` is a stored agent's id. */
export const storedCapsOf = (definitions: Definitions, { team, agent }: RaisedCap): Team['manager_caps'] =>
  agent ? definitions.records.agents.get(agent)?.definition.budget : definitions.team(team).definition.budget;

export const agentWithCap = ({ teams }: Pick<Snapshot, 'teams'>, { team, agent }: RaisedCap) =>
  teams.find(({ name }) => name === team)?.agents.find(({ name }) => name === agent);

export function raiseCapInSnapshot({ teams }: Snapshot, cap: RaisedCap): void {
  if (cap.agent) return raiseCap(agentWithCap({ teams }, cap)?.budget, cap);
  for (const team of teams) {
    if (team.name === cap.team) raiseCap(team.budget, cap);
    if (cap.team === MANAGER_TEAM) raiseCap(team.manager_caps, cap);
  }
}
