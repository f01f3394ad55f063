import { teammateTools } from './teammates';
import type { Identity, Tool } from './tool';

const CONVENIENCES = [
  'broadcast_to_team',
  'claim_task',
  'create_task',
  'list_tasks',
  'list_teammates',
  'read_process',
  'recall',
  'remember',
  'stop_process',
  'update_todos',
];

/**
 * The tools that a model with a small context is shown. It keeps its right to the others, so that a call which is
 * open, recorded or made for it holds whatever its model is.
 */
export function fewTools(identity: Identity, tools: Tool[]): Tool[] {
  const { team, agent, actor } = identity;
  if (agent.only_tools?.length) return tools;
  const has = (wanted: string) => tools.some(({ name }) => name === wanted);
  const spare = new Set([
    ...CONVENIENCES,
    ...(actor.kind === 'reviewer' ? [] : ['show_diff']),
    // Whoever delegates answers a blocked worker with a message.
    ...(has('delegate') ? ['search_files'] : ['message_teammate']),
    ...(has('run_command') ? ['search_files', 'delete_file'] : []),
    ...(team.teammates ? [] : teammateTools(identity).map(({ name }) => name)),
  ]);
  for (const granted of agent.allowed_tools) spare.delete(granted.toLowerCase());
  return tools.filter(({ name }) => !spare.has(name));
}
