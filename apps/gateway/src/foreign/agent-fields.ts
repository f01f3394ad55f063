import { agentDetailSchema, agentSettingsSchema, newAgentSchema } from '@convoke/contracts';
import { refuseUnkept } from './unkept';

const ON_PROVIDER = 'Set it on the provider, with PUT /v1/providers/NAME';
const COMPACTION = "History is compacted to fit the model's context_window";
const REMEDIES = {
  ...Object.fromEntries(Object.keys(agentSettingsSchema.shape).map((key) => [key, 'Put it under settings'])),
  context_window: ON_PROVIDER,
  max_tokens: "Set the provider's max_output_tokens",
  thinking_level: "Set it in the provider's options",
  max_tool_iterations: "Set the team's budget",
  workspace: "Set the team's workspace_scope",
  frontmatter: 'Put it in description',
  is_default: 'A request that names nobody goes to the Manager',
  sandbox_config: "Set sandbox in the team's definition",
  subagents_config: "Set delegation_policy in the team's definition",
  memory_config: "Set memory in the team's definition",
  compaction_config: COMPACTION,
  context_pruning: COMPACTION,
};

/** Refuses the fields of an agent that would be passed over. Those of a reply may come back, as when it was fetched and edited. */
export function refuseUnkeptOfAgent(body: object = {}): void {
  const isKnown = (key: string) => key in newAgentSchema.shape || key in agentDetailSchema.shape;
  refuseUnkept(Object.fromEntries(Object.entries(body).filter(([key]) => !isKnown(key))), REMEDIES);
  const { description, ...others } = (body as { other_config?: Record<string, unknown> }).other_config ?? {};
  refuseUnkept(others, REMEDIES, 'other_config.');
}
