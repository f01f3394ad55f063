import { defineTool, INSTALL_SKILL, type ToolContext } from '@convoke/agent';
import { Problem, SYSTEM, type Skill } from '@convoke/contracts';
import { refuseFormerAdmin } from '@convoke/domain/access';
import { agentNamed, grantSkills, heldSkillOf } from '@convoke/domain/definitions';
import { snapshots } from '@convoke/domain/runs';
import { MAX_SKILL_BYTES, readZip, refusedSkill, storeSkill } from '@convoke/skills';
import { entrySize, megabytes } from '@convoke/workspace';
import type { z } from 'zod';

async function read({ path, agent, team }: z.infer<typeof INSTALL_SKILL.schema>, context: ToolContext) {
  const files = await context.files();
  const { entry } = files.find(path);
  if (entrySize(entry) > MAX_SKILL_BYTES)
    throw refusedSkill(`${path} is over ${megabytes(MAX_SKILL_BYTES)}.`);
  const target = agentNamed(context.snapshot.teams, agent, team);
  return { ...target, fresh: await storeSkill(files.store, await readZip(await files.read(entry))) };
}

export const installSkill = defineTool({
  ...INSTALL_SKILL,
  async asks(args, context) {
    const { team, fresh } = await read(args, context);
    const guarding = [context.team, team].filter(
      ({ policies }) => policies.require_approval_for_external_skills,
    );
    if (guarding.length === 0) return undefined;
    return {
      kind: 'skill',
      team: guarding.find(({ policies }) => policies.approval_mode === 'manual'),
      arguments: { ...args, name: fresh.name, description: fresh.description, sha256: fresh.sha256 },
    };
  },
  async run(args, context) {
    const { bus, run } = context;
    const { team, agent, fresh } = await read(args, context);
    if (context.approved && 'sha256' in context.approved && context.approved.sha256 !== fresh.sha256)
      throw new Problem('conflict', `${args.path} has changed since it was approved.`);
    await refuseFormerAdmin(bus, run.requester);
    const by = run.requester.name;
    const skills = await bus.ask<Skill[]>(SYSTEM, 'skill.install_requested', {
      by,
      order: { package: fresh },
    });
    await bus.ask(SYSTEM, 'definition.change_requested', {
      by,
      change: { action: 'assign_skill', team: team.name, agent: agent.name, skill: fresh.name },
    });
    return {
      output: `Installed ${fresh.name} ${skills[0]?.version}. ${agent.name} has it from its next task on.`,
      async record(change) {
        const snapshot = await change.require(snapshots(run.id));
        grantSkills(snapshot, team.name, agent.name, skills.map(heldSkillOf));
        change.put(snapshots(run.id), snapshot);
      },
    };
  },
});
