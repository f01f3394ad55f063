import { posix } from 'node:path';
import { isOutage } from '@convoke/bus';
import { Problem } from '@convoke/contracts';
import { isWithin, MOUNT_POINT, type Files } from '@convoke/workspace';
import { recordedResult } from '../../drivers/recording/recorded-result';
import type { SandboxFiles, ToolContext, ToolResult } from '../tool';

/** Tells the model that others do not see the file, and a replay that the result came from outside. */
const FROM_SANDBOX = '[From your sandbox, not the workspace.]';
/** The system's settings and devices are no project's dependencies. */
const SYSTEM_PATH = /^\/($|(etc|proc|sys|dev|run)(\/|$))/;

/** The path to ask the sandbox for, if the workspace does not hold it. A path that climbs out of the workspace is refused. */
export function pathInSandbox(files: Files, written: string): string | undefined {
  const normal = posix.normalize(written);
  if (normal.startsWith('/') && !isWithin(normal, MOUNT_POINT))
    return SYSTEM_PATH.test(normal) ? undefined : normal;
  const path = files.resolve(normal);
  return path === '' || files.tree.get(path) || files.tree.isFolder(path) ? undefined : path;
}

/**
 * Undefined if the agent has no sandbox, or `look` finds nothing there. A replay starts no sandbox: it takes the
 * recorded result.
 */
export async function fromSandbox(
  context: ToolContext,
  look: (sandbox: SandboxFiles) => Promise<ToolResult | undefined>,
): Promise<ToolResult | undefined> {
  const recorded = await recordedResult(context);
  if (recorded) return recorded.output.endsWith(FROM_SANDBOX) ? recorded : undefined;
  let result: ToolResult | undefined;
  try {
    const sandbox = await context.sandboxFiles();
    result = sandbox && (await look(sandbox));
  } catch (error) {
    if (!(error instanceof Problem) || isOutage(error)) throw error;
    result = { failed: true, output: `Error: ${error.message}` };
  }
  return result && { ...result, output: `${result.output}\n${FROM_SANDBOX}` };
}
