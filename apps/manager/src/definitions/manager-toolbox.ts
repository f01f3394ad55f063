import {
  defineTool,
  Toolbox,
  type Identity,
  type Tool,
  type ToolContext,
  type ToolResult,
} from '@convoke/agent';
import {
  agentSchema,
  MANAGER_TEAM,
  Problem,
  SYSTEM,
  teamSchema,
  type DefinitionChange,
  type Snapshot,
} from '@convoke/contracts';
import { defaultManager, identified, refuseFormerAdmin, snapshots, teamIn } from '@convoke/state';
import { checkTeam } from '@convoke/teams';
import { z } from 'zod';
import { installSkill } from './install-skill';

const MAX_CREATED_IN_RUN = 20;

const name = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u, 'use only letters, digits, - and _');
const member = z.object({
  name,
  role: name.optional(),
  goal: z.string().max(10_000).describe('Its standing instructions'),
  allowed_tools: z
    .array(z.string().min(1).max(100))
    .max(50)
    .optional()
    .describe('Beyond the file tools, such as run_command'),
});

/** Stores the definition, and adds it to the run's snapshot so that the Manager can use it at once. */
async function create(
  context: ToolContext,
  created: string,
  change: DefinitionChange,
  addTo: (snapshot: Snapshot) => void,
): Promise<ToolResult> {
  const { bus, run } = context;
  await refuseFormerAdmin(bus, run.requester);
  const { added = [] } = (await bus.read.get(snapshots(run.id))) ?? {};
  if (added.length >= MAX_CREATED_IN_RUN)
    throw new Problem('invalid', `One run may create ${MAX_CREATED_IN_RUN} workers and teams.`);
  await bus.ask(SYSTEM, 'definition.change_requested', { by: run.requester.name, change });
  return {
    output: `Created ${created}. You can delegate to it by that name.`,
    async record(commit) {
      const snapshot = await commit.require(snapshots(run.id));
      const known = [...snapshot.teams, ...teamIn(snapshot, MANAGER_TEAM).agents].some(
        (each) => each.name === created,
      );
      if (known) return;
      addTo(snapshot);
      commit.put(snapshots(run.id), { ...snapshot, added: [...(snapshot.added ?? []), created] });
    },
  };
}

const createWorker = defineTool({
  name: 'create_worker',
  description: 'Create a standalone worker that lasts beyond this run. Only when the human asks for one.',
  schema: member,
  effect: 'write',
  repeatable: true,
  run(args, context) {
    const worker = agentSchema.parse(args);
    const change = { action: 'create_worker', worker, manager: defaultManager() } as const;
    return create(context, worker.name, change, (snapshot) =>
      teamIn(snapshot, MANAGER_TEAM).agents.push({ ...worker, model: context.agent.model }),
    );
  },
});

const createTeam = defineTool({
  name: 'create_team',
  description: 'Create a team that lasts beyond this run. It gets a lead. Only when the human asks for one.',
  schema: z.object({ name, description: z.string().max(10_000), members: z.array(member).min(1).max(50) }),
  effect: 'write',
  repeatable: true,
  async run({ members, ...args }, context) {
    const { team: own, agent } = context;
    const lead = { name: `${args.name}-lead`, role: 'lead', goal: args.description };
    const agents = members.some(({ role }) => role === 'lead') ? members : [lead, ...members];
    // What binds the Manager's workers binds the teams that it makes, or making one would be a way round.
    const approvals = own.approvals.map((rule) => ({ ...rule, agents: [] }));
    const team = teamSchema.parse({
      ...args,
      agents,
      approvals,
      policies: own.policies,
      models: { ...own.models, default_model: agent.model },
    });
    checkTeam(team);
    const kept = await identified(context.bus, team);
    return create(context, team.name, { action: 'create_team', team }, (snapshot) =>
      snapshot.teams.push(kept),
    );
  },
});

export class ManagerToolbox extends Toolbox {
  override toolsFor({ run }: Identity): Tool[] {
    return run.requester.role === 'admin' ? [createWorker, createTeam, installSkill] : [];
  }
}
