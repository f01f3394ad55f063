import { Problem } from '@convoke/contracts';
import { delegationCounts, describeUnfinished, tasks } from '@convoke/domain/board';
import { z } from 'zod';
import { needsPlan, stagesOf } from '../loop/plans';
import { defineTool, EVERY_ROLE, type Identity, type Tool } from './tool';

const withNote = (text: string, note?: string) => (note ? `${text} Their note: ${note}` : text);

const plansForHuman = (identity: Identity) => !identity.actor.plan.by_lead && needsPlan(identity);

const submitPlan = defineTool({
  name: 'submit_plan',
  description: 'Show your plan to a human and wait for their decision.',
  schema: z.object({ plan: z.string().min(1) }),
  effect: 'read',
  roles: EVERY_ROLE,
  when: plansForHuman,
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
  roles: EVERY_ROLE,
  when: ({ actor }) => actor.plan.by_lead === true,
  command: ({ plan }) => ({ type: 'plan', plan }),
});

const finishStage = defineTool({
  name: 'finish_stage',
  description:
    'End the current stage: a human reads your summary (results, evidence, risks) and opens the gate to the next.',
  schema: z.object({ summary: z.string().min(1) }),
  effect: 'write',
  roles: ['manager', 'lead', 'worker'],
  when: (identity) => plansForHuman(identity) && stagesOf(identity).length > 0,
  repeatable: true,
  async asks({ summary }, context) {
    const { bus, run, actor } = context;
    const delegated = await bus.read.get(delegationCounts(run.id, actor.id));
    if (delegated?.open) {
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

export const PLAN_TOOLS: Tool[] = [submitPlan, submitPlanToLead, finishStage];
