import {
  CREATE_TEAM,
  CREATE_WORKER,
  defineTool,
  Toolbox,
  type Tool,
  type ToolContext,
  type ToolResult,
} from '@convoke/agent';
import {
  agentSchema,
  AUTO_TEAM,
  listOf,
  MANAGER_TEAM,
  Problem,
  SYSTEM,
  teamSchema,
  type DefinitionChange,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { refuseFormerAdmin } from '@convoke/domain/access';
import { identified } from '@convoke/domain/definitions';
import { snapshots, teamIn } from '@convoke/domain/runs';
import { boundTeam, checkTeam, grantable, withBoundWorker, withModel } from '@convoke/teams';
import type { z } from 'zod';
import { installSkill } from './install-skill';

const MAX_CREATED_IN_RUN = 20;

type Member = z.infer<typeof CREATE_WORKER.schema>;

/** Every worker has the file tools, with no grant. */
const isCommon = (tool: string) => /^[a-z]+_files?$/.test(tool);

/** Stores the definition, and adds it to the run's snapshot so that the Manager can use it at once. */
async function create(
  context: ToolContext,
  created: string,
  members: Member[],
  change: DefinitionChange,
  addTo: (snapshot: Snapshot) => unknown,
): Promise<ToolResult> {
  const { bus, run } = context;
  await refuseFormerAdmin(bus, run.requester);
  const { added = [] } = (await bus.read.get(snapshots(run.id))) ?? {};
  if (added.length >= MAX_CREATED_IN_RUN)
    throw new Problem('invalid', `One run may create ${MAX_CREATED_IN_RUN} workers and teams.`);
  await bus.ask(SYSTEM, 'definition.change_requested', { by: run.requester.name, change });
  const wanted = new Set(members.flatMap(({ allowed_tools = [] }) => allowed_tools));
  const withheld = [...wanted].filter(
    (tool) => grantable([tool], context.team).length === 0 && !isCommon(tool),
  );
  const notice =
    withheld.length > 0 &&
    `${created} did not get ${listOf(withheld, 20)}: the Manager passes on only what is in its own allowed_tools. To grant a tool, an administrator lists it there and on the worker.`;
  return {
    output: [`Created ${created}. You can delegate to it by that name.`, notice].filter(Boolean).join('\n'),
    async record(commit) {
      const snapshot = await commit.require(snapshots(run.id));
      const known = [...snapshot.teams, ...teamIn(snapshot, MANAGER_TEAM).agents].some(
        (each) => each.name === created,
      );
      if (known) return;
      await addTo(snapshot);
      if (notice) commit.emit('run.notice', { task: null, text: notice });
      commit.put(snapshots(run.id), { ...snapshot, added: [...(snapshot.added ?? []), created] });
    },
  };
}

/** A member with those of its tools that the Manager may pass on. */
const withGrantable = ({ allowed_tools = [], ...rest }: Member, manager: Team) => ({
  ...rest,
  allowed_tools: grantable(allowed_tools, manager),
});

/** The applied Manager is looked up at each run. One from a file is gone by then, so its bounds are kept. */
function creatorIn({ snapshot, team, agent }: ToolContext): Team | undefined {
  if (!snapshot.from_file) return undefined;
  const { name, budget, approvals, policies, web, sandbox, mcp_servers, models } = team;
  const bounds = { budget, approvals, policies, web, sandbox, mcp_servers };
  return teamSchema.parse({ name, ...bounds, models, agents: [agent] });
}

const createWorker = defineTool({
  ...CREATE_WORKER,
  run(args, context) {
    const { team: own, agent } = context;
    const worker = agentSchema.parse({ ...withGrantable(args, own), created_by: 'manager' });
    const creator = creatorIn(context);
    const change = { action: 'create_worker', worker, creator } as const;
    return create(context, worker.name, [args], change, (snapshot) => {
      const team = teamIn(snapshot, MANAGER_TEAM);
      team.agents.push({ ...worker, model: agent.model });
      Object.assign(team, withBoundWorker(team, worker.name, own));
    });
  },
});

const createTeam = defineTool({
  ...CREATE_TEAM,
  run({ members, ...args }, context) {
    const { team: own, agent } = context;
    if ([MANAGER_TEAM, AUTO_TEAM].includes(args.name.toLowerCase()))
      throw new Problem('conflict', `The name "${args.name}" is kept for a built-in team. Choose another.`);
    const lead = { name: `${args.name}-lead`, role: 'lead', goal: args.description };
    const agents = members.some(({ role }) => role === 'lead') ? members : [lead, ...members];
    const team = teamSchema.parse({
      ...args,
      agents: agents.map((each) => withGrantable(each, own)),
      // The applied Manager lends its providers at each run, so a key that is replaced there is replaced here.
      models: { ...(context.snapshot.from_file && own.models), default_model: agent.model },
      created_by: 'manager',
    });
    checkTeam(team);
    const kept = boundTeam(withModel(team, agent.model as string), own);
    const change = { action: 'create_team', team, creator: creatorIn(context) } as const;
    return create(context, team.name, members, change, async (snapshot) =>
      snapshot.teams.push(await identified(context.bus, kept)),
    );
  },
});

export class ManagerToolbox extends Toolbox {
  override toolsFor(): Tool[] {
    return [createWorker, createTeam, installSkill];
  }
}
