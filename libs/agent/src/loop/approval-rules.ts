import type { ApprovalRule, Team } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import type { Identity, Tool } from '../tools/tool';

type Arguments = Record<string, unknown>;

/** Until it is loaded, a rule covers every call, whatever its conditions. */
let covers: (rule: ApprovalRule, args: Arguments) => boolean = () => true;

/** Conditions bring a shell parser, which a team without any does not pay for. Every turn calls this as it opens. */
export async function loadConditions({ approvals }: Team): Promise<void> {
  if (approvals.some(({ when, unless }) => when ?? unless))
    ({ covers } = await import('./conditions/covers'));
}

/** The first of the team's rules that covers this call. Without `args`, the first that could cover some call. */
export function ruleFor(
  { team, agent, tools }: Pick<Identity, 'team' | 'agent'> & { tools: Map<string, Pick<Tool, 'alias'>> },
  tool: string,
  args?: Arguments,
): ApprovalRule | undefined {
  const names = [tool, tools.get(tool)?.alias ?? tool];
  const isAgent = (name: string) => name.toLowerCase() === agent.name.toLowerCase();
  return team.approvals.find(
    (rule) =>
      names.some((name) => matchesTool([rule.tool], name)) &&
      (rule.agents.length === 0 || rule.agents.some(isAgent)) &&
      (!args || covers(rule, args)),
  );
}
