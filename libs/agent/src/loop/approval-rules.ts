import type { ApprovalRule } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import type { Identity, Tool } from '../tools/tool';

/** The first of the team's rules that covers this call. Without `args`, the first that could cover some call. */
export function ruleFor(
  { team, agent, tools }: Identity & { tools: Map<string, Tool> },
  tool: string,
  _args?: Record<string, unknown>,
): ApprovalRule | undefined {
  const names = [tool, tools.get(tool)?.alias ?? tool];
  const covers = (name: string) => name.toLowerCase() === agent.name.toLowerCase();
  return team.approvals.find(
    (rule) =>
      names.some((name) => matchesTool([rule.tool], name)) &&
      (rule.agents.length === 0 || rule.agents.some(covers)),
  );
}
