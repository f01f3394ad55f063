import { Bus, isOutage, recordKind, type Rule } from '@convoke/bus';
import {
  MANAGER_TEAM,
  Problem,
  skillPackageSchema,
  SYSTEM,
  type Run,
  type Skill,
  type SkillNeed,
  type SkillPackage,
  type Snapshot,
  type Team,
  type TeamSkills,
} from '@convoke/contracts';
import { approvalId, approvals, requestBeforeStart } from '@convoke/domain/approvals';
import { ANY_TEAMMATE, heldSkillOf, usesSkills } from '@convoke/domain/definitions';
import { conclude } from '@convoke/domain/runs';
import { isOutside } from '@convoke/skills';
import { z } from 'zod';
import { finder, withDependencies, type Find } from './resolution';
import { Sources } from './sources';
import { register } from './versions';

/** An outside skill as it was shown to a human. That content is what gets installed, whatever its source holds by then. */
const candidates = recordKind('skill-candidate', {
  owner: 'skill-registry',
  schema: () => z.object({ approval: z.string(), package: skillPackageSchema }),
});

class AwaitsApproval extends Error {
  constructor(readonly ask: Rule<void>) {
    super('It awaits approval');
  }
}

/** Installs what a run's teams lack, and returns the rule that tells the manager, or that asks a human first. */
export async function resolveForRun(
  bus: Bus,
  sources: Sources,
  run: Run,
  snapshot: Snapshot,
): Promise<Rule<void>> {
  const { skills } = snapshot;
  if (skills) return (change) => void change.emit('skills.resolved', { teams: skills });
  const teams: TeamSkills[] = [];
  for (const team of snapshot.teams.filter(usesSkills)) {
    try {
      const find = finder(bus, sources, (need) => obtain(bus, sources, run, team, need));
      teams.push({ team: team.name, ...(await skillsByAgent(team, run, find)), fault: null });
    } catch (error) {
      if (error instanceof AwaitsApproval) return error.ask;
      if (!(error instanceof Problem) || isOutage(error)) throw error;
      const status = error.kind === 'forbidden' ? 'rejected' : 'failed';
      if (team.name === run.team)
        return async (change) =>
          void (await conclude(change, { status, answer: null, reason: error.message }));
      // The Manager may never ask this team.
      teams.push({ team: team.name, agents: [], fault: error.message });
    }
  }
  return (change) => void change.emit('skills.resolved', { teams });
}

async function skillsByAgent(
  team: Team,
  run: Run,
  find: Find,
): Promise<Pick<TeamSkills, 'agents' | 'worker_faults'>> {
  const declared = (name: string) =>
    team.skills.findLast((each) => each.name.toLowerCase() === name.toLowerCase());
  // What the team says of a skill also holds where it is a dependency.
  const findDeclared: Find = (needs) => {
    const own = declared(needs[0].name);
    return find(own ? [own, ...needs] : needs);
  };
  // An agent that was defined by itself, and that the run may never ask, must not hold up the others.
  const isBystander = (name: string) =>
    (team.name === MANAGER_TEAM || team.id !== undefined) &&
    name !== ANY_TEAMMATE &&
    !(team.name === run.team && name === run.agent);
  const isWorkers = ({ name }: SkillNeed) =>
    team.agents.some((agent) => isBystander(agent.name) && agent.required_skills.includes(name));
  for (const need of team.skills) if (!isWorkers(need)) await withDependencies([need], findDeclared);
  const faults: [string, string][] = [];
  const agents: TeamSkills['agents'] = [];
  for (const { name, required_skills: names = [] } of [
    ...team.agents,
    { ...team.teammates, name: ANY_TEAMMATE },
  ]) {
    const skills = await withDependencies(
      names.map((each) => declared(each) ?? { name: each }),
      findDeclared,
    ).catch((error: unknown) => {
      if (!isBystander(name) || !(error instanceof Problem) || isOutage(error)) throw error;
      faults.push([name, error.message]);
      return [];
    });
    if (skills.length > 0) agents.push([name, skills.map(heldSkillOf)]);
  }
  return { agents, ...(faults.length > 0 && { worker_faults: faults }) };
}

async function obtain(bus: Bus, sources: Sources, run: Run, team: Team, need: SkillNeed): Promise<Skill> {
  const origin = sources.originOf(need.source);
  const install = (fresh: SkillPackage) =>
    bus.transact(SYSTEM, (change) => register(change, run.requester.name, fresh, origin));
  if (!isOutside(need.source)) return install(await sources.fetch(need));
  const { allow_external_skill_install: allowed, require_approval_for_external_skills: guarded } =
    team.policies;
  if (!allowed)
    throw new Problem(
      'invalid',
      `Skill "${need.name}" would come from ${origin}. Set policies.allow_external_skill_install, or install it with \`convoke skills install\`.`,
    );
  if (!guarded) return install(await sources.fetch(need));

  // What was asked before a retry may have been withdrawn by the run's end.
  const ref = candidates(run.id, `${need.name} ${origin}${run.retried ? ` ${run.retried.times}` : ''}`);
  const candidate = await bus.read.get(ref);
  if (!candidate) {
    const fresh = await sources.fetch(need);
    const files = [...(await sources.filesIn(fresh))];
    throw new AwaitsApproval(async (change) => {
      if (await change.get(ref)) return;
      const id = approvalId(run.id, change.newId());
      change.put(ref, { approval: id, package: fresh });
      const { name, version, description, sha256 } = fresh;
      change.emit('approval.requested', {
        request: requestBeforeStart(id, team, {
          kind: 'skill',
          tool: 'install_skill',
          arguments: { name, version, description, source: origin, sha256, files },
        }),
      });
    });
  }
  const status = (await bus.read.get(approvals(run.id, candidate.approval)))?.status ?? 'pending';
  if (status === 'pending') throw new AwaitsApproval(() => {});
  if (status !== 'approved')
    throw new Problem('forbidden', `Skill "${need.name}" from ${origin} was not approved.`);
  return install(candidate.package);
}
