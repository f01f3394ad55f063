import { Bus } from '@convoke/bus';
import {
  AUTO_TEAM,
  leadOf,
  MANAGER_TEAM,
  Problem,
  reaches,
  type Budget,
  type Principal,
  type Profile,
  type Run,
  type RunRequest,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { reachesRun } from '@convoke/domain/access';
import { appliedTeams, defaultManager, renewConnections, teamDefinition } from '@convoke/domain/definitions';
import { agentIn, snapshots } from '@convoke/domain/runs';
import { credentialsOf, resolveModel } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { checkTeam, NEVER_UNCHECKED, profileFor, teamOfProfile, withModels } from '@convoke/teams';
import { Injectable } from '@nestjs/common';
import { outOfReach } from '../access/access';
import { contextFilesFor } from '../agents/agents';
import { withinBounds } from './created';
import { Teams } from '../teams/teams';

/** Whom a request goes to, with the definitions that its run will keep. */
export interface Target {
  snapshot: Snapshot;
  team: Team;
  agent: string;
  standalone: boolean;
  /** Set for the built-in team. */
  profile?: Profile;
}

const modelsIn = (team: Team) =>
  new Set(
    team.agents.flatMap(({ a2a, model, fallback_models }) =>
      a2a ? [] : [model as string, ...fallback_models],
    ),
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
    const named = await this.askedTeam(human, request);
    if (request.evaluation) refuseLastingTrial(request);
    const profile = await this.profileOf(request);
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

    const applied = await appliedTeams(this.bus);
    const equipped = async (each: Team, worker?: string) =>
      withModels(
        await withinBounds(this.bus, each, applied, worker),
        applied,
        this.settings.env,
        request.model,
      );
    const team = await equipped(asked, standalone ? agent : undefined);
    const top = agentIn(team, agent);
    if (top.type === 'open') top.context_files = await contextFilesFor(this.bus, team, top, owner);
    const reachable =
      asked.name === MANAGER_TEAM && !standalone
        ? await Promise.all(applied.filter(({ name }) => name !== MANAGER_TEAM).map((each) => equipped(each)))
        : [];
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
    return { snapshot, team, agent, standalone, profile };
  }

  private async profileOf({
    team,
    definition,
    profile,
    task = '',
  }: Partial<RunRequest>): Promise<Profile | undefined> {
    if (!definition && (await this.teams.isAuto(team)))
      return profileFor(task, profile ?? this.settings.values.CONVOKE_PROFILE);
    if (profile)
      throw new Problem(
        'invalid',
        `Only the built-in team "${AUTO_TEAM}" has profiles. Leave the profile out.`,
      );
    return undefined;
  }

  /** Gives a run the addresses and keys that its team file has now. The rest of its team stays as it began. */
  async reconnect(human: Principal, run: Run, definition: Team): Promise<void> {
    if (human.role !== 'admin')
      throw new Problem('forbidden', "Only an administrator may change a run's addresses and keys.");
    const latest = this.teams.sealed(definition);
    await this.bus.transact(run.id, async (change) => {
      const snapshot = await change.require(snapshots(run.id));
      const teams = snapshot.teams.map((team) =>
        team.name === run.team ? renewConnections(team, latest) : team,
      );
      const providers = new Set([
        ...(snapshot.from_file?.providers ?? []),
        ...Object.keys(latest.models.providers),
      ]);
      change.put(snapshots(run.id), { ...snapshot, teams, from_file: { providers: [...providers] } });
    });
  }

  /** Refuses now what would fail at the first model call. Returns whether the asked team has a scripted model. */
  async checkModels(snapshot: Snapshot, budget: Budget): Promise<boolean> {
    let scripted = false;
    for (const [index, team] of snapshot.teams.entries()) {
      const { budget: own, manager_caps: shared } = team;
      const capped = [budget, own.daily, own.monthly, shared?.daily, shared?.monthly].some(
        (caps) => caps?.max_cost_usd,
      );
      // A fault in a team that the Manager may never ask fails only the task that goes to it.
      if (index > 0 && !capped) continue;
      for (const ref of modelsIn(team)) {
        const spec = await resolveModel(ref, team.models.providers, this.settings.env);
        if (capped && !spec.price) {
          throw new Problem(
            'invalid',
            `max_cost_usd cannot be kept, because ${ref} has no known price. Give its provider \`price: {input, output}\` in dollars a million tokens, or cap tokens instead.`,
          );
        }
        if (index === 0 && !spec.scripted) credentialsOf(spec, this.secrets);
        scripted ||= index === 0 && spec.scripted;
      }
    }
    return scripted;
  }

  private async askedTeam(
    human: Principal,
    { team: name, definition, model }: Pick<RunRequest, 'team' | 'definition' | 'model'>,
  ): Promise<Team> {
    if (definition) {
      if (human.role !== 'admin')
        throw new Problem(
          'forbidden',
          'Only an administrator may run a team from a file. Name an applied team.',
        );
      if (definition.policies.accept_unchecked_work) throw new Problem('invalid', `${NEVER_UNCHECKED}.`);
      checkTeam(definition, { modelOverridden: model !== undefined });
      return this.teams.sealed(definition);
    }
    if (name === undefined || name.toLowerCase() === MANAGER_TEAM)
      return (await this.bus.read.get(teamDefinition(MANAGER_TEAM))) ?? defaultManager();
    if (!reaches(human, name)) throw outOfReach(human, `Team "${name}"`);
    return this.teams.named(name, (each) => reaches(human, each));
  }
}
