import { leadOf, Problem } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import { describeUnfinished, delegationCounts, tasks } from '@convoke/domain/board';
import { z } from 'zod';
import { defineTool, type Identity, type Tool } from '../tools/tool';

const leadsItsTeam = ({ team, agent, actor }: Identity) =>
  leadOf(team).name === agent.name && actor.kind !== 'reviewer';

export const stagesOf = (identity: Identity) => (leadsItsTeam(identity) ? identity.team.stages : []);

/** A team's policy binds its lead and anyone who is asked past the lead; a request's binds the top agent. */
export function needsPlan(identity: Identity): boolean {
  const { run, team, actor } = identity;
  if (actor.plan.by_lead) return true;
  const teamRequires = team.policies.require_plan_approval || team.stages.length > 0;
  return actor.task === null
    ? run.require_plan_approval || teamRequires
    : teamRequires && leadsItsTeam(identity);
}

/** Why a call that delegates or writes may not be made yet, if it may not. */
export function planRefusal(identity: Identity, { plan }: Actor, tool: string): string | undefined {
  if (plan.approved || !needsPlan(identity)) return undefined;
  if (plan.by_lead)
    return `your lead must approve your plan before you can use ${tool}. Call submit_plan first.`;
  const stages = stagesOf(identity);
  if (stages.length > 0 && plan.stage >= stages.length) return 'every stage is finished. Give your answer.';
  const which = stages[plan.stage] ? ` for stage "${stages[plan.stage]?.name}"` : '';
  return `a human must confirm your plan${which} before you can use ${tool}. Call submit_plan first.`;
}

/** Why the actor may not finish yet, if it may not: a stage that has begun ends at its gate. */
export function stageRefusal(identity: Identity, { plan }: Actor): string | undefined {
  const stage = stagesOf(identity)[plan.stage];
  return stage && plan.approved
    ? `You cannot finish in the middle of stage "${stage.name}". Call finish_stage when its work is done.`
    : undefined;
}

const withNote = (text: string, note?: string) => (note ? `${text} Their note: ${note}` : text);

const submitPlan = defineTool({
  name: 'submit_plan',
  description: 'Show your plan to a human and wait for their decision.',
  schema: z.object({ plan: z.string().min(1) }),
  effect: 'read',
  repeatable: true,
  asks: ({ plan }, context) => ({
    kind: 'plan',
    arguments: { stage: stagesOf(context)[context.actor.plan.stage]?.name, plan },
  }),
  run: (_, context) => {
    const stages = stagesOf(context);
    return Promise.resolve({
      output: withNote('A human approved the plan. Carry it out.', context.note),
      record(_change, actor) {
        actor.plan.approved = stages.length === 0 || actor.plan.stage < stages.length;
      },
    });
  },
});

const submitPlanToLead = defineTool({
  name: 'submit_plan',
  description: 'Show your plan to your lead and wait for its decision.',
  schema: z.object({ plan: z.string().min(1) }),
  effect: 'read',
  command: ({ plan }) => ({ type: 'plan', plan }),
});

const finishStage = defineTool({
  name: 'finish_stage',
  description:
    'End the current stage: a human reads your summary (results, evidence, risks) and opens the gate to the next.',
  schema: z.object({ summary: z.string().min(1) }),
  effect: 'write',
  repeatable: true,
  async asks({ summary }, context) {
    const { bus, run, actor } = context;
    const desk = await bus.read.get(delegationCounts(run.id, actor.id));
    if (desk?.open) {
      throw new Problem(
        'conflict',
        `the stage has open tasks:\n${describeUnfinished(await bus.read.all(tasks, run.id), actor.id)}`,
      );
    }
    return { kind: 'gate', arguments: { stage: stagesOf(context)[actor.plan.stage]?.name, summary } };
  },
  run: (_, context) => {
    const next = stagesOf(context)[context.actor.plan.stage + 1];
    const onward = next
      ? `Call submit_plan for the next stage, "${next.name}".`
      : 'That was the last stage. Give your answer.';
    return Promise.resolve({
      output: withNote(`A human opened the gate. ${onward}`, context.note),
      record(_change, actor) {
        actor.plan = { approved: false, stage: actor.plan.stage + 1 };
      },
    });
  },
});

export function planTools(identity: Identity): Tool[] {
  if (identity.actor.plan.by_lead) return [submitPlanToLead];
  if (!needsPlan(identity)) return [];
  return stagesOf(identity).length > 0 ? [submitPlan, finishStage] : [submitPlan];
}
