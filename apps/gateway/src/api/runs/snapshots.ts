import { Bus } from '@convoke/bus';
import {
  AUTO_TEAM,
  leadOf,
  MANAGER_TEAM,
  Problem,
  reaches,
  type Agent,
  type Budget,
  type Principal,
  type Profile,
  type Run,
  type RunRequest,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { reachesRun } from '@convoke/domain/access';
import { contextFilesFor, renewConnections, type StoredDefinitions } from '@convoke/domain/definitions';
import { agentIn, snapshots } from '@convoke/domain/runs';
import { credentialsOf, resolveModel, unpricedCap } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import {
  checkTeam,
  NEVER_UNCHECKED,
  profileFor,
  requireAcpEnforceable,
  teamOfProfile,
  withModels,
} from '@convoke/teams';
import { Injectable } from '@nestjs/common';
import { outOfReach } from '../access/access';
import { withinBounds } from './created';
import { isAuto, teamNamed, Teams } from '../teams/teams';

/** Whom a request goes to, with the definitions that its run will keep. */
export interface Target {
  snapshot: Snapshot;
  team: Team;
  agent: string;
  standalone: boolean;
  /** Set for the built-in team. */
  profile?: Profile;
  /** What it was made from, so that accepting the request need not look at them again. */
  definitions?: StoredDefinitions;
}

const hasMoneyCap = ({ budget }: Agent) => budget?.daily?.max_cost_usd ?? budget?.monthly?.max_cost_usd;

const withAgentCaps = (team: Team, latest: Team): Team => ({
  ...team,
  agents: team.agents.map((agent) => ({
    ...agent,
    budget: (latest.agents.find(({ name }) => name === agent.name) ?? agent).budget,
  })),
});

const modelsOf = (agents: Pick<Agent, 'a2a' | 'model' | 'fallback_models'>[]) =>
  new Set(
    agents.flatMap(({ a2a, model, fallback_models }) => (a2a ? [] : [model as string, ...fallback_models])),
  );

/** Work that may be unchecked must reach no branch, chat, memory or shared folder, and build on no earlier run. */
function refuseLastingTrial({ definition: team, conversation, repository }: Partial<RunRequest>): void {
  const lasts = team?.repository ?? team?.memory ?? team?.channels[0] ?? conversation ?? repository;
  if (!team || lasts || team.workspace.scope === 'shared')
    throw new Problem(
      'invalid',
      "An evaluation's trial needs a definition of its own, with no conversation, repository, memory, channels or shared workspace. Use `convoke eval`.",
    );
}

@Injectable()
export class Snapshots {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  /** `owner` is whose run it is, where someone else retries it. */
  async targetOf(human: Principal, request: Partial<RunRequest>, owner = human): Promise<Target> {
    const definitions = await this.teams.definitions();
    const named = this.askedTeam(definitions, human, request);
    if (request.evaluation) refuseLastingTrial(request);
    const profile = this.profileOf(definitions, request);
    const asked = profile ? teamOfProfile(profile) : named;
    const worker =
      request.agent === undefined
        ? undefined
        : asked.agents.find(({ name }) => name.toLowerCase() === request.agent?.toLowerCase());
    const agent = worker?.name ?? request.agent ?? leadOf(asked).name;
    const standalone = agent !== leadOf(asked).name;
    if (!reachesRun(human, { team: asked.name, agent, standalone }))
      throw outOfReach(human, standalone ? `Worker "${agent}"` : 'The Manager');
    if (standalone && (!worker || asked.name !== MANAGER_TEAM)) {
      throw new Problem(
        'not_found',
        `There is no standalone worker "${agent}". A team's members are reached through their team.`,
      );
    }
    if ((worker ?? leadOf(asked)).state === 'stopped')
      throw new Problem(
        'conflict',
        `${agent} is stopped. Set its state to running, and apply its team again.`,
      );

    const { applied } = definitions;
    const equipped = async (each: Team, worker?: string) =>
      withModels(
        await withinBounds(this.bus, each, applied, worker),
        applied,
        this.settings.env,
        request.model,
      );
    const team = await equipped(asked, standalone ? agent : undefined);
    const top = agentIn(team, agent);
    const stored = top.type === 'open' ? definitions.findTeam(team.name) : undefined;
    const record = stored && definitions.agentsOf(stored).find(({ definition }) => definition.name === agent);
    if (record) top.context_files = await contextFilesFor(this.bus, { ...record, definition: top }, owner);
    const reachable =
      asked.name === MANAGER_TEAM && !standalone
        ? await Promise.all(applied.filter(({ name }) => name !== MANAGER_TEAM).map((each) => equipped(each)))
        : [];
    // A fault in a team or a worker that the Manager may never ask holds up only the task that goes to it.
    const members =
      asked.name === MANAGER_TEAM ? [top] : [...team.agents, ...(team.teammates ? [team.teammates] : [])];
    for (const each of members) {
      const needsPlan =
        each === top && (request.require_plan_approval === true || team.policies.require_plan_approval);
      requireAcpEnforceable(team, each, { needsPlan, env: this.settings.env });
    }
    this.secrets.learn({ teams: [team, ...reachable] });
    const repository =
      team.repository?.path || team.repository?.url ? { from_team: true as const } : undefined;
    const unchecked_team = request.evaluation?.unchecked ? team.name : undefined;
    const from_file = request.definition && { providers: Object.keys(asked.models.providers) };
    const snapshot = {
      teams: [team, ...reachable],
      repository,
      unchecked_team,
      from_file,
      asked: { model: request.model, profile },
    };
    return { snapshot, team, agent, standalone, profile, definitions };
  }

  private profileOf(
    definitions: StoredDefinitions,
    { team, definition, profile, task = '' }: Partial<RunRequest>,
  ): Profile | undefined {
    if (!definition && isAuto(definitions, team))
      return profileFor(task, profile ?? this.settings.values.CONVOKE_PROFILE);
    if (profile)
      throw new Problem(
        'invalid',
        `Only the built-in team "${AUTO_TEAM}" has profiles. Leave the profile out.`,
      );
    return undefined;
  }

  /** Gives a run the addresses, keys and agents' caps that its team file has now. The rest of its team stays as it began. */
  async reconnect(human: Principal, run: Run, definition: Team): Promise<void> {
    if (human.role !== 'admin')
      throw new Problem('forbidden', "Only an administrator may change a run's addresses and keys.");
    const latest = this.teams.sealed(definition);
    await this.bus.transact(run.id, async (change) => {
      const snapshot = await change.require(snapshots(run.id));
      const teams = snapshot.teams.map((team) =>
        team.name === run.team ? withAgentCaps(renewConnections(team, latest), latest) : team,
      );
      const providers = new Set([
        ...(snapshot.from_file?.providers ?? []),
        ...Object.keys(latest.models.providers),
      ]);
      change.put(snapshots(run.id), { ...snapshot, teams, from_file: { providers: [...providers] } });
    });
  }

  /** Refuses now what would fail at the first model call. Returns whether the asked team has a scripted model. */
  async checkModels(snapshot: Snapshot, agent: string, budget: Budget): Promise<boolean> {
    let scripted = false;
    for (const [index, team] of snapshot.teams.entries()) {
      const { budget: own, manager_caps: shared } = team;
      const capped = [budget, own.daily, own.monthly, shared?.daily, shared?.monthly].some(
        (caps) => caps?.max_cost_usd,
      );
      // A fault in a team or a worker that the Manager may never ask holds up only the task that goes to it.
      const isAsked = ({ name }: Agent) => index === 0 && (team.name !== MANAGER_TEAM || name === agent);
      const needed = modelsOf(team.agents.filter(isAsked));
      const all = [...team.agents, ...(team.teammates?.model ? [team.teammates] : [])];
      const isAlone = team.name === MANAGER_TEAM && agent !== leadOf(team).name;
      for (const ref of capped && !isAlone ? modelsOf(all) : needed) {
        const spec = await resolveModel(ref, team.models.providers, this.settings.env).catch(
          (error: unknown) => {
            if (needed.has(ref) || !(error instanceof Problem)) throw error;
          },
        );
        if (!spec) continue;
        const isCapped = capped || modelsOf(team.agents.filter(hasMoneyCap)).has(ref);
        if (isCapped && !spec.price) throw new Problem('invalid', unpricedCap(ref));
        if (needed.has(ref) && !spec.scripted) credentialsOf(spec, this.secrets);
        scripted ||= needed.has(ref) && spec.scripted;
      }
    }
    return scripted;
  }

  private askedTeam(
    definitions: StoredDefinitions,
    human: Principal,
    { team: name, definition, model }: Pick<RunRequest, 'team' | 'definition' | 'model'>,
  ): Team {
    if (definition) {
      if (human.role !== 'admin')
        throw new Problem(
          'forbidden',
          'Only an administrator may run a team from a file. Name an applied team.',
        );
      if (definition.policies.accept_unchecked_work) throw new Problem('invalid', `${NEVER_UNCHECKED}.`);
      const lentProviders = definitions.providersOf(definitions.manager).map((each) => each.name);
      checkTeam(definition, { modelOverridden: model !== undefined, lentProviders });
      return this.teams.sealed(definition);
    }
    if (name === undefined || name.toLowerCase() === MANAGER_TEAM)
      return definitions.compose(definitions.manager);
    if (!reaches(human, name)) throw outOfReach(human, `Team "${name}"`);
    return teamNamed(definitions, name, (each) => reaches(human, each));
  }
}
