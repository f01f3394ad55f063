import { askHuman } from './ask-human';
import { BOARD_TOOLS } from './board';
import { COMMAND_TOOLS } from './commands';
import { showDiff } from './diff';
import { FILE_TOOLS } from './files';
import { MANAGER_TOOLS } from './manager';
import { MEMORY_TOOLS } from './memory';
import { SAVE_CHANGES } from './outside-agent';
import { PLAN_TOOLS } from './plans';
import { REMOTE_TOOLS } from './remote';
import { loadSkill } from './skills';
import { TEAMMATE_TOOLS } from './teammates';
import { updateTodos } from './todos';
import type { ToolDeclaration } from './tool';
import { WEB_TOOLS } from './web';

/**
 * Every built-in tool. Who is offered what, the gate's checks and what a model is shown all follow from these
 * declarations. `npm run catalogue` writes from them the names that a team file may use, and the manual's table.
 */
export const CATALOGUE = {
  /** These hold whatever an agent's `only_tools` says. */
  plans: PLAN_TOOLS,
  delegation: [...BOARD_TOOLS, ...TEAMMATE_TOOLS],
  work: [loadSkill, ...FILE_TOOLS],
  /** A service's `Toolbox` runs these. */
  provided: [...COMMAND_TOOLS, ...WEB_TOOLS, ...REMOTE_TOOLS, SAVE_CHANGES, ...MANAGER_TOOLS],
  review: [showDiff],
  notes: [updateTodos, ...MEMORY_TOOLS, askHuman],
} satisfies Record<string, ToolDeclaration[]>;
